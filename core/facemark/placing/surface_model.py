"""A linear model of the whole surface and its landmarks, where an anatomy has one.

Fitting it tells where a landmark lies along featureless skin, which no single patch can.
"""

from dataclasses import dataclass

import numpy as np

from facemark.geometry.alignment import small_motions
from facemark.placing.shape_model import round_covariances
from facemark.placing.view import SPACING, PosedScan

_STEPS = 12
_POSE_SLACK = 0.3
_CORRELATION = 1.5  # neighbouring guides err alike, so each counts for less than its misfit says
_LEAST_MISFIT = 2e-4


@dataclass(frozen=True, eq=False)
class SurfaceModel:
    """In the model's frame. Its L landmarks come first, then G guides spread over the surface."""

    mean: np.ndarray  # (L + G, 3)
    modes: np.ndarray  # (M, L + G, 3) each times its standard deviation
    slack: np.ndarray  # (L,) how far along each axis a landmark strays from the linear model

    def fit(self, view: PosedScan, detections: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        """The landmarks (L, 3) of the shape that best suits both their detections and the surface.

        The worse the surface can be matched, the less it counts beside the detections.
        """
        count = len(self.slack)
        modes = np.concatenate([self.modes, _POSE_SLACK * small_motions(self.mean)])
        marks, guides = np.split(modes.transpose(1, 2, 0), [count])  # (L or G, 3, M)
        slack = round_covariances(self.slack)
        precisions = np.linalg.inv(covariances + slack)
        weighted = (precisions @ marks).reshape(3 * count, -1).T
        stiffness = np.eye(len(modes)) + weighted @ marks.reshape(3 * count, -1)
        pull = weighted @ (detections - self.mean[:count]).ravel()
        weights = np.linalg.solve(stiffness, pull)
        for _ in range(_STEPS):
            normals, heights, trust = _matches(view, self.mean[count:] + guides @ weights)
            slopes = (normals[:, None] @ guides)[:, 0]
            weights = np.linalg.solve(
                stiffness + (trust * slopes.T) @ slopes,
                pull + (trust * (heights + slopes @ weights)) @ slopes,
            )
        fitted = self.mean[:count] + marks @ weights
        return fitted + (slack @ precisions @ (detections - fitted)[..., None])[..., 0]


def _matches(view: PosedScan, guides: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For guides (G, 3): the surface's normals (G, 3), its heights (G,), and their precision."""
    nearest = view.nearest(guides)
    offsets = nearest.points - guides
    heights = (offsets * nearest.normals).sum(1)
    covered = (offsets**2).sum(1) - heights**2 < (2 * SPACING) ** 2  # not past the scan's edge
    if not covered.any():
        return nearest.normals, heights, np.zeros(len(guides))
    misfit = 1.5 * np.median(np.abs(heights[covered])) + _LEAST_MISFIT
    trust = covered / (1 + (heights / (2 * misfit)) ** 2) ** 2 / (_CORRELATION * misfit) ** 2
    return nearest.normals, heights, trust
