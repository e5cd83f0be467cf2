"""A surface made ready to draw and to pick on. It is built in a thread, in plain NumPy."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.geometry.rays import RayCaster
from facemark.geometry.sampling import unit

PIECE = 2**15  # triangles that software OpenGL draws between two events
_COARSE_ABOVE = 2 * PIECE  # triangles, or points of a cloud
_COARSE_CELLS = 64  # along the diagonal of the surface's box
_DAYLIGHT_CELLS, _REACH_CELLS = 110, 4


@dataclass(frozen=True, eq=False)
class Coarse:
    """Drawn in place of a large surface until that is ready. It is never picked on."""

    surface: Surface
    normals: np.ndarray
    rows: np.ndarray  # for each of its vertices, one of the full surface's that it stands for


@dataclass(frozen=True, eq=False)
class Mesh:
    surface: Surface
    rays: RayCaster
    normals: np.ndarray  # (V, 3)
    outline: np.ndarray  # (N, 3) sample of the specimen, without a stray speck far from it
    centre: np.ndarray
    size: float  # the diagonal of the outline's box: about 300 mm for a skull
    daylight: np.ndarray  # (V,) from 1 on an open surface to 0 deep in a hollow, such as an orbit
    coarse: Coarse | None

    @classmethod
    def of(cls, surface: Surface) -> Self:
        some = surface.vertices[:: 1 + len(surface.vertices) // 20_000].astype(float)
        distances = np.linalg.norm(some - np.median(some, axis=0), axis=1)
        outline = some[distances <= 1.3 * np.quantile(distances, 0.99)]
        low, high = outline.min(axis=0), outline.max(axis=0)
        centre, size = (low + high) / 2, float(np.linalg.norm(high - low))
        low, high = low - 0.1 * size, high + 0.1 * size
        # (3, V) in shares of the size, with far specks at the edge.
        places = (np.ascontiguousarray(surface.vertices.T) - low[:, None]).astype(np.float32)
        places = places.clip(0, (high - low)[:, None].astype(np.float32)) / np.float32(size)
        rays, normals = RayCaster.of(surface), _vertex_normals(surface)
        daylight, coarse = _daylight(places, normals), None
        if len(rays.cells) > _COARSE_ABOVE:
            coarse = _clustered(surface, places, normals, centre)
        return cls(surface, rays, normals, outline, centre, size, daylight, coarse)


def _clustered(
    surface: Surface, places: np.ndarray, normals: np.ndarray, centre: np.ndarray
) -> Coarse:
    """One vertex for each cell of a grid and side of a wall, at the mean of those in it."""
    vertices = surface.vertices
    if not len(surface.triangles):
        rows = np.random.default_rng(0).choice(len(vertices), PIECE, replace=False)
        return Coarse(Surface(vertices[rows], surface.triangles), normals[rows], rows)
    cells = (places * _COARSE_CELLS).astype(np.int32)
    outer = np.vecdot(vertices - centre.astype(vertices.dtype), normals) > 0
    keys = 2 * np.ravel_multi_index(tuple(cells), cells.max(axis=1) + 1) + outer
    cluster = (np.cumsum(np.bincount(keys) > 0, dtype=np.int32) - 1).take(keys)
    counts = np.bincount(cluster)
    rows = np.empty(len(counts), np.int32)
    rows[cluster] = np.arange(len(cluster))
    means, normals = (
        np.column_stack([np.bincount(cluster, axis) / counts for axis in values.T])
        for values in (vertices, normals)
    )
    first, second, third = (triangles := cluster.take(surface.triangles)).T
    triangles = triangles[(first != second) & (second != third) & (third != first)]
    distinct = np.ravel_multi_index(tuple(np.sort(triangles).T), (len(rows),) * 3)
    triangles = triangles[np.unique(distinct, return_index=True)[1]]
    return Coarse(Surface(means, triangles), unit(normals).astype(np.float32), rows)


def _daylight(places: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A vertex is dark if much surface lies a little way out from it on both of its sides."""
    from scipy.ndimage import gaussian_filter, map_coordinates  # the window starts without

    places = places * _DAYLIGHT_CELLS + _REACH_CELLS + 1
    filled = np.zeros(places.max(axis=1).astype(int) + _REACH_CELLS + 3, np.float32)
    filled[tuple(np.rint(places).astype(np.int32))] = 1
    crowding = gaussian_filter(filled, _REACH_CELLS * 0.6, mode="constant")
    outside, inside = (
        map_coordinates(crowding, places + side * _REACH_CELLS * normals.T, order=1)
        for side in (1, -1)
    )
    return np.interp(np.minimum(outside, inside), (0.04, 0.3), (1, 0)).astype(np.float16)


def _vertex_normals(surface: Surface) -> np.ndarray:
    vertices, triangles = surface.vertices, surface.triangles
    normals = np.zeros((3, len(vertices)), np.float32)
    for start in range(0, len(triangles), PIECE):  # in pieces, which stay in the processor's cache
        corners = triangles[start : start + PIECE].T.astype(np.intp, order="C")
        first, second, third = vertices.take(corners, axis=0)
        faces = np.cross(second - first, third - first).T.astype(np.float32, order="C")
        for corner in corners:
            for sums, values in zip(normals, faces, strict=True):
                np.add.at(sums, corner, values)
    return unit(np.ascontiguousarray(normals.T))
