"""Small operations on triangle meshes."""

import numpy as np
import pyvista
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from facemark.anatomy.surface import Surface


def joined(surfaces: list[Surface]) -> Surface:
    starts = np.cumsum([0] + [len(surface.vertices) for surface in surfaces])
    return Surface(
        np.concatenate([surface.vertices for surface in surfaces]),
        np.concatenate(
            [surface.triangles + start for surface, start in zip(surfaces, starts, strict=False)]
        ).astype(np.int32),
    )


def as_polydata(surface: Surface) -> pyvista.PolyData:
    return pyvista.PolyData.from_regular_faces(surface.vertices, surface.triangles)


def piece_numbers(surface: Surface, linking: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The connected piece (V,) of each vertex, when only the `linking` triangles count."""
    triangles = surface.triangles[linking]
    edges = (triangles.ravel(), np.roll(triangles, 1, axis=1).ravel())
    links = coo_array((np.ones(triangles.size), edges), (len(surface.vertices),) * 2)
    return connected_components(links)[1]


def largest_piece(surface: Surface) -> Surface:
    pieces = piece_numbers(surface)[surface.triangles[:, 0]]
    return surface.part(pieces == np.bincount(pieces).argmax())


def cell_keys(points: np.ndarray, size: float | np.ndarray) -> np.ndarray:
    """A number (N,) for the cube that each point (N, 3) lies in; `size` may be (N, 1)."""
    return np.floor(points / size).astype(np.int64) @ np.array([1 << 32, 1 << 16, 1])


def clustered(surface: Surface, keys: np.ndarray) -> Surface:
    """Merge the vertices that share a key (V,). Decimating by error is many times slower."""
    _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
    vertices = np.stack([np.bincount(groups, axis) / counts for axis in surface.vertices.T], 1)
    triangles = groups.astype(np.int32)[surface.triangles]
    has_area = (triangles != np.roll(triangles, 1, axis=1)).all(1)
    return Surface(vertices.astype(np.float32), triangles).part(has_area)
