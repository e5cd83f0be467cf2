"""The dialog in which a protocol is written."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QWidget,
)

from facemark.anatomy.protocol import Landmark, Measurement, Protocol
from facemark.anatomy.surface import Layer
from facemark.errors import FacemarkError
from facemark.study.library import free_name
from facemark.study.mirror import partner
from facemark_gui import widgets
from facemark_gui.dialogs import ask, measures
from facemark_gui.dialogs.ask import Dialog

_HINT = "Codes that end in _L and _R make a left-right pair. Double-click a cell to change it."
_LOCKED = "The study has points under this code, so it cannot change."
_LAST = 3  # the column after the three of text


class _Rows(QTableWidget):
    """Landmarks or measurements: a code, a name, a definition and one more column."""

    def __init__(self, last_header: str, locked: Collection[str] = ()) -> None:
        super().__init__(0, _LAST + 1)
        self._locked = locked
        self.originals: list[Any] = []  # for each row, with the fields that no column shows
        self.setHorizontalHeaderLabels(["Code", "Name", "Definition", last_header])
        self.horizontalHeader().setSectionResizeMode(2, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(1, 200)
        self.setColumnWidth(_LAST, 130)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setWordWrap(False)

    def entries(self) -> list[Any]:
        return [self._entry(row) for row in range(self.rowCount())]

    def show_entries(self, entries: Sequence[Landmark | Measurement], current: int = -1) -> None:
        self.blockSignals(True)
        self.originals = list(entries)
        self.setRowCount(len(entries))
        for row, entry in enumerate(entries):
            items = [QTableWidgetItem(t) for t in (entry.code, entry.name, entry.definition, "")]
            fixed = [items[_LAST], *items[: entry.code in self._locked]]
            items[0].setToolTip(_LOCKED if entry.code in self._locked else "")
            if isinstance(entry, Measurement):
                items[_LAST].setText(", ".join(entry.points))
            else:
                states = (Qt.CheckState.Unchecked, Qt.CheckState.Checked)
                items[_LAST].setCheckState(states[entry.on_surface])
            for item in fixed:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            for place, item in enumerate(items):
                self.setItem(row, place, item)
        self.blockSignals(False)
        self.clearSelection()
        self.setCurrentCell(current, 0)
        self.cellChanged.emit(-1, -1)

    def append(self, *entries: Landmark | Measurement) -> None:
        self.show_entries([*self.entries(), *entries], self.rowCount())

    def remove_selected(self) -> None:
        rows = {index.row() for index in self.selectedIndexes()}
        self.show_entries([each for row, each in enumerate(self.entries()) if row not in rows])

    def shift(self, by: int) -> None:
        entries, row = self.entries(), self.currentRow()
        if row >= 0 and 0 <= row + by < len(entries):
            entries.insert(row + by, entries.pop(row))
            self.show_entries(entries, row + by)

    def _entry(self, row: int) -> Landmark | Measurement:
        *texts, last = (self.item(row, place) or QTableWidgetItem() for place in range(_LAST + 1))
        code, name, definition = (item.text().strip() for item in texts)
        entry = replace(self.originals[row], code=code, name=name, definition=definition)
        if isinstance(entry, Landmark):
            return replace(entry, on_surface=last.checkState() is Qt.CheckState.Checked)
        return entry


class ProtocolEditor(Dialog):
    """`taken` are other protocols' names, and `placed` the codes that the study has points for."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        protocol: Protocol,
        taken: Collection[str],
        placed: Collection[str] = (),
    ) -> None:
        super().__init__(parent, title, "Save")
        self._original, self._taken = protocol, taken
        self._save: Callable[[Protocol], object] = lambda _: None
        self.name, self.layer = QLineEdit(protocol.name, maxLength=60), QComboBox()
        self.layer.addItems([layer.capitalize() for layer in Layer])
        self.layer.setCurrentIndex(list(Layer).index(protocol.layer))
        self.layer.setEnabled(not placed)
        self.landmarks, self.measurements = _Rows("On the surface", placed), _Rows("Landmarks")
        self.fault = widgets.label(role="alert")
        self.landmarks.show_entries(protocol.landmarks)
        self.measurements.show_entries(protocol.measurements)
        self.landmarks.cellChanged.connect(self._follow_code)
        for signal in (self.landmarks.cellChanged, self.measurements.cellChanged):
            signal.connect(self._check)
        self.name.textChanged.connect(self._check)
        self._check()
        self._first = self._protocol()

    def ask(self, save: Callable[[Protocol], object]) -> None:
        """The dialog stays open, with all that was typed, until `save` succeeds."""
        self._save, form, tabs = save, QFormLayout(), QTabWidget()
        form.addRow("&Name", self.name)
        form.addRow("&Placed on", self.layer)
        adders: dict[str, tuple[_Rows, dict[str, Callable[[], object]]]] = {
            "Landmarks": (self.landmarks, {"Add": self._add, "Add a pair…": self._add_pair}),
            "Measurements": (self.measurements, {"Add…": self._add_measurement}),
        }
        for title, (rows, acts) in adders.items():
            acts |= {"Remove": rows.remove_selected}
            acts |= {"Up": partial(rows.shift, -1), "Down": partial(rows.shift, 1)}
            buttons = [widgets.button(text, act) for text, act in acts.items()]
            for button in buttons:
                button.setAutoDefault(False)
                button.pressed.connect(rows.setFocus)  # ends a cell that is being typed in
            page = QWidget()
            page.setLayout(widgets.column(rows, widgets.row(*buttons, widgets.STRETCH), margin=4))
            tabs.addTab(page, title)
        self.yes.setAutoDefault(False)  # Return ends a cell, not the dialog
        self.no.setAutoDefault(False)
        self.yes.setDefault(False)
        self.yes.setProperty("primary", True)
        self.resize(940, 620)
        self.run(form, tabs, widgets.label(_HINT, "quiet"), self.fault)

    def accept(self) -> None:
        self.name.setFocus()  # ends a cell that is being typed in
        try:
            self._save(self._checked())
        except FacemarkError as error:
            self.fault.setText(str(error))
        else:
            super().accept()

    def reject(self) -> None:
        self.name.setFocus()
        question = "The changes to this protocol are not saved. Drop them?"
        if self._protocol() == self._first or ask.agree(self, "Protocol", question, "Drop them"):
            super().reject()

    def _protocol(self) -> Protocol:
        """A rule finishes a point by its definition, so it goes when that changes."""
        old, landmarks = self._original, tuple(self.landmarks.entries())
        meanings = {(each.code, each.definition) for each in landmarks}
        same = {each.code for each in old.landmarks if (each.code, each.definition) in meanings}
        codes = {each.code for each in landmarks}
        return replace(
            old.with_landmarks(landmarks),
            name=" ".join(self.name.text().split()),
            layer=list(Layer)[self.layer.currentIndex()],
            measurements=tuple(
                each for each in self.measurements.entries() if codes.issuperset(each.points)
            ),
            rules=tuple(r for r in old.rules if r.code in same and codes.issuperset(r.points)),
            sutures=tuple(each for each in old.sutures if each.code in same),
        )

    def _checked(self) -> Protocol:
        protocol = self._protocol()
        protocol.check()
        if free_name(protocol.name, self._taken) != protocol.name:
            raise FacemarkError(f"Another protocol is already named {protocol.name}.")
        return protocol

    def _check(self) -> None:
        try:
            kept = self._checked().measurements
        except FacemarkError as error:
            self.fault.setText(str(error))
            return
        lost = ", ".join(each.code for each in self.measurements.entries() if each not in kept)
        self.fault.setText(lost and f"These measurements lack a landmark, and will go: {lost}.")

    def _follow_code(self, row: int, place: int) -> None:
        """Measurements keep a landmark whose code has changed."""
        if place != 0:
            return
        entries = self.landmarks.entries()
        old, new = self.landmarks.originals[row].code, entries[row].code
        measured = self.measurements.entries()
        is_free = [each.code for each in entries].count(new) == 1
        if new and is_free and not any(new in each.points for each in measured):
            self.landmarks.originals[row] = entries[row]
            self.measurements.show_entries(
                [
                    replace(each, points=tuple(new if c == old else c for c in each.points))
                    for each in measured
                ]
            )

    def _add(self) -> None:
        self.landmarks.append(Landmark(""))
        self.landmarks.edit(self.landmarks.currentIndex())

    def _add_pair(self) -> None:
        question = "The code without its side: po gives po_L and po_R."
        if code := ask.text(self, "Add a pair", question, ""):
            stem = code[:-2] if partner(code) else code
            self.landmarks.append(Landmark(f"{stem}_L"), Landmark(f"{stem}_R"))

    def _add_measurement(self) -> None:
        if measurement := measures.ask_measurement(self, self._protocol(), None, "the protocol"):
            self.measurements.append(measurement)
