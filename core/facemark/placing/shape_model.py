"""How a protocol's landmarks lie, and vary together, in the model's frame.

In that frame the mean shape is centred, a mirror plane is x = 0, and the unit of length is the
anatomy's size, so that a mouse and a head train alike.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import cdist

from facemark.geometry.alignment import small_motions
from facemark.geometry.symmetry import MIRROR, UNPAIRED

_SMOOTH_REACH = 0.7  # landmarks this close tend to move together
_POSE_SLACK = 0.1  # in radians and sizes
_HALF_KNOWN = 6  # with this many specimens, half of the variation is still unseen
# In sizes: unseen variation that is smooth, that of one landmark alone, and the labels' noise.
_UNSEEN_SMOOTH, _UNSEEN_OWN, _LABEL_NOISE = 0.035, 0.015, 0.005
_DEVIATIONS_A_RADIUS = 1.5
_RADII = (0.09, 0.22)  # of a region: the least allows for the pose, the most for an open jaw
_SURPRISING = 12  # chi-squared with 3 degrees of freedom passes it once in 135


@dataclass(frozen=True, eq=False)
class Fusion:
    positions: np.ndarray  # (L, 3) the likeliest shape, given all the evidence
    covariances: np.ndarray  # (L, 3, 3) of each position
    conflicts: np.ndarray  # (L,) how far each detection is from where the others put it


@dataclass(frozen=True, eq=False)
class ShapeModel:
    size_mm: float
    mean: np.ndarray  # (L, 3)
    modes: np.ndarray  # (M, L, 3) principal components, each times its standard deviation
    partners: np.ndarray  # (L,) the landmark that each one mirrors into, or UNPAIRED
    specimens: int

    @property
    def symmetric(self) -> bool:
        return bool((self.partners != UNPAIRED).any())

    @property
    def midline(self) -> np.ndarray:
        return self.partners == np.arange(len(self.mean))

    @property
    def folded(self) -> np.ndarray:
        """A mask (L,) of the landmarks that the refiner sees in a mirror."""
        return self.symmetric & (self.mean[:, 0] < 0) & ~self.midline

    @property
    def identities(self) -> np.ndarray:
        """The landmark (L,) that the refiner takes each for: both of a pair are learned as one."""
        own = np.arange(len(self.mean))
        return np.where(self.folded & (self.partners != UNPAIRED), self.partners, own)

    @cached_property
    def radii(self) -> np.ndarray:
        """How far (L,) from its mean each landmark is looked for."""
        spreads = np.sqrt((self.modes**2).sum((0, 2)))
        return np.hypot(_RADII[0], _DEVIATIONS_A_RADIUS * spreads).clip(max=_RADII[1])

    def mirrored(self, landmarks: np.ndarray) -> np.ndarray:
        """The landmarks (L, 3) of a specimen's mirror image; NaN for unpaired ones."""
        paired = (self.partners != UNPAIRED)[:, None]
        return np.where(paired, landmarks[self.partners] * MIRROR, np.nan)

    @cached_property
    def covariance(self) -> np.ndarray:
        """(3L, 3L): what was seen, widened by smooth changes that a small sample cannot show."""
        count = len(self.mean)
        modes = self.modes.reshape(-1, 3 * count)
        seen = modes.T @ modes
        closeness = np.exp(-cdist(self.mean, self.mean) / _SMOOTH_REACH)
        local = np.kron(closeness, np.ones((3, 3)))
        novelty = _HALF_KNOWN / (_HALF_KNOWN + self.specimens)
        unseen = _UNSEEN_SMOOTH**2 * closeness + _UNSEEN_OWN**2 * np.eye(count)
        pose = _POSE_SLACK * small_motions(self.mean).reshape(7, -1)
        return (
            seen * (1 - novelty + novelty * local)
            + novelty * np.kron(unseen, np.eye(3))
            + _LABEL_NOISE**2 * np.eye(3 * count)
            + pose.T @ pose
        )

    def fuse(self, detections: np.ndarray, covariances: np.ndarray) -> Fusion:
        """Weigh detections (L, 3), NaN where there is none, with their covariances (L, 3, 3).

        A detection that contradicts the rest is trusted less, so that it drags no others along.
        """
        count = len(self.mean)
        seen = np.isfinite(detections).all(1)
        deviations = np.where(seen[:, None], detections - self.mean, 0).ravel()
        covariances = np.where(seen[:, None, None], covariances, 100 * np.eye(3))
        rows = np.arange(count)
        distrust = np.ones(count)
        for _ in range(3):
            noise = covariances * distrust[:, None, None]
            total = self.covariance.copy()
            total.reshape(count, 3, count, 3)[rows, :, rows] += noise
            lower = cholesky(total.T, lower=True, overwrite_a=True)  # LAPACK's order spares copies
            whitening = dtrtri(lower, lower=True, overwrite_c=True)[0].T.reshape(count, 3, -1)
            pulls = whitening @ (deviations @ whitening.reshape(3 * count, -1))[:, None]
            own = whitening @ whitening.mT  # each landmark's own block of the precision
            conflicts = np.linalg.solve(own, pulls)
            surprise = (conflicts * pulls).sum((1, 2))
            if surprise.max() <= _SURPRISING:
                break
            distrust = distrust * np.maximum(surprise / _SURPRISING, 1) ** 2
        return Fusion(
            self.mean + (self.covariance @ pulls.ravel()).reshape(count, 3),
            noise - noise @ own @ noise,
            np.linalg.norm(conflicts[..., 0], axis=1),
        )

    def completed(self, landmarks: np.ndarray) -> np.ndarray:
        """Landmarks (L, 3) with the NaN ones put where the others suggest."""
        if np.isfinite(landmarks).all():
            return landmarks
        noise = round_covariances(np.full(len(landmarks), _LABEL_NOISE))
        guesses = self.fuse(landmarks, noise).positions
        return np.where(np.isfinite(landmarks), landmarks, guesses)


def round_covariances(deviations: np.ndarray) -> np.ndarray:
    """Covariances (L, 3, 3) with these standard deviations (L,) along every axis."""
    return deviations[:, None, None] ** 2 * np.eye(3)
