"""The outer surface at five densities, so that a patch is sharp in its middle and wide as well."""

from copy import copy

import numpy as np
from scipy.spatial import KDTree

from facemark.geometry.outer import exposure
from facemark.geometry.sampling import Cloud

THINNING = 6  # each level has this many times fewer points than the one before
_LEVELS = 5
_FINE_LEVELS = 2  # these keep what can only be glimpsed, such as the depth of an ear canal
_OPEN_VIEWS = 3


class Pyramid:
    def __init__(self, cloud: Cloud, spacing: float) -> None:
        """Keep the part of `cloud` that is in view; `spacing` is that of its samples."""
        views = exposure(cloud, spacing)
        self.rows = np.flatnonzero(views >= min(1, views.max()))  # of `cloud`, for the finest level
        self._views = views[self.rows]
        self.levels = [cloud[self.rows]]
        self.trees = [_tree(self.levels[0])]
        self._thin(0)

    def rethinned(self, turn: int) -> "Pyramid":
        """The same surface with other points in its coarser levels, for each `turn`."""
        other = copy(self)
        other._thin(turn)
        return other

    def _thin(self, turn: int) -> None:
        self.levels, self.trees = self.levels[:1], self.trees[:1]
        views = self._views
        for level in range(1, _LEVELS):
            # The tree's own order runs through space, so a stride through it is an even sample.
            first = (turn + turn // THINNING * (level - 1)) % min(THINNING, len(views))
            rows = self.trees[-1].indices[first::THINNING]
            if level == _FINE_LEVELS:
                rows = rows[views[rows] >= min(_OPEN_VIEWS, views[rows].max())]
            views = views[rows]
            self.levels.append(self.levels[-1][rows])
            self.trees.append(_tree(self.levels[-1]))

    def flat_areas(self, points: np.ndarray, radius: float, spacing: float) -> np.ndarray:
        """The area (Q,) within `radius` of the largest plane that each point (Q, 3) touches."""
        level, areas = self.levels[1], np.zeros(len(points))
        touched = self.trees[0].query(points, np.arange(8) % len(self.rows) + 1)[1]
        for row, near in enumerate(self.trees[1].query_ball_point(points, radius)):
            around, planes = level[np.array(near, int)], self.levels[0][touched[row]]
            heights = around.points @ planes.normals.T - (planes.points * planes.normals).sum(1)
            flat = (around.normals @ planes.normals.T > 0.9999) & (np.abs(heights) < spacing / 10)
            areas[row] = flat.sum(0).max() * THINNING * spacing**2
        return areas


def _tree(cloud: Cloud) -> KDTree:
    return KDTree(cloud.points, balanced_tree=False, compact_nodes=False)
