"""The landmarks of one specimen."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from facemark.anatomy.space import Frame, Unit


class Status(StrEnum):
    PREDICTED = "predicted"  # placed by the model
    DOUBTFUL = "doubtful"  # placed by the model, needs a look
    CONFIRMED = "confirmed"  # accepted by a person
    MANUAL = "manual"  # placed or moved by a person
    IMPORTED = "imported"  # from a file that does not say who placed it
    ESTIMATED = "estimated"  # mirrored onto absent bone; never measured or trained on
    MISSING = "missing"  # not on this scan


@dataclass(frozen=True, eq=False)
class LandmarkSet:
    """L landmarks in protocol order, in the coordinates of their scan."""

    specimen: str
    codes: tuple[str, ...]
    positions: np.ndarray  # (L, 3) float64; NaN where missing
    statuses: tuple[Status, ...]
    uncertainties_mm: np.ndarray  # (L,) radius that holds the truth 9 times in 10; NaN if unknown
    frame: Frame | None = None
    unit: Unit | None = None

    def observed(self, codes: tuple[str, ...]) -> np.ndarray:
        """Positions (len(codes), 3) by name; NaN where absent, missing or only estimated."""
        known = {
            code: position
            for code, position, status in zip(
                self.codes, self.positions, self.statuses, strict=True
            )
            if status not in (Status.MISSING, Status.ESTIMATED)
        }
        return np.array([known.get(code, np.full(3, np.nan)) for code in codes]).reshape(-1, 3)
