"""The curves and patches of the open case's protocol."""

from collections.abc import Mapping

from PySide6.QtGui import QAction

from facemark.app.curves import CurveState, curve_states
from facemark_gui import widgets
from facemark_gui.commands.curves import Curves
from facemark_gui.dialogs.curves import FORMS
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table
from facemark_gui.viewer.markers import status_icon


class CurvesPanel(Panel):
    def __init__(self, session: Session, curves: Curves, actions: Mapping[str, QAction]) -> None:
        super().__init__(session)
        self._curves = curves
        self.list = Table(("Curve or patch", "Points", "Status"), _cells, stretched=0)
        self.list.picked.connect(self._choose)
        self.details = widgets.label(role="quiet")
        buttons = widgets.row(
            widgets.action_button("Confirm", actions["confirm_curve"]),
            widgets.action_button("Draw", actions["draw_curve"]),
            widgets.action_button("Erase", actions["erase_curve"]),
        )
        self.setLayout(widgets.column(self.list, self.details, buttons, margin=8))

    def refresh(self) -> None:
        case = self._session.case
        rows = curve_states(case, self._session.observer) if case else []
        chosen = next((row for row in rows if row.definition.code == self._curves.code), None)
        self.list.show_rows(rows, chosen)
        self.details.setText(_details(chosen) if chosen else "Choose one to drag its points.")

    def _choose(self, row: CurveState) -> None:
        self._session.select(None)
        self._curves.code = row.definition.code


def _cells(row: CurveState) -> list[Cell]:
    curve = row.definition
    count = f"{curve.count - row.missing} of " * bool(row.status and row.missing) + str(curve.count)
    name = Cell(curve.code, tip=curve.name, icon=status_icon(row.status))
    return [name, Cell(count), Cell(row.status or "not drawn", tip=row.reason)]


def _details(row: CurveState) -> str:
    curve = row.definition
    lines = curve.definition or f"{FORMS[curve.form]}.", row.reason and f"In doubt: {row.reason}."
    return "\n".join(filter(None, lines))
