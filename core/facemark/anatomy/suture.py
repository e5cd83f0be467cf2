"""A landmark that sutures define, as data."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.space import Direction
from facemark.errors import FacemarkError

LONGEST_REACH_MM = 40.0  # further than this, a vault curves out of one view


@dataclass(frozen=True)
class SuturePoint:
    """Where three or four sutures meet, or where one crosses the midline or an edge of the bone.

    One suture has two `arms`, the first on the side that is in plain view. The point then slides
    from the estimate, square to the suture, and follows it to where it reaches farthest
    `toward` a direction, if one is given.
    """

    code: str
    facing: Direction  # the way that the bone faces there
    arms: tuple[Direction, ...]  # the ways in which sutures leave the point
    reach_mm: float = 15.0  # how far from the networks' estimate the point may lie
    midline: bool = False  # so it lies near the estimate's sagittal plane
    toward: Direction | None = None

    def __post_init__(self) -> None:
        if not 2 <= len(self.arms) <= 4:
            raise FacemarkError(f"The suture point {self.code} needs from two to four arms.")
        if not np.all(np.linalg.norm(np.cross(self.facing, self.arms), axis=1) > 0):
            raise FacemarkError(f"Each arm of {self.code} must run across the way that it faces.")
        if not 0 < self.reach_mm <= LONGEST_REACH_MM:
            raise FacemarkError(f"{self.code} needs a reach of up to {LONGEST_REACH_MM:g} mm.")
