"""What a check found wrong with a dataset, and the dataset without it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from facemark.training.dataset import Dataset, S


class Remedy(Enum):
    NONE = auto()  # it is only said
    KEEP = auto()  # a person may choose between this and the next
    LEAVE_OUT = auto()
    UNUSABLE = auto()  # the specimen is not in the dataset


@dataclass(frozen=True)
class Problem:
    text: str
    specimen: str = ""  # empty if it concerns the whole dataset
    codes: tuple[str, ...] = ()  # empty if it concerns the whole specimen
    remedy: Remedy = Remedy.NONE

    @property
    def is_open_to_choice(self) -> bool:
        return self.remedy in (Remedy.KEEP, Remedy.LEAVE_OUT)

    @property
    def costs_the_specimen(self) -> bool:
        return self.remedy in (Remedy.LEAVE_OUT, Remedy.UNUSABLE) and not self.codes

    @property
    def finding(self) -> str:
        return self.text + " It is left out." * (self.remedy is Remedy.LEAVE_OUT)

    @property
    def sentence(self) -> str:
        """The finding, after the specimen and the landmarks that it concerns."""
        subject = ", ".join(filter(None, (self.specimen, *self.codes)))
        return f"{subject}: {self.finding}" if subject else self.finding

    def decided(self, *, leave_out: bool) -> "Problem":
        remedy = Remedy.LEAVE_OUT if leave_out else Remedy.KEEP
        return replace(self, remedy=remedy) if self.is_open_to_choice else self


def cleaned(dataset: Dataset[S], problems: Iterable[Problem]) -> Dataset[S]:
    """Without the points and specimens that the problems leave out."""
    dropped, codes = defaultdict[str, set[str]](set), dataset.codes
    for problem in problems:
        if problem.remedy is Remedy.LEAVE_OUT:
            dropped[problem.specimen].update(problem.codes or codes)
    rest = (each.without(dropped[each.name]) for each in dataset.examples)
    return replace(dataset, examples=tuple(each for each in rest if each.placed))
