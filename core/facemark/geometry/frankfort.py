"""The Frankfort frame: the plane through both porions and the left orbitale is level.

The origin is midway between the porions. The axes follow LPS: +x runs to the left porion,
+y to the back and +z up. Lengths keep their unit.
"""

from dataclasses import replace

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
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
_VAULT = ("v", "b", "l")


def frankfort(landmarks: LandmarkSet) -> Similarity | None:
    """The rigid motion into the frame, or None without its points.

    The right orbitale stands in where the left is missing.
    """
    points = landmarks.observed(("po_L", "po_R", _orbitale(landmarks)))
    return frankfort_of(*points) if fixes_a_frame(points) else None


def frankfort_of(left: np.ndarray, right: np.ndarray, orbitale: np.ndarray) -> Similarity:
    """The same, from the positions (3,) of the two porions and an orbitale."""
    origin = (left + right) / 2
    up = np.cross(left - right, origin - orbitale)
    axes = np.array([left - right, np.cross(up, left - right), up])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return Similarity.of(axes, shift=-axes @ origin)


def in_frankfort(landmarks: LandmarkSet) -> LandmarkSet:
    """The same points in the Frankfort frame, where they no longer overlay their scan."""
    if (motion := frankfort(landmarks)) is None:
        raise FacemarkError(
            f"{landmarks.specimen} has no Frankfort frame: that needs po_L, po_R and or_L or or_R."
        )
    note = f"In the Frankfort frame of po_L, po_R and {_orbitale(landmarks)}, not the scan's."
    return replace(
        landmarks, positions=motion(landmarks.positions), frame=None, notes=(*landmarks.notes, note)
    )


def sides_swapped(landmarks: LandmarkSet) -> bool:
    """Whether the vault lies below the plane, as it does when left and right are exchanged."""
    motion = frankfort(landmarks)
    return motion is not None and bool(np.nansum(motion(landmarks.observed(_VAULT))[:, 2]) < 0)


def _orbitale(landmarks: LandmarkSet) -> str:
    return "or_R" if np.isnan(landmarks.observed(("or_L",))).any() else "or_L"
