"""The outer surface at five densities, so that a patch is sharp in its middle and wide as well."""

from copy import copy

import numpy as np
from scipy.spatial import KDTree

from facemark.geometry.neighbours import quick_tree, z_order
from facemark.geometry.outer import exposure
from facemark.geometry.sampling import Cloud

THINNING = 6  # each level has this many times fewer points than the one before
_LEVELS = 5
_FINE_LEVELS = 2  # these keep what can only be glimpsed, such as the depth of an ear canal
_OPEN_VIEWS = 3  # of 32, for the others
_TOUCHED = 8  # samples by a point, whose planes are tried
_PARALLEL, _IN_PLANE = 0.9999, 0.1  # a cosine, and a height in spacings: no bone is so flat


class Pyramid:
    """Each level's samples are in an order that runs through space, so any stride is even."""

    def __init__(self, cloud: Cloud, spacing: float) -> None:
        """Keep the part of `cloud` that is in view; `spacing` is that of its samples."""
        views = exposure(cloud, spacing)
        seen = np.flatnonzero(views >= min(1, views.max()))
        self.rows = seen.take(z_order(cloud.points.take(seen, 0), spacing))  # of level 0 in `cloud`
        self._views = views.take(self.rows)
        self.levels = [cloud[self.rows]]
        self._trees: dict[int, KDTree] = {}
        self._thin(0)

    def tree(self, level: int) -> KDTree:
        """Of a level's points. It is built when first asked for."""
        if level not in self._trees:
            self._trees[level] = quick_tree(self.levels[level].points)
        return self._trees[level]

    def nearest(self, points: np.ndarray, count: int, level: int = 0) -> np.ndarray:
        """The rows (Q, count) of the samples closest to points (Q, 3), repeated if too few."""
        return self.tree(level).query(points, np.arange(count) % len(self.levels[level]) + 1)[1]

    def around(self, centre: np.ndarray, radius: float, level: int = 0) -> Cloud:
        """The samples within `radius` of a centre (3,)."""
        return self.levels[level][np.array(self.tree(level).query_ball_point(centre, radius), int)]

    def rethinned(self, turn: int) -> "Pyramid":
        """The same surface with other points in its coarser levels, for each `turn`."""
        other = copy(self)
        other._trees = {0: self.tree(0)}
        other._thin(turn)
        return other

    def _thin(self, turn: int) -> None:
        self.levels, views = self.levels[:1], self._views
        for level in range(1, _LEVELS):
            first = (turn + turn // THINNING * (level - 1)) % min(THINNING, len(views))
            rows = np.arange(first, len(views), THINNING)
            if level == _FINE_LEVELS:
                rows = rows[views[rows] >= min(_OPEN_VIEWS, views[rows].max())]
            views = views.take(rows)
            self.levels.append(self.levels[-1][rows])

    def flat_areas(self, points: np.ndarray, radius: float, spacing: float) -> np.ndarray:
        """The area (Q,) within `radius` of the largest plane that each point (Q, 3) touches."""
        areas = np.zeros(len(points))
        for row, touched in enumerate(self.nearest(points, _TOUCHED)):
            near, planes = self.around(points[row], radius, level=1), self.levels[0][touched]
            heights = near.points @ planes.normals.T - (planes.points * planes.normals).sum(1)
            flat = near.normals @ planes.normals.T > _PARALLEL
            flat &= np.abs(heights) < _IN_PLANE * spacing
            areas[row] = flat.sum(0).max() * THINNING * spacing**2
        return areas
