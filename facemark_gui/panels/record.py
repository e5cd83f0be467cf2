"""What the open case rests on, and who changed what."""

from datetime import datetime

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget

from facemark.app.record import describe_edit
from facemark_gui import widgets
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session

_MOST_ROWS = 500  # the report has them all


class RecordPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.facts = widgets.label(role="quiet")
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(widgets.column(self.facts, self.list, margin=8))

    def refresh(self) -> None:
        session, case = self._session, self._session.case
        log = session.sheet.log.edits[: -_MOST_ROWS - 1 : -1] if case else []
        fields = dict(case.fields) if case else {}
        if session.blind:
            fields.pop("notes", None)  # which may tell what the first observer found
        facts = [f"{name}: {value}" for name, value in fields.items()]
        if case:
            sums = (part.facts.checksum for part in case.parts)
            facts += dict.fromkeys(f"Scan checksum {each[:12]}" for each in sums if each)
            found = (part.prediction for part in case.parts)
            facts += dict.fromkeys(f"Model {each.title}" for each in found if each)
            facts += case.notes(session.observer)
        self.facts.setText("\n".join(facts))
        self.list.clear()
        for edit in log:
            time = datetime.fromisoformat(edit.time).astimezone()
            self.list.addItem(f"{time:%Y-%m-%d %H:%M}  {edit.author}\n{describe_edit(edit, case)}")
