"""The view in which a landmark is best judged, as data."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from facemark.anatomy.space import Direction
from facemark.errors import FacemarkError


class ViewGuide(StrEnum):
    """What is drawn to judge the landmark by. The first three are shown in profile."""

    TANGENT = "tangent"  # square to `facing`, or else parallel to the chord of the two `points`
    BREADTH = "breadth"  # a caliper's jaws, square to `facing`, here and at the one of `points`
    LENGTH = "length"  # a tangent, square to the line from the one of `points`
    SUTURE = "suture"  # the density of a CT, or else the relief of the surface
    FACE_ON = "face_on"  # seen from `facing`, with any bone in front cut away

    @property
    def is_profile(self) -> bool:
        return self in (ViewGuide.TANGENT, ViewGuide.BREADTH, ViewGuide.LENGTH)


@dataclass(frozen=True)
class LandmarkView:
    """Where a specimen lacks one of the `points`, `facing` serves in their place."""

    guide: ViewGuide
    facing: Direction = (0, -1, 0)  # the way that the bone faces at the landmark
    eye: Direction = (1, 0, 0)  # from where a profile is seen
    points: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not np.linalg.norm(self.facing) > 0:
            raise FacemarkError("A view needs the direction that the bone faces.")
        if self.guide.is_profile and not np.linalg.norm(np.cross(self.facing, self.eye)) > 0:
            raise FacemarkError("A profile must be seen across the way that it faces.")
