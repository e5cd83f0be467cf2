"""Which cases the tab lists, in what order, and which of them are chosen."""

from facemark.app import collection
from facemark.app.collection import CaseRow
from facemark.study.case import Case
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session, Tab


class CaseListing(Observable):
    """It works nothing out until it is asked, so it costs nothing while the tab is hidden."""

    query = Observed("")
    order = Observed[tuple[str, bool] | None](None)  # a column, and whether it descends
    selected = Observed[tuple[Case, ...]](())

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._all: list[CaseRow] = []
        self._listed: list[CaseRow] = []
        self._listed_for: object = None
        session.leaving.connect(self._reset)

    @property
    def rows(self) -> list[CaseRow]:
        study = self._session.study
        self._all = collection.current_rows(study, self._all) if study else []
        if (wanted := (self._all, self.query, self.order)) != self._listed_for:
            rows = collection.filtered(self._all, self.query)
            if self.order:
                rows = collection.ordered(rows, self.order[0], descending=self.order[1])
            self._listed, self._listed_for = rows, wanted
        return self._listed

    @property
    def chosen(self) -> list[CaseRow]:
        """The selected rows if there are several, or else all that are listed."""
        rows, selected = self.rows, set(self.selected)
        several = [row for row in rows if row.case in selected]
        return several if len(several) > 1 else rows

    @property
    def current(self) -> CaseRow | None:
        """The first that is selected; or else the open case, or the first of all."""
        by_case = {row.case: row for row in self.rows}
        cases = (*self.selected, self._session.case, *by_case)
        return next((by_case[case] for case in cases if case in by_case), None)

    def to_export(self) -> list[Case] | None:
        """None while another tab is shown."""
        return [row.case for row in self.chosen] if self._session.tab is Tab.COLLECTION else None

    def sort_by(self, column: str) -> None:
        self.order = column, self.order == (column, False)

    def _reset(self) -> None:
        with self.together():
            self.query, self.order, self.selected = "", None, ()
            self._all, self._listed, self._listed_for = [], [], None
