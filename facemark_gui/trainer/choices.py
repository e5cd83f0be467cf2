"""The choices for a run. Each follows the data until the user makes it."""

from PySide6.QtCore import QObject

from facemark.anatomy.protocol import Protocol
from facemark.app.library import LibraryModel, free_name
from facemark.app.training.checking import Checked
from facemark.app.training.gathering import provenance, setup_for
from facemark.app.training.plan import FINE_TUNING_MINUTES, SCRATCH_MINUTES, TrainingPlan, to_teach
from facemark.placing.options import Device
from facemark_gui.observable import Observable, Observed
from facemark_gui.trainer.data import TrainingData
from facemark_gui.trainer.listing import Listing

FROM_SCRATCH = ""


class RunChoices(Observable):
    typed_name = Observed("")
    chosen_base = Observed[str | None](None)  # a model's key, or FROM_SCRATCH
    chosen_minutes = Observed[int | None](None)
    held_out = Observed[int | None](None)
    device = Observed(Device.AUTO)

    def __init__(self, parent: QObject, data: TrainingData, listing: Listing) -> None:
        super().__init__(parent)
        self._data, self._listing = data, listing

    @property
    def protocol(self) -> Protocol | None:
        """With the landmarks of a folder's files, once they have been read."""
        data = self._data
        return (
            setup_for(data.latest.dataset).protocol
            if data.folder and data.latest
            else data.protocol
        )

    @property
    def base(self) -> LibraryModel | None:
        if self.chosen_base is None:
            return self._listing.suited_to(protocol) if (protocol := self.protocol) else None
        return next((each for each in self._listing.models if each.key == self.chosen_base), None)

    @property
    def minutes(self) -> int:
        return self.chosen_minutes or (FINE_TUNING_MINUTES if self.base else SCRATCH_MINUTES)

    @property
    def usual_name(self) -> str:
        protocol = self._data.protocol
        return self._free(f"{protocol.name} model" if protocol else "My model")

    def plan(self, checked: Checked) -> TrainingPlan:
        base, data = self.base, self._data
        dataset = to_teach(checked.usable, base.info.protocol if base else None)
        name = self._free(" ".join(self.typed_name.split()) or self.usual_name)
        labels = provenance(dataset, from_folder=bool(data.folder), imported=data.imported)
        return TrainingPlan(name, dataset, self.minutes, self.held_out, self.device, labels)

    def reset(self) -> None:
        with self.together():
            self.typed_name = ""
            self.chosen_base = self.chosen_minutes = self.held_out = None

    def _free(self, name: str) -> str:
        return free_name(name, [each.name for each in self._listing.models])
