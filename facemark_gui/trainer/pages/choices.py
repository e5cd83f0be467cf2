"""The choices for a run. Each follows the data until the user touches it."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from facemark.placing.options import Device
from facemark.study.library import free_name
from facemark_gui import widgets

if TYPE_CHECKING:
    from facemark_gui.window import Window

_DEVICES = {
    Device.AUTO: "Automatic",
    Device.CPU: "Processor",
    Device.CUDA: "NVIDIA graphics card",
    Device.MPS: "Apple graphics",
}
_FINE_TUNING_MINUTES, _SCRATCH_MINUTES, _MOST_MINUTES = 10, 30, 7 * 24 * 60


class Choices(QWidget):
    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._window = window
        self._touched: set[QWidget] = set()
        self.name_field, self.base_field = QLineEdit(maxLength=60), QComboBox()
        self.minutes_field = QSpinBox(minimum=1, maximum=_MOST_MINUTES, suffix=" minutes")
        self.device_field = QComboBox()
        self.device_field.addItems(list(_DEVICES.values()))
        self._advice = widgets.label(role="quiet")
        self.base_field.activated.connect(lambda: self._touch(self.base_field))
        self.minutes_field.valueChanged.connect(lambda: self._touch(self.minutes_field))
        form = QFormLayout()
        form.addRow("Name", self.name_field)
        form.addRow("Start from", self.base_field)
        form.addRow("Time", self.minutes_field)
        form.addRow("Device", self.device_field)
        self.setLayout(widgets.column(form, self._advice))

    @property
    def name(self) -> str:
        self.refresh()
        taken = [each.name for each in self._window.models.listed]
        wanted = " ".join(self.name_field.text().split())
        return free_name(wanted or self.name_field.placeholderText(), taken)

    @property
    def base(self) -> str | None:
        return self.base_field.currentData()

    @property
    def minutes(self) -> int:
        return self.minutes_field.value()

    @property
    def device(self) -> Device:
        return list(_DEVICES)[self.device_field.currentIndex()]

    def reset(self) -> None:
        self._touched.clear()
        self.name_field.clear()

    def refresh(self) -> None:
        data, models = self._window.data, self._window.models
        protocol = data.usable.protocol if data.is_checked else data.protocol
        suited = models.suited_to(protocol) if protocol else None
        base = self.base if self.base_field in self._touched else suited and suited.key
        keys = [None, *(each.key for each in models.listed)]
        names = ["Scratch", *(f"The model {each.name}" for each in models.listed)]
        widgets.offer(self.base_field, names, keys.index(base) if base in keys else 0)
        for row, key in enumerate(keys):
            self.base_field.setItemData(row, key)
        if self.minutes_field not in self._touched:
            self.minutes_field.blockSignals(True)
            self.minutes_field.setValue(_FINE_TUNING_MINUTES if self.base else _SCRATCH_MINUTES)
            self.minutes_field.blockSignals(False)
        wanted = f"{protocol.name} model" if protocol and protocol.name else "My model"
        self.name_field.setPlaceholderText(free_name(wanted, [m.name for m in models.listed]))

        advice = "From scratch suits an anatomy that no model knows, and needs more cases and time."
        if chosen := next((each for each in models.listed if each.key == self.base), None):
            advice = f"The new model takes over what {chosen.name} has learned, and its terms."
            if protocol:
                known = len(set(protocol.codes) & set(chosen.info.protocol.codes))
                advice += f" It knows {known} of these {len(protocol.codes)} landmarks."
        self._advice.setText(advice)

    def _touch(self, field: QWidget) -> None:
        self._touched.add(field)
        self.refresh()
