"""The open case's free marks."""

from collections.abc import Mapping

from PySide6.QtGui import QAction

from facemark.app.marks import described_marks
from facemark_gui import widgets
from facemark_gui.commands.marks import Marks
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table

Row = tuple[str, str, str]  # title, value and words


class MarksPanel(Panel):
    def __init__(self, session: Session, marks: Marks, actions: Mapping[str, QAction]) -> None:
        super().__init__(session)
        self._marks = marks
        self.list = Table(("Mark", "Value or note"), _cells, stretched=1)
        self.list.picked.connect(self._choose)
        self.list.doubleClicked.connect(actions["describe_mark"].trigger)
        self.details = widgets.label(role="quiet")
        buttons = widgets.row(
            widgets.action_button("Describe…", actions["describe_mark"]),
            widgets.action_button("Erase", actions["erase_mark"]),
        )
        self.setLayout(widgets.column(self.list, self.details, buttons, margin=8))

    def refresh(self) -> None:
        case = self._session.case
        rows = described_marks(case, self._session.observer) if case else []
        chosen = next((row for row in rows if row[0] == self._marks.title), None)
        self.list.show_rows(rows, chosen)
        self.details.setText("\n".join(filter(None, chosen[1:])) if chosen else "")

    def _choose(self, row: Row) -> None:
        self._marks.title = row[0]


def _cells(row: Row) -> list[Cell]:
    title, value, text = row
    return [Cell(title), Cell(value or " ".join(text.split()), tip=f"{value}\n{text}".strip())]
