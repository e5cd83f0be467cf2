"""The new model's errors, beside those of the model that it started from."""

from math import isnan

from facemark.app.training.comparison import ComparedRow, Comparison
from facemark_gui import theme, widgets
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table
from facemark_gui.trainer.pages.page import Actions, Page, beside
from facemark_gui.trainer.training import Training

_NOTABLE_MM = 0.05  # a smaller change is drawn quietly
_HEADERS = ("Your points", "Old error", "New error", "Change", "From accepted")
_OLD, _CHANGE, _ACCEPTED = 2, 4, 5  # columns
_WAITING = "When a training ends, its errors on the cases kept out of it appear here."
_LEGEND = "Errors are mean distances from the points that a person placed. The worst come first."
_ABOUT_ACCEPTED = "“From accepted” is the new model's distance from a model's accepted points."


class JudgePage(Page):
    def __init__(self, session: Session, actions: Actions, training: Training) -> None:
        super().__init__(session, actions)
        self._training = training
        self._shown: Comparison | None = None
        self.summary, self.notes = widgets.label(_WAITING, "heading"), widgets.label()
        self._legend = widgets.label(role="quiet")
        self.by_landmark, self.by_case = (
            Table((first, *_HEADERS), cells, stretched=0, right=range(1, 6))
            for first, cells in (("Landmark", self._landmark_cells), ("Case", _cells))
        )
        buttons = widgets.row(
            self._legend,
            self._button("Discard…", "discard"),
            self._button("Adopt this model", "adopt", "primary"),
        )
        buttons.setStretch(0, 1)
        tables = beside(self.by_landmark, self.by_case, (1, 1))
        self._lay_out(self.summary, self.notes, tables, buttons, stretched=2)

    def refresh(self) -> None:
        result, tables = self._training.comparison, (self.by_landmark, self.by_case)
        if result is self._shown:  # the theme may have changed
            for table in tables:
                table.show_rows(table.rows)
            return
        self._shown, has_old = result, bool(result and result.new and result.overall().old.labels)
        has_accepted = bool(result and result.from_model.any())
        self.summary.setText(result.headline() if result else _WAITING)
        self.notes.setText("\n".join(result.notes()) if result else "")
        legend = [_LEGEND] * bool(result and result.new) + [_ABOUT_ACCEPTED] * has_accepted
        self._legend.setText(" ".join(legend))
        self.by_landmark.show_rows(result.by_landmark() if result else [])
        self.by_case.show_rows(result.by_case() if result else [])
        for table in tables:
            for column, shown in ((_OLD, has_old), (_CHANGE, has_old), (_ACCEPTED, has_accepted)):
                table.setColumnHidden(column, not shown)

    def _landmark_cells(self, row: ComparedRow) -> list[Cell | str]:
        protocol = self._training.plan.dataset.protocol if self._training.plan else None
        names = (
            (each.name for each in protocol.landmarks if each.code == row.name) if protocol else ()
        )
        return ["   ".join(filter(None, [row.name, *names])), *_cells(row)[1:]]


def _cells(row: ComparedRow) -> list[Cell | str]:
    colours = theme.current()
    colour = colours.alert if row.change_mm > 0 else colours.accent
    change = Cell(
        "" if isnan(row.change_mm) else f"{row.change_mm:+.2f} mm",
        colour if abs(row.change_mm) > _NOTABLE_MM else colours.quiet,
    )
    count = str(row.new.labels or "")
    return [row.name, count, str(row.old), str(row.new), change, str(row.accepted)]
