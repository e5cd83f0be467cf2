"""Estimating a landmark on absent bone from its partner on the other side."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import partner
from facemark.errors import FacemarkError
from facemark.geometry.alignment import rms_radius

_FLATTEST = 0.05  # how far the evidence must spread both ways within the midplane
_USUAL_ASYMMETRY = 0.02  # of the landmarks' radius: a point that mirrors so well is no stray
_REWEIGHINGS = 8


@dataclass(frozen=True, eq=False)
class Midplane:
    centre: np.ndarray  # (3,) a point in it
    normal: np.ndarray  # (3,) of unit length

    def heights(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) @ self.normal

    def reflected(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3)."""
        return points - 2 * self.heights(points)[..., None] * self.normal


def mirrored(landmarks: LandmarkSet, code: str) -> np.ndarray:
    """The partner's position (3,), reflected in the plane that fits the other landmarks best.

    A landmark without a side is taken to lie on the midline.
    """
    landmarks = landmarks.assembled()
    source = landmarks.observed((partner(code) or "",))[0]
    if np.isnan(source).any():
        raise FacemarkError(f"{code} has no placed partner on the other side to mirror.")
    others = [each for each in landmarks.codes if each not in (code, partner(code))]
    return midplane(landmarks.select(others)).reflected(source)


def midplane(landmarks: LandmarkSet) -> Midplane:
    """The plane in which the pairs and the midline points mirror best. Strays count little."""
    own = landmarks.observed(landmarks.codes)
    opposite = landmarks.observed(tuple(partner(each) or each for each in landmarks.codes))
    whole = np.isfinite(own + opposite).all(axis=1)
    own, opposite = own[whole], opposite[whole]
    if len(own) >= 3:
        plane, spreads = plane_between(own, opposite, np.ones(len(own)))
        if spreads[1] - spreads[0] > _FLATTEST**2 * np.abs(spreads).max():
            for _ in range(_REWEIGHINGS):
                misses = np.linalg.norm(plane.reflected(own) - opposite, axis=1)
                typical = max(np.median(misses), _USUAL_ASYMMETRY * rms_radius(own))
                weights = 1 / (1 + (misses / (2 * typical)) ** 2) ** 2
                plane = plane_between(own, opposite, weights)[0]
            return plane
    raise FacemarkError("Too few midline points and pairs are placed to find the midplane.")


def plane_between(
    own: np.ndarray, opposite: np.ndarray, weights: np.ndarray
) -> tuple[Midplane, np.ndarray]:
    """Across the plane partners (N, 3) are opposed, so that way has the lowest spread (3,)."""
    centre = np.average(own, 0, weights)
    spreads, axes = np.linalg.eigh((own - centre).T * weights @ (opposite - centre))
    return Midplane(centre, axes[:, 0]), spreads
