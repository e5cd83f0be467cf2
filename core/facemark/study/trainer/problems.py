"""What a check found wrong with a dataset, and the dataset without it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from facemark.study.trainer.dataset import Dataset


@dataclass(frozen=True)
class Problem:
    text: str
    specimen: str = ""  # empty if it concerns the whole dataset
    codes: tuple[str, ...] = ()  # empty if it concerns the whole specimen
    leave_out: bool | None = None  # whether training goes without it; None offers no choice

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "codes": tuple(fields["codes"])})


def cleaned(dataset: Dataset, problems: Iterable[Problem]) -> Dataset:
    """Without the points and specimens that the problems leave out."""
    dropped: dict[str, set[str]] = {}
    for problem in problems:
        if problem.leave_out:
            codes = problem.codes or dataset.protocol.codes
            dropped.setdefault(problem.specimen, set()).update(codes)
    rest = (each.without(dropped.get(each.name, ())) for each in dataset.specimens)
    return replace(dataset, specimens=tuple(each for each in rest if each.points))
