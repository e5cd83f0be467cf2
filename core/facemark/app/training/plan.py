"""What a run in the background is to do. Later edits of the labels do not reach it."""

from dataclasses import dataclass, replace
from typing import Any

from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError
from facemark.placing.options import Device
from facemark.study.source import Source
from facemark.training.dataset import Dataset, Example
from facemark.training.split import held_out

# Fine-tuning has little to learn; from scratch, the gains become small after half an hour.
FINE_TUNING_MINUTES, SCRATCH_MINUTES = 10, 30


@dataclass(frozen=True)
class TrainingPlan:
    name: str  # of the new model
    dataset: Dataset[Source]
    minutes: float
    held_out: int | None = None  # how many specimens; None for the usual number
    device: Device = Device.AUTO
    labels: str = ""  # for the card: where they came from

    @property
    def judged(self) -> list[Example[Source]]:
        names = held_out(self.dataset.examples, self.held_out)
        return [each for each in self.dataset.examples if each.name in names]


def to_teach(dataset: Dataset[Source], base: Protocol | None) -> Dataset[Source]:
    """With every landmark of its protocol, so that the new model keeps those that `base` has.

    One without a label is still placed as `base` learned it, so it keeps that definition. Cases
    that define it otherwise then show the model's point as doubtful.
    """
    if not dataset.examples:
        raise FacemarkError("No case is left to train on; the Data step says why.")
    if not (protocol := dataset.protocol):
        return dataset
    taught = {code for each in dataset.examples for code in each.placed}
    inherited = {e.code: e for e in base.landmarks if e.code not in taught} if base else {}
    landmarks = tuple(inherited.get(each.code, each) for each in protocol.landmarks)
    blank: dict[str, Any] = dict.fromkeys(protocol.codes)
    examples = tuple(replace(each, points=blank | each.points) for each in dataset.examples)
    return Dataset(examples, replace(protocol, landmarks=landmarks))
