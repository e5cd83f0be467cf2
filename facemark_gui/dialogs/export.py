"""What to export, of which cases, in which format and frame."""

from dataclasses import dataclass
from enum import Enum

from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from facemark.app.exports import Coordinates, landmarked
from facemark.app.review import attention
from facemark.formats.landmarks.table import WRITABLE_FORMATS
from facemark.study.case import Case
from facemark_gui import widgets
from facemark_gui.dialogs.ask import Dialog
from facemark_gui.preferences import Preferences
from facemark_gui.session import Session


class Exported(Enum):
    LANDMARKS = "Landmarks"
    MEASUREMENTS = "Measurements"


_ENDINGS = {
    Exported.LANDMARKS: {each.endings[0]: each.name for each in WRITABLE_FORMATS},
    Exported.MEASUREMENTS: {".csv": "CSV", ".xlsx": "Excel"},
}


@dataclass(frozen=True)
class ExportChoice:
    content: Exported
    cases: list[Case]
    ending: str
    coordinates: Coordinates


class ExportDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, preferences: Preferences) -> None:
        super().__init__(parent, "Export", "Export…")
        assert session.study
        self._session, self._preferences = session, preferences
        self.content, self.cases, self.format, self.coordinates = (QComboBox() for _ in range(4))
        self.caution = widgets.label(role="alert")
        self.caution.setMinimumHeight(3 * self.fontMetrics().height())
        self.content.addItems([each.value for each in Exported])
        self.coordinates.addItems([each.value for each in Coordinates])
        started = landmarked(session.study, session.observer)
        self._selections = [started]
        if session.case in started:
            self._selections.insert(0, [session.case])
            self.cases.addItem(f"This case, {session.case.name}")
        self.cases.addItem(f"All with landmarks: {len(started)} of {len(session.study.cases)}")
        self.yes.setEnabled(bool(started))
        self._list_formats()
        self.content.currentIndexChanged.connect(self._list_formats)
        for box in (self.cases, self.format, self.coordinates):
            box.currentIndexChanged.connect(self._warn)

    def ask(self) -> ExportChoice | None:
        form = QFormLayout()
        form.addRow("&What", self.content)
        form.addRow("&Cases", self.cases)
        form.addRow("&Format", self.format)
        form.addRow("C&oordinates", self.coordinates)
        if not self.run(form, self.caution):
            return None
        self._preferences.set("format", self._choice.ending)
        return self._choice

    @property
    def _choice(self) -> ExportChoice:
        return ExportChoice(
            Exported(self.content.currentText()),
            self._selections[self.cases.currentIndex()],
            self.format.currentData(),
            Coordinates(self.coordinates.currentText()),
        )

    def _list_formats(self) -> None:
        content = Exported(self.content.currentText())
        self.format.clear()
        for ending, name in _ENDINGS[content].items():
            self.format.addItem(f"{name} ({ending})", ending)
        self.format.setCurrentIndex(max(0, self.format.findData(self._preferences.text("format"))))
        self.coordinates.setEnabled(content is Exported.LANDMARKS)
        self._warn()

    def _warn(self) -> None:
        choice, observer = self._choice, self._session.observer
        lines = [] if choice.cases else ["No case has landmarks yet."]
        if count := sum(attention(case, observer).left for case in choice.cases):
            lines.append(f"{count} landmarks are not reviewed yet.")
        is_raw = choice.content is Exported.LANDMARKS and choice.coordinates is Coordinates.SCAN
        if is_raw and any(case.mm_per_unit is None for case in choice.cases):
            lines.append("The scan's own coordinates are in no known unit, so cannot be measured.")
        self.caution.setText("\n".join(lines))
