"""The frame in which a protocol's reference plane, such as the Frankfort plane, is level.

The origin is midway between the plane's left and right points. The axes follow LPS: +x runs to
the left point, +y to the back and +z up. Lengths keep their unit.
"""

from dataclasses import replace

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import ReferencePlane
from facemark.errors import FacemarkError
from facemark.geometry.alignment import Similarity, fixes_a_frame

# For each standard view: the direction from the head to the eye, and which way is up.
VIEWS = {
    "Front": ((0, -1, 0), (0, 0, 1)),
    "Left": ((1, 0, 0), (0, 0, 1)),
    "Right": ((-1, 0, 0), (0, 0, 1)),
    "Back": ((0, 1, 0), (0, 0, 1)),
    "Top": ((0, 0, 1), (0, -1, 0)),
    "Below": ((0, 0, -1), (0, -1, 0)),
}


def orientation(landmarks: LandmarkSet, plane: ReferencePlane) -> Similarity | None:
    """The rigid motion into the frame, or None where the set lacks the plane's points."""
    points = landmarks.observed(plane_points(landmarks, plane))
    return orientation_of(*points) if fixes_a_frame(points) else None


def orientation_of(left: np.ndarray, right: np.ndarray, front: np.ndarray) -> Similarity:
    """The same, from the positions (3,) of the three points."""
    origin = (left + right) / 2
    up = np.cross(left - right, origin - front)
    axes = np.array([left - right, np.cross(up, left - right), up])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return Similarity.of(axes, shift=-axes @ origin)


def plane_points(landmarks: LandmarkSet, plane: ReferencePlane) -> tuple[str, str, str]:
    """The codes of the left, the right and the first front point that the set has."""
    is_placed = np.isfinite(landmarks.observed(plane.front)[:, 0])
    return plane.left, plane.right, plane.front[is_placed.argmax()]


def oriented(landmarks: LandmarkSet, plane: ReferencePlane) -> LandmarkSet:
    """The same points in the plane's frame, where they no longer overlay their scan."""
    landmarks = landmarks.assembled()
    if (motion := orientation(landmarks, plane)) is None:
        raise FacemarkError(
            f"{landmarks.specimen} has no {plane.name} frame: that needs {plane.left}, "
            f"{plane.right} and {' or '.join(plane.front)}."
        )
    if sides_swapped(landmarks, plane):
        raise FacemarkError(
            f"{landmarks.specimen} would stand on its head in the {plane.name} frame: its left "
            "and right seem exchanged, or its scan is a mirror image."
        )
    left, right, front = plane_points(landmarks, plane)
    note = f"In the {plane.name} frame of {left}, {right} and {front}, not the scan's."
    return replace(
        landmarks, positions=motion(landmarks.positions), frame=None, notes=(*landmarks.notes, note)
    )


def sides_swapped(landmarks: LandmarkSet, plane: ReferencePlane) -> bool:
    """Whether what lies above the plane is below it, as when left and right are exchanged."""
    motion = orientation(landmarks, plane)
    return motion is not None and bool(np.nansum(motion(landmarks.observed(plane.above))[:, 2]) < 0)
