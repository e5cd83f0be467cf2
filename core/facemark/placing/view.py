"""A scan as the networks see it: in the model's frame. Training and placing share this."""

from dataclasses import dataclass

import numpy as np

from facemark.geometry.alignment import Similarity
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud, farthest_points

SPACING = 1 / 70  # of the densest samples, in sizes: about 1 mm on a skull
FINE_RINGS = range(4)  # the levels that the refiner sees
WIDE_RINGS = range(1, 5)  # and the voter
_MARGIN = 0.35  # the global networks see this far past the outermost landmark


@dataclass(frozen=True, eq=False)
class View:
    pyramid: Pyramid  # in the scan's own axes, in sizes
    pose: Similarity  # from there to the model's frame

    def moved(self, motion: Similarity) -> "View":
        return View(self.pyramid, self.pose.then(motion))

    def rethinned(self, turn: int) -> "View":
        return View(self.pyramid.rethinned(turn), self.pose)

    def patches(
        self, centres: np.ndarray, rings: range, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Offsets and normals (Q, 4, count, 6) around centres (Q, 3)."""
        patches = self.pyramid.patches(self.pose.inverse()(centres), rings, count, rng)
        turn = np.kron(np.diag([self.pose.scale, 1]), self.pose.rotation.T).astype(np.float32)
        return (patches.reshape(-1, 6) @ turn).reshape(patches.shape)

    def overview(
        self, mean: np.ndarray, count: int, rng: np.random.Generator, even: bool
    ) -> np.ndarray:
        """Points and normals (count, 6) of the region of the mean shape (L, 3).

        They are a farthest point sample if `even`, and otherwise a random one.
        """
        reach = max(np.linalg.norm(mean, axis=1).max(), 1) + _MARGIN
        for level in self.pyramid.levels[2::-1]:
            radii = np.linalg.norm(self.pose(level.points), axis=1)
            rows = np.flatnonzero(radii <= max(reach, radii.min()))
            if len(rows) >= 2 * count:
                break
        rows = rng.permutation(rows)[: 3 * count]
        chosen = farthest_points(level.points[rows], count) if even else np.arange(count)
        cloud = level[rows[chosen % len(rows)]].moved(self.pose)
        return np.concatenate([cloud.points, cloud.normals], 1)

    def nearest(self, points: np.ndarray) -> Cloud:
        """The densest level's closest sample to each of points (Q, 3)."""
        rows = self.pyramid.trees[0].query(self.pose.inverse()(points))[1]
        return self.pyramid.levels[0][rows].moved(self.pose)

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """Distances (Q,) from points to the surface, to within about SPACING."""
        return np.linalg.norm(self.nearest(points).points - points, axis=1)
