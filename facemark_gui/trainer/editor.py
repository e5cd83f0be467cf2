"""The dialog in which a protocol is written."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QTabWidget, QWidget

from facemark.anatomy.names import partner
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.surface import Layer
from facemark.app.library import free_name
from facemark.app.protocol_edits import edited, redefined, with_code
from facemark.errors import FacemarkError
from facemark_gui import widgets
from facemark_gui.dialogs import ask, measures
from facemark_gui.dialogs.ask import Dialog
from facemark_gui.trainer.entries import EntryTable

_HINT = "Codes that end in _L and _R make a left-right pair. Double-click a cell to change it."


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
        self._original, self._taken, self._placed = protocol, taken, placed
        self._save: Callable[[Protocol], object] = lambda _: None
        self.name, self.layer = QLineEdit(protocol.name, maxLength=60), QComboBox()
        self.layer.addItems([layer.capitalize() for layer in Layer])
        self.layer.setCurrentIndex(list(Layer).index(protocol.layer))
        self.layer.setEnabled(not placed)
        self.landmarks = EntryTable(protocol.landmarks, "On the surface", placed)
        self.measurements = EntryTable(protocol.measurements, "Landmarks")
        self.fault = widgets.label(role="alert")
        self.landmarks.source.recoded.connect(self._follow_code)
        for model in (self.landmarks.source, self.measurements.source):
            model.dataChanged.connect(self._check)
            model.modelReset.connect(self._check)
        self.name.textChanged.connect(self._check)
        self._check()
        self._first = self._protocol()

    def ask(self, save: Callable[[Protocol], object]) -> None:
        """The dialog stays open, with all that was typed, until `save` succeeds."""
        self._save, form, tabs = save, QFormLayout(), QTabWidget()
        form.addRow("&Name", self.name)
        form.addRow("&Placed on", self.layer)
        adders: dict[str, tuple[EntryTable, dict[str, Callable[[], object]]]] = {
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
        protocol = edited(self._original, self.landmarks.entries, self.measurements.entries)
        name, layer = " ".join(self.name.text().split()), list(Layer)[self.layer.currentIndex()]
        return replace(protocol, name=name, layer=layer)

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
        lost = [each.code for each in self.measurements.entries if each not in kept]
        changed = redefined(self._original, self.landmarks.entries)
        consequences = {
            "These measurements lack a landmark, and will go": lost,
            "The study's points of these redefined landmarks will need a new review": [
                code for code in changed if code in self._placed
            ],
        }
        lines = [f"{text}: {', '.join(codes)}." for text, codes in consequences.items() if codes]
        self.fault.setText("\n".join(lines))

    def _follow_code(self, old: str, new: str) -> None:
        measured = self.measurements.entries
        if not any(new in each.points for each in measured):
            self.measurements.source.rearrange([], with_code(measured, old, new))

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
