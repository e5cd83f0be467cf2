"""Finding points on a dense sample of bone."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from facemark.geometry.rules import soft_peak
from facemark.geometry.sampling import Cloud, unit
from recipes.skull.bone import SPACING_MM

NORMAL_MM = 2.0  # how far a match may stray to gain a unit of agreement in its normal


class BoneSearch:
    def __init__(self, cloud: Cloud, exposed: np.ndarray) -> None:
        """The mask `exposed` (N,) holds the samples that can be seen from outside."""
        self.cloud, self._exposed = cloud, exposed
        self._tree = KDTree(cloud.points, balanced_tree=False, compact_nodes=False)

    def around(self, point: np.ndarray, radius: float, outer: bool = False) -> Cloud:
        rows = np.array(self._tree.query_ball_point(point, radius), int)
        return self.cloud[rows[self._exposed[rows]] if outer else rows]

    def onto(self, point: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """The nearest bone that faces about this way, or the point itself if there is none."""
        near = self.around(point, 4)
        near = near[near.normals @ normal > 0]
        if not len(near):
            return point
        costs = ((near.points - point) ** 2 + (NORMAL_MM * (near.normals - normal)) ** 2).sum(1)
        return self._settled(near, -costs, softness=0.4)

    def extreme(
        self,
        start: np.ndarray,
        radius: float,
        way: np.ndarray,
        where: Callable[[np.ndarray], np.ndarray] | None = None,
        tether_mm: float = np.inf,
    ) -> np.ndarray:
        """The bone near `start` that lies farthest along a direction.

        A tether, given as a radius of curvature, decides where the bone is flatter than that.
        """
        near = self.around(start, radius)
        if where is not None:
            near = near[where(near.points)]
        near = near[near.normals @ way > 0]
        if not len(near):
            return start
        strain = ((near.points - start) ** 2).sum(1) / (2 * tether_mm)
        return self._settled(near, near.points @ unit(way) - strain, softness=0.12)

    def profile(self, start: np.ndarray, end: np.ndarray, outward: np.ndarray) -> np.ndarray:
        """The outline (21, 3) of the bone from `start` to `end`, seen against `outward`."""
        chord = end - start
        along = unit(chord)
        outward = unit(outward - (outward @ along) * along)
        near = self.around(start + chord / 2, np.linalg.norm(chord) / 2 + 4)
        near = near[near.normals @ outward > 0]
        axes = np.array([along, np.cross(along, outward), outward])
        steps, aside, heights = axes @ (near.points - start).T
        shares = np.linspace(0, 1, 21)
        in_line = np.hypot(steps - shares[:, None] * (chord @ along), aside) < 1
        found = np.array([heights[row].max() if row.any() else np.nan for row in in_line])
        found[[0, -1]] = 0
        known = np.isfinite(found)
        smooth = np.polynomial.Polynomial.fit(shares[known], found[known], min(3, known.sum() - 1))
        return start + shares[:, None] * chord + smooth(shares)[:, None] * outward

    def cover(self, point: np.ndarray, normal: np.ndarray, radius: float) -> float:
        """The share of a disc about the point that is bone facing this way."""
        facing = self.around(point, radius).normals @ normal > 0.5
        return facing.sum() * SPACING_MM**2 / (np.pi * radius**2)

    def _settled(self, near: Cloud, scores: np.ndarray, softness: float) -> np.ndarray:
        """Average the best samples, so that a voxel's step does not decide, and stay on bone."""
        mean = soft_peak(near.points, scores, softness)
        row = ((near.points - mean) ** 2).sum(1).argmin()
        offset, normal = mean - near.points[row], near.normals[row]
        if np.linalg.norm(offset) > 1:
            return near.points[row].astype(float)
        return mean - (offset @ normal) * normal
