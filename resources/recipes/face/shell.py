"""The head as a scanner sees it: one skin, drawn across the eyes and the mouth."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from facemark.anatomy.surface import Surface
from recipes.face.heads import HeadModel
from recipes.face.meshes import adjacency, grid_triangles, rims

_LID_AND_LIP_ROWS = [37, 38, 40, 41, 43, 44, 46, 47, 61, 62, 63, 65, 66, 67]  # of the 68
_ACROSS = np.linspace(0, 1, 6)[1:-1, None, None]
# Rings that lead from the neck's rim over the shoulders: growth in x and z, and drop in mm.
_SHOULDERS = np.array([[1.25, 1.1, 10], [1.5, 1.2, 25], [1.7, 1.3, 55], [1.75, 1.35, 110]])


class Shell:
    def __init__(self, heads: HeadModel) -> None:
        self._heads = heads
        skin = heads.skin(heads.neutral)
        margins = heads.multi_pie[_LID_AND_LIP_ROWS]
        hidden = np.zeros(len(skin.vertices), bool)
        for rim in self._by_height(skin)[1:]:
            rings = dijkstra(adjacency(skin), indices=rim, min_only=True)
            hidden |= rings < rings[margins].min()
        self._triangles = skin.triangles[~hidden[skin.triangles].any(1)]
        self._neck, *openings = self._by_height(Surface(skin.vertices, self._triangles))
        self._openings = [np.roll(rim, -skin.vertices[rim, 0].argmin()) for rim in openings]

    @staticmethod
    def _by_height(skin: Surface) -> list[np.ndarray]:
        """The rims of the neck, the mouth and the two eyes."""
        return sorted(rims(skin), key=lambda rim: skin.vertices[rim, 1].mean())

    def of(self, vertices: np.ndarray, eyes: float, mouth: float, shoulders: bool) -> Surface:
        """`eyes` and `mouth` are how far each bulges forward, as a share of its opening."""
        points, triangles = self._heads.skin(vertices).vertices, [self._triangles]

        def added(grid: np.ndarray) -> np.ndarray:
            nonlocal points
            numbers = len(points) + np.arange(grid[..., 0].size).reshape(grid.shape[:2])
            points = np.concatenate([points, grid.reshape(-1, 3)])
            return numbers

        for rim, bulge in zip(self._openings, (mouth, eyes, eyes), strict=True):
            steps = np.arange(len(rim) // 2 + 1)
            near, far = rim[steps], rim[-steps]
            spans = points[far] - points[near]
            swell = 4 * _ACROSS * (1 - _ACROSS) * np.linalg.norm(spans, axis=1, keepdims=True)
            between = added(points[near] + _ACROSS * spans + swell * [0, 0, bulge])
            triangles.append(grid_triangles(np.vstack([near, between, far])))
        if shoulders:
            rim, centre = points[self._neck], points[self._neck].mean(0)
            rings = [
                (rim - centre) * [x, 1, z] + centre - [0, drop, 0] for x, z, drop in _SHOULDERS
            ]
            grid = np.vstack([self._neck, added(np.array(rings))])
            triangles.append(grid_triangles(np.hstack([grid, grid[:, :1]])))
        return Surface(points, np.concatenate(triangles))
