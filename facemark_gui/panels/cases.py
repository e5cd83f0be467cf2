"""The study's cases, with how far each has come."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from facemark.app.review import attention
from facemark.study.case import Case
from facemark_gui import theme, widgets
from facemark_gui.commands.placing import Placing
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table


class CasesPanel(QWidget):
    chosen = Signal(object)  # a Case other than the open one

    def __init__(self, session: Session, placing: Placing, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, self._placing = session, placing
        self.list = Table(("ID", "Scan", "To do"), self._cells, stretched=1, right=[2])
        self.order = widgets.drop_down(["In the order added", "Most doubtful first"])
        self.order.activated.connect(lambda index: session.rank_cases(worst_first=bool(index)))
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for name in ("rename", "details", "name_after_files", "series", "find_scan", "remove"):
            self.list.addAction(actions[name])
        self.list.picked.connect(self._choose)
        self.list.doubleClicked.connect(actions["rename"].trigger)
        self.setLayout(widgets.column(self.order, self.list, margin=6))
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        session = self._session
        self.list.show_rows(session.cases, session.case)
        self.order.setVisible(len(self.list.rows) > 1 and not session.blind)
        self.order.setCurrentIndex(bool(session.case_ranks))

    def _cells(self, case: Case) -> list[Cell]:
        colours, path = theme.current(), case.first_part.path
        return [
            Cell(case.name, tip=case.name),
            Cell(path.name, colours.quiet, str(path)),
            self._to_do(case),
        ]

    def _to_do(self, case: Case) -> Cell:
        queue, observer, alert = (
            self._session.being_placed,
            self._session.observer,
            theme.current().alert,
        )
        if case in queue:
            return Cell("placing" if case is queue[0] else "queued")
        if failure := self._placing.failures.get(case):
            return Cell("failed", alert, failure)
        if not case.points(observer):
            return Cell("new")
        need = attention(case, observer)
        tip = f"{need.left} landmarks are not reviewed, and {need.doubtful} of those are doubtful."
        if need.doubtful:
            return Cell(f"{need.doubtful} doubtful", alert, tip)
        return Cell(f"{need.left} left", tip=tip) if need.left else Cell("✓")

    def _choose(self, case: Case) -> None:
        if case is not self._session.case:
            self.chosen.emit(case)
