"""A surface made ready to draw and to pick on. It is built in a thread, in plain NumPy."""

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from facemark.anatomy.surface import Surface
from facemark.geometry.rays import RayCaster
from facemark.geometry.sampling import unit

_COARSE_ABOVE = 200_000  # triangles
_COARSE_CELLS = 90  # along the diagonal of the surface's box
_DAYLIGHT_CELLS, _REACH_CELLS = 110, 4


class Mesh:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.rays = RayCaster(surface)
        self.normals = _vertex_normals(surface)
        self.outline = surface.vertices[:: 1 + len(surface.vertices) // 20_000].astype(float)
        low, high = self.outline.min(axis=0), self.outline.max(axis=0)
        self.centre = (low + high) / 2
        self.size = float(np.linalg.norm(high - low))  # about 300 mm for a skull
        self.daylight = self._daylight()
        # Drawn in place of a large surface while the camera moves; never picked on.
        self.coarse: Surface | None = None
        self.coarse_rows = np.empty(0, int)  # which vertices it keeps
        if len(surface.triangles) > _COARSE_ABOVE:
            self.coarse, self.coarse_rows = _clustered(surface, self.size / _COARSE_CELLS)

    def _daylight(self) -> np.ndarray:
        """(V,) from 1 on an open surface to 0 deep in a hollow, such as an orbit.

        A vertex is dark if much surface lies a little way out from it on both of its sides.
        """
        cell, vertices = self.size / _DAYLIGHT_CELLS, self.surface.vertices
        places = (vertices - vertices.min(axis=0)) / cell + _REACH_CELLS + 1
        filled = np.zeros(places.max(axis=0).astype(int) + _REACH_CELLS + 3, np.float32)
        filled[tuple(np.rint(places).astype(np.int32).T)] = 1
        crowding = gaussian_filter(filled, _REACH_CELLS * 0.6, mode="constant")
        outside, inside = (
            map_coordinates(crowding, (places + side * _REACH_CELLS * self.normals).T, order=1)
            for side in (1, -1)
        )
        return np.interp(np.minimum(outside, inside), (0.04, 0.3), (1, 0))

    def rows_near(self, point: np.ndarray, radius: float) -> np.ndarray:
        vertices = self.surface.vertices
        slab = np.flatnonzero(np.abs(vertices[:, 0] - float(point[0])) < radius)
        return slab[np.linalg.norm(vertices[slab] - point, axis=1) < radius]


def _vertex_normals(surface: Surface) -> np.ndarray:
    vertices, triangles = surface.vertices, surface.triangles
    first, second, third = (vertices.take(corner, axis=0) for corner in triangles.T)
    faces = np.cross(second - first, third - first)
    normals = np.zeros((len(vertices), 3), np.float32)
    for corner in triangles.T:
        for axis in range(3):
            normals[:, axis] += np.bincount(corner, faces[:, axis], len(vertices))
    return unit(normals)


def _clustered(surface: Surface, cell: float) -> tuple[Surface, np.ndarray]:
    """One vertex for each cell of a grid, at the mean of those that it stands for."""
    vertices = surface.vertices
    cells = ((vertices - vertices.min(axis=0)) / cell).astype(np.int64)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    _, rows, cluster, counts = np.unique(keys, True, True, True)
    means = np.column_stack([np.bincount(cluster, axis) / counts for axis in vertices.T])
    triangles = cluster[surface.triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    distinct = np.ravel_multi_index(tuple(np.sort(triangles).T), (len(rows),) * 3)
    return Surface(means, triangles[np.unique(distinct, return_index=True)[1]]), rows
