"""The form in which a run is set up."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from facemark.placing.options import MOST_MINUTES, Device
from facemark.training.split import usual_count
from facemark_gui import widgets
from facemark_gui.trainer.choices import FROM_SCRATCH, RunChoices
from facemark_gui.trainer.data import TrainingData
from facemark_gui.trainer.listing import Listing

_DEVICES = {
    Device.AUTO: "The best available",
    Device.CPU: "The processor",
    Device.CUDA: "An NVIDIA graphics card",
    Device.MPS: "Apple graphics",
}
_SCRATCH = (
    "Starting from nothing suits an anatomy that no model knows. It needs more cases and time."
)
_UNTESTED = "With no case kept out, the new model cannot be tested."


class RunForm(QWidget):
    def __init__(self, choices: RunChoices, data: TrainingData, listing: Listing) -> None:
        super().__init__()
        self._choices, self._data, self._listing = choices, data, listing
        self.name, self.base, self.device = QLineEdit(maxLength=60), QComboBox(), QComboBox()
        self.minutes = QSpinBox(minimum=1, maximum=MOST_MINUTES, suffix=" minutes")
        self.held_out = QSpinBox()
        self.device.addItems(list(_DEVICES.values()))
        self._advice = widgets.label(role="quiet")
        for signal, attribute, value_of in (
            (self.name.textEdited, "typed_name", str),
            (self.base.activated, "chosen_base", lambda row: self._keys[row]),
            (self.minutes.valueChanged, "chosen_minutes", int),
            (self.held_out.valueChanged, "held_out", int),
            (self.device.activated, "device", list(_DEVICES).__getitem__),
        ):
            signal.connect(lambda value, a=attribute, of=value_of: setattr(choices, a, of(value)))
        form = QFormLayout()
        form.addRow("Name", self.name)
        form.addRow("Start from", self.base)
        form.addRow("Train for", self.minutes)
        form.addRow("Keep out to test on", self.held_out)
        form.addRow("Run on", self.device)
        self.setLayout(widgets.column(form, self._advice))

    @property
    def _keys(self) -> list[str]:
        return [FROM_SCRATCH, *(each.key for each in self._listing.models)]

    def refresh(self) -> None:
        choices, base, checked = self._choices, self._choices.base, self._data.checked
        if self.name.text() != choices.typed_name:
            self.name.setText(choices.typed_name)
        self.name.setPlaceholderText(choices.usual_name)
        names = ["Nothing", *(f"The model {each.name}" for each in self._listing.models)]
        widgets.offer(self.base, names, self._keys.index(base.key) if base else 0)
        dataset = checked.usable if checked else self._data.study_labels
        count = dataset.specimen_count if dataset else 0
        kept_out = usual_count(count) if choices.held_out is None else choices.held_out
        with QSignalBlocker(self.held_out):
            self.held_out.setMaximum(max(0, count - 1))
            self.held_out.setSuffix(f" of {count} cases")
            self.held_out.setSpecialValueText("" if count else "Known after the check")
        self.held_out.setEnabled(count > 1)
        _show(self.held_out, kept_out)
        _show(self.minutes, choices.minutes)
        self._advice.setText(
            " ".join([self._about_base(), *[_UNTESTED] * bool(count and not kept_out)])
        )

    def _about_base(self) -> str:
        base, protocol = self._choices.base, self._choices.protocol
        if not base:
            return _SCRATCH
        text = f"The new model takes over what {base.name} has learned, and its terms of use."
        if protocol:
            known = len(set(protocol.codes) & set(base.info.protocol.codes))
            text += f" It knows {known} of these {len(protocol.codes)} landmarks."
        return text


def _show(field: QSpinBox, value: int) -> None:
    """Leaves an equal value alone, since it may be being typed."""
    if field.value() != value:
        with QSignalBlocker(field):
            field.setValue(value)
