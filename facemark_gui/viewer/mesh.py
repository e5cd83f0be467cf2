"""A surface made ready to draw and to pick on. It is built in a thread, in plain NumPy."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from facemark.anatomy.surface import Surface
from facemark.geometry.rays import RayCaster
from facemark.geometry.sampling import unit

_COARSE_ABOVE = 200_000  # triangles
_COARSE_CELLS = 70  # along the diagonal of the surface's box
_DAYLIGHT_CELLS, _REACH_CELLS = 110, 4


@dataclass(frozen=True, eq=False)
class Coarse:
    """Drawn in place of a large surface while the camera moves. It is never picked on."""

    surface: Surface
    normals: np.ndarray
    rows: np.ndarray  # for each of its vertices, one of the full surface's that it stands for


class Mesh:
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.rays = RayCaster(surface)
        self.normals = _vertex_normals(surface)
        some = surface.vertices[:: 1 + len(surface.vertices) // 20_000].astype(float)
        distances = np.linalg.norm(some - np.median(some, axis=0), axis=1)
        # A sample that shows the specimen's extent, without a stray speck far from it.
        self.outline = some[distances <= 1.3 * np.quantile(distances, 0.99)]
        low, high = self.outline.min(axis=0), self.outline.max(axis=0)
        self.centre = (low + high) / 2
        self.size = float(np.linalg.norm(high - low))  # about 300 mm for a skull
        self.daylight = self._daylight()
        self.coarse = self._clustered() if len(surface.triangles) > _COARSE_ABOVE else None

    def _in_grid(self, cells: int) -> np.ndarray:
        """The vertices in a grid with `cells` along the specimen's size; far specks at its edge."""
        margin = 0.1 * self.size
        low, high = self.outline.min(axis=0) - margin, self.outline.max(axis=0) + margin
        return ((self.surface.vertices.clip(low, high) - low) * (cells / self.size)).astype("f4")

    def _clustered(self) -> Coarse:
        """One vertex for each cell of a grid and side of a wall, at the mean of those in it."""
        vertices = self.surface.vertices
        cells = self._in_grid(_COARSE_CELLS).astype(np.int64)
        outer = np.vecdot(vertices - self.centre.astype(vertices.dtype), self.normals) > 0
        keys = 2 * np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1) + outer
        _, rows, cluster, counts = np.unique(keys, True, True, True)
        means, normals = (
            np.column_stack([np.bincount(cluster, axis) / counts for axis in values.T])
            for values in (vertices, self.normals)
        )
        triangles = cluster[self.surface.triangles]
        triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
        distinct = np.ravel_multi_index(tuple(np.sort(triangles).T), (len(rows),) * 3)
        triangles = triangles[np.unique(distinct, return_index=True)[1]]
        return Coarse(Surface(means, triangles), unit(normals).astype(np.float32), rows)

    def _daylight(self) -> np.ndarray:
        """(V,) from 1 on an open surface to 0 deep in a hollow, such as an orbit.

        A vertex is dark if much surface lies a little way out from it on both of its sides.
        """
        places = self._in_grid(_DAYLIGHT_CELLS) + _REACH_CELLS + 1
        filled = np.zeros(places.max(axis=0).astype(int) + _REACH_CELLS + 3, np.float32)
        filled[tuple(np.rint(places).astype(np.int32).T)] = 1
        crowding = gaussian_filter(filled, _REACH_CELLS * 0.6, mode="constant")
        outside, inside = (
            map_coordinates(crowding, (places + side * _REACH_CELLS * self.normals).T, order=1)
            for side in (1, -1)
        )
        return np.interp(np.minimum(outside, inside), (0.04, 0.3), (1, 0))


def _vertex_normals(surface: Surface) -> np.ndarray:
    vertices, triangles = surface.vertices, surface.triangles
    first, second, third = (vertices.take(corner, axis=0) for corner in triangles.T)
    faces = np.cross(second - first, third - first)
    normals = np.zeros((len(vertices), 3), np.float32)
    for corner in triangles.T:
        for axis in range(3):
            normals[:, axis] += np.bincount(corner, faces[:, axis], len(vertices))
    return unit(normals)
