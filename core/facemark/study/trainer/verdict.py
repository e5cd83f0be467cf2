"""A new model beside the one that it started from, on the cases kept out of training."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

NOT_FOUND = np.inf


@dataclass(frozen=True)
class Row:
    name: str
    points: int  # labelled
    new_mm: float  # means; NaN where there is no point
    base_mm: float
    change_mm: float  # over the points that both models placed
    new_missed: int
    base_missed: int


@dataclass(frozen=True, eq=False)
class Verdict:
    """Errors (N, L) are NOT_FOUND where a model missed a labelled point.

    They are NaN where there is no label, or the model does not know the landmark.
    """

    specimens: tuple[str, ...]
    codes: tuple[str, ...]
    new_mm: np.ndarray
    base_mm: np.ndarray
    base: str = ""  # its name; empty after training from scratch

    def overall(self) -> Row:
        return _row("All", self.new_mm, self.base_mm)

    def by_case(self) -> list[Row]:
        return list(map(_row, self.specimens, self.new_mm, self.base_mm))

    def by_landmark(self) -> list[Row]:
        return [row for row in map(_row, self.codes, self.new_mm.T, self.base_mm.T) if row.points]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "new_mm": self.new_mm.tolist(), "base_mm": self.base_mm.tolist()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        specimens, codes = tuple(fields["specimens"]), tuple(fields["codes"])
        new, base = (
            np.reshape(fields[key], (len(specimens), len(codes))) for key in ("new_mm", "base_mm")
        )
        return cls(specimens, codes, new, base, fields["base"])


def _row(name: str, new: np.ndarray, base: np.ndarray) -> Row:
    both = np.isfinite(new) & np.isfinite(base)
    return Row(
        name,
        int((~np.isnan(new)).sum()),
        new_mm=_mean(new),
        base_mm=_mean(base),
        change_mm=_mean(new[both] - base[both]),
        new_missed=int((new == NOT_FOUND).sum()),
        base_missed=int((base == NOT_FOUND).sum()),
    )


def _mean(errors: np.ndarray) -> float:
    placed = errors[np.isfinite(errors)]
    return float(placed.mean()) if placed.size else np.nan
