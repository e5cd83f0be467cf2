"""Even samples of a surface, whatever its triangles are like."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity

_NORMAL_NEIGHBOURS = 12
_FARTHEST_FEW = 128  # the quickest for a few thousand points


@dataclass(frozen=True, eq=False)
class Cloud:
    points: np.ndarray  # (N, 3) float32
    normals: np.ndarray  # (N, 3) float32, of unit length

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray | slice | list[int] | tuple[slice, int]) -> "Cloud":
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
        self.origin = surface.vertices[:: max(1, len(surface.vertices) // 1000)].mean(0, float)
        self.vertices = (surface.vertices - self.origin).astype(np.float32)
        self.triangles = surface.triangles
        self.is_mesh = len(self.triangles) > 0
        areas = _triangle_areas(self.vertices, self.triangles) if self.is_mesh else self._shares()
        self._running_area = np.cumsum(areas, dtype=float)
        self.area = float(self._running_area[-1])

    def elements(self, spacing: float) -> np.ndarray:
        """The triangle, or a point cloud's vertex, that each sample of `sample` lies on."""
        count = max(1, round(self.area / spacing**2))
        # Golden-ratio steps keep the samples even without locking onto rows of triangles.
        marks = np.arange(count)
        marks = (marks + 0.1 + 0.8 * (marks * 0.6180339887 % 1)) * (self.area / count)
        return np.searchsorted(self._running_area, marks)

    def sample(self, spacing: float) -> Cloud:
        """One point for each `spacing` squared of area. A mesh's normals point outward."""
        elements = self.elements(spacing)
        rng = np.random.default_rng(0)
        if not self.is_mesh:
            return self._sample_points(elements, rng)
        a, b, c = (self.vertices.take(corner, 0) for corner in self.triangles[elements].T)
        u, v = rng.random((2, len(elements), 1), np.float32)
        points = a + np.sqrt(u) * ((1 - v) * (b - a) + v * (c - a))
        normals = unit(np.cross(b - a, c - a))
        # By the divergence theorem this sum is the enclosed volume: negative if wound inward.
        if ((points - points.mean(0, float)) * normals).sum() < 0:
            normals = -normals
        return Cloud(points, normals)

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


def unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-30)[..., None]


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices (count,) of a farthest point sample of points (N, 3); repeated if N is too few.

    It starts from a corner below all the points. Each round picks among the farthest few for as
    long as none of the others could be farther, and only then measures all the points again.
    """
    if len(points) <= count:
        return np.arange(count) % len(points)
    points = points - (points.min(0) - np.ptp(points, axis=0).max()).astype(float)
    gaps = np.einsum("ij,ij->i", points, points)
    # Lifted so that one product gives squared distances.
    left = np.column_stack([-2 * points, gaps, np.ones(len(points))])
    right = np.vstack([points.T, np.ones(len(points)), gaps])
    rows: list[int] = []
    while (done := len(rows)) < count:
        few = min(_FARTHEST_FEW, len(points) - 1)
        order = np.argpartition(gaps, -few - 1)
        best, rest = order[-few:], gaps[order[-few - 1]]
        near, between = gaps[best], left[best] @ right[:, best]
        while len(rows) < count and near[pick := near.argmax()] >= rest:
            rows.append(best[pick])
            np.minimum(near, between[pick], out=near)
        np.minimum(gaps, (left[rows[done:]] @ right).min(axis=0), out=gaps)
    return np.array(rows)


def _triangle_areas(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    areas = []
    for block in np.array_split(triangles, 1 + len(triangles) // 16_384):  # stays in the cache
        a, b, c = (vertices.take(corner, 0) for corner in block.T)
        (x, y, z), (u, v, w) = (b - a).T, (c - a).T
        areas.append(np.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2))
    return np.concatenate(areas) / 2
