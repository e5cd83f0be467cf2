"""The section through a landmark that is judged in profile, with its tangent."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.views import LandmarkView, ViewGuide
from facemark.geometry.sampling import unit
from facemark_gui.mesh import Mesh

REACH = 0.1  # of the specimen's size, to each side of the landmark: 30 mm on a skull
_BEHIND_A_JAW = 0.25  # of that; the wall behind a zygomatic arch is no part of its section
_RAYS = 241
_STEEPEST = 6.0  # between two rays; a greater step is a jump to other bone


@dataclass(frozen=True, eq=False)
class Profile:
    """In the scan's coordinates."""

    point: np.ndarray
    eye: np.ndarray  # the normal of the section's plane
    facing: np.ndarray  # in that plane, out of the bone and square to the tangent
    segments: np.ndarray  # (N, 2, 3) of the outer surface in that plane
    other_jaw: np.ndarray | None  # where a caliper touches the other side

    @classmethod
    def of(
        cls,
        view: LandmarkView,
        point: np.ndarray,
        others: LandmarkSet,
        head: np.ndarray,
        mesh: Mesh,
    ) -> Self:
        """`head` has the rows left, back and up."""
        eye, facing = unit(np.array([view.eye, view.facing], float) @ head)
        ends = others.observed(view.points)
        ends = ends if np.isfinite(ends).all() else ends[:0]
        if view.guide is ViewGuide.LENGTH and len(ends) == 1:
            facing = point - ends[0]
        elif view.guide is ViewGuide.TANGENT and len(ends) == 2:
            square = np.cross(ends[1] - ends[0], eye)
            facing = square * np.sign(square @ facing) if square.any() else facing
        facing = unit(facing - (facing @ eye) * eye)

        reach = REACH * mesh.size
        along = np.outer(np.linspace(-reach, reach, _RAYS), np.cross(eye, facing))
        deepest = reach * (_BEHIND_A_JAW if view.guide is ViewGuide.BREADTH else 1)
        depths = mesh.rays.distances(point + along, -facing, -reach, deepest)
        depths[np.isinf(depths)] = np.nan
        hits = point + along - np.outer(depths, facing)
        joined = np.abs(np.diff(depths)) < _STEEPEST * 2 * reach / _RAYS
        segments = np.stack([hits[:-1], hits[1:]], axis=1)[joined]
        other = ends[0] if view.guide is ViewGuide.BREADTH and len(ends) == 1 else None
        return cls(point, eye, facing, segments, other)

    def nearest(self, target: np.ndarray) -> np.ndarray | None:
        """The place on the section that looks nearest to `target` from the eye."""
        if not len(self.segments):
            return None
        starts, steps = self.segments[:, 0], self.segments[:, 1] - self.segments[:, 0]
        shares = (np.vecdot(target - starts, steps) / np.vecdot(steps, steps)).clip(0, 1)
        places = starts + shares[:, None] * steps
        return places[np.linalg.norm(places - target, axis=1).argmin()]
