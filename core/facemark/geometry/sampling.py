"""Even samples of a surface, whatever its triangles are like."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from facemark.geometry.centred import CentredSurface
from facemark.threads import blocks, in_parallel

_NORMAL_NEIGHBOURS = 12
_STEPS = 2**31  # half of what a uint32 holds, which leaves room for rounding
_BLOCK = 16_384  # triangles or samples at once


@dataclass(frozen=True, eq=False)
class Cloud:
    points: np.ndarray  # (N, 3) float32
    normals: np.ndarray  # (N, 3) float32, of unit length

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray | slice | list[int] | tuple[slice, int]) -> "Cloud":
        if isinstance(rows, np.ndarray):  # several times as fast as indexing
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows
            return Cloud(self.points.take(rows, 0), self.normals.take(rows, 0))
        return Cloud(self.points[rows], self.normals[rows])

    def moved(self, motion: Similarity) -> "Cloud":
        return Cloud(
            motion(self.points).astype(np.float32), motion.turn(self.normals).astype(np.float32)
        )


class Sampler:
    """Measures a surface once, then samples it at any spacing.

    Samples are relative to `origin`, so that float32 serves scans that sit metres away.
    """

    def __init__(self, surface: Surface) -> None:
        self.centred = CentredSurface(surface)
        self.origin, self.triangles = self.centred.origin, surface.triangles
        self.is_mesh = len(self.triangles) > 0
        areas = self._triangle_areas() if self.is_mesh else self._shares().astype(np.float32)
        self.area = float(areas.sum(dtype=float))
        self._running_area = _running_steps(areas, self.area)

    @cached_property
    def vertices(self) -> np.ndarray:
        """(V, 3) float32, relative to `origin`."""
        return self.centred.columns.T.copy()

    def count(self, spacing: float) -> int:
        return max(1, round(self.area / spacing**2))

    def elements(self, spacing: float, rows: np.ndarray | None = None) -> np.ndarray:
        """The triangle, or a point cloud's vertex, that the `rows` of `sample` lie on, or all."""
        count = self.count(spacing)
        rows = np.arange(count) if rows is None else rows
        # Golden-ratio steps keep the samples even without locking onto rows of triangles.
        running = self._running_area
        marks = (rows + 0.1 + 0.8 * fraction(rows * 0.6180339887)) * (running[-1] / count)
        marks = np.ceil(marks).astype(running.dtype)
        first, last = running.searchsorted(np.array([marks.min(), marks.max()]))
        return first + running[first:last].searchsorted(marks)

    def sample(self, spacing: float) -> Cloud:
        """One point for each `spacing` squared of area. A mesh's normals point outward."""
        rng, count = np.random.default_rng(0), self.count(spacing)
        if not self.is_mesh:
            return self._sample_points(self.elements(spacing), rng)
        shares = rng.random((2, count), np.float32)
        points, normals = np.empty((2, count, 3), np.float32)

        def fill(rows: slice) -> np.ndarray:
            elements = self.elements(spacing, np.arange(rows.start, rows.stop))
            corners = self.centred.corners(elements)
            places, facings = within_triangles(corners, *shares[:, rows]), area_vectors(corners)
            facings /= np.maximum(lengths(facings), 1e-30)
            np.stack([*places], 1, out=points[rows])  # several times as fast as transposing
            np.stack([*facings], 1, out=normals[rows])
            return np.array([places.sum(1), facings.sum(1), np.vecdot(places, facings)], float)

        place, facing, products = np.sum(in_parallel(fill, blocks(count, _BLOCK)), 0)
        # By the divergence theorem this sum is the enclosed volume: negative if wound inward.
        is_inward = products.sum() < place @ facing / count
        return Cloud(points, -normals if is_inward else normals)

    def _triangle_areas(self) -> np.ndarray:
        areas = np.empty(len(self.triangles), np.float32)

        def fill(rows: slice) -> None:
            areas[rows] = lengths(area_vectors(self.centred.corners(rows))) / 2

        in_parallel(fill, blocks(len(areas), 2 * _BLOCK))
        return areas

    def _shares(self) -> np.ndarray:
        """The area that each vertex of a point cloud stands for, judged by its neighbours."""
        self._tree = KDTree(self.vertices, balanced_tree=False)
        order = self._tree.indices
        stride = 1 + len(order) // 50_000
        neighbours = min(_NORMAL_NEIGHBOURS, len(order))
        radii = self._tree.query(self.vertices[order[::stride]], [neighbours])[0][:, 0]
        radii = np.minimum(radii, 3 * np.median(radii))  # a stray point stands for no large area
        return np.repeat(np.pi * radii**2 / neighbours, stride)[: len(order)]

    def _sample_points(self, elements: np.ndarray, rng: np.random.Generator) -> Cloud:
        """Spread samples over small tangent discs. The normals' signs are arbitrary."""
        chosen, repeats = np.unique(self._tree.indices[elements], return_inverse=True)
        count = min(_NORMAL_NEIGHBOURS, len(self.vertices))
        radii, near = self._tree.query(self.vertices[chosen], np.arange(1, count + 1))
        around = self.vertices[near] - self.vertices[near].mean(1, keepdims=True)
        normals = np.linalg.eigh(around.mT @ around)[1][repeats, :, 0].astype(np.float32)
        steps = rng.standard_normal(normals.shape) * 0.25 * radii[repeats, -1:]
        steps -= normals * (steps * normals).sum(1, keepdims=True)
        return Cloud((self.vertices[chosen[repeats]] + steps).astype(np.float32), normals)


def _running_steps(areas: np.ndarray, total: float) -> np.ndarray:
    """Overwrite areas (N,) float32 with their running sum, in whole `_STEPS` of their total.

    Whole numbers add up several times as fast as float64 does, in half the memory.
    """
    running, before = areas.view(np.uint32), np.uint32(0)
    for rows in blocks(len(areas), 4 * _BLOCK):
        steps = np.rint(areas[rows] / max(total, 1e-30) * _STEPS).astype(np.uint32)
        steps[0] += before
        before = steps.cumsum(dtype=np.uint32, out=running[rows])[-1]
    return running


def unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-30)[..., None]


def fraction(values: np.ndarray) -> np.ndarray:
    """`values % 1`, ten times as fast."""
    return values - np.floor(values)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """(..., N) of vectors (..., 3, N)."""
    return np.sqrt((vectors * vectors).sum(-2))


def area_vectors(corners: np.ndarray) -> np.ndarray:
    """The normals (3, T) of triangles (corner, axis, T), as long as twice their areas."""
    (x, y, z), (u, v, w) = corners[1:] - corners[0]
    return np.array([y * w - z * v, z * u - x * w, x * v - y * u])


def within_triangles(corners: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Points (3, T) that are even over triangles (corner, axis, T) if u and v are from 0 to 1."""
    a, b, c = corners
    return a + np.sqrt(u) * ((1 - v) * (b - a) + v * (c - a))
