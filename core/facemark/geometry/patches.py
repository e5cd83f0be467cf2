"""Samples of small parts of a large surface, and the sheets of bone among them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from facemark.geometry.alignment import Similarity
from facemark.geometry.sampling import Cloud, area_vectors, fraction, lengths, within_triangles
from facemark.geometry.triangle_grid import Region, TriangleGrid

Patches = Callable[[np.ndarray, float], Cloud]  # the samples within a radius of a centre (3,)

_NORMAL_NEIGHBOURS = 12
_MOST_SAMPLES = 400_000  # of one patch, whatever the scale claims


class Slab(NamedTuple):
    """The space between two heights above a patch's centre."""

    up: np.ndarray  # (3,) of unit length
    low: float
    high: float


class SurfacePatches:
    """`Patches` of a full surface.

    `motion` takes the surface into the millimetres of centres and samples. A mesh's normals point
    out of the bone, and a point cloud's away from the origin.
    """

    def __init__(self, grid: TriangleGrid, motion: Similarity, spacing_mm: float) -> None:
        self._grid, self._motion = grid, motion
        self._spacing = spacing_mm / float(motion.scale)

    def __call__(self, centre: np.ndarray, radius: float, slab: Slab | None = None) -> Cloud:
        """The samples in a ball, or in a slab of it."""
        back, surface = self._motion.inverse(), self._grid.surface
        middle, scale = back(centre[None])[0], float(back.scale)

        def distances(offsets: np.ndarray) -> np.ndarray:
            beyond = lengths(offsets) - radius * scale
            if slab is None:
                return beyond
            heights = back.turn(slab.up).astype(np.float32) @ offsets
            low, high = float(slab.low * scale), float(slab.high * scale)
            return np.maximum(beyond, np.maximum(low - heights, heights - high))

        if len(surface.triangles):
            grid = self._grid
            rows = grid.starting_in(middle, lambda offsets: distances(offsets) - grid.reach)[0]
            offsets, normals = self._on_triangles(grid.corners(middle, rows), distances)
        else:
            rows = _within(surface.vertices.T, middle, radius * scale)
            points, normals = self._among(surface.vertices[rows])
            offsets, normals = (points - middle).T, normals.T
        kept, turn = np.flatnonzero(distances(offsets) < 0), self._motion.rotation
        points = (turn / scale).astype(np.float32) @ offsets.take(kept, 1)
        points += centre.astype(np.float32)[:, None]
        normals = turn.astype(np.float32) @ normals.take(kept, 1)
        return Cloud(*(np.stack(each, 1, dtype=np.float32) for each in (points, normals)))

    def _on_triangles(self, corners: np.ndarray, region: Region) -> tuple[np.ndarray, np.ndarray]:
        """Samples and normals (3, N) of those triangles (corner, axis, T) that touch a region."""
        normals, sizes = area_vectors(corners), lengths(corners[1:] - corners[0]).max(0)
        doubled = lengths(normals)
        areas = doubled * (region(corners[0]) < sizes) / 2
        share = max(self._spacing**2, float(areas.sum()) / _MOST_SAMPLES)
        counts = np.diff((np.cumsum(areas, dtype=float) / share).astype(int), prepend=0)
        sampled = np.flatnonzero(counts)
        rows = np.repeat(sampled, counts.take(sampled))
        # Steps of the plastic ratio spread samples evenly over a large triangle.
        shares = fraction(np.outer([0.7548776662, 0.5698402910], np.arange(len(rows))))
        points = within_triangles(
            corners.swapaxes(0, 1).take(rows, 2).swapaxes(0, 1), *shares.astype(np.float32)
        )
        return points, normals.take(rows, 1) * (self._grid.winding / doubled.take(rows))

    def _among(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(points) < _NORMAL_NEIGHBOURS:
            return points[:0], points[:0]
        cells = np.floor((points - points[0]) / self._spacing).astype(np.int64) @ [1, 2**20, 2**40]
        points = points[np.unique(cells, return_index=True)[1]]
        ranks = np.arange(_NORMAL_NEIGHBOURS) % len(points) + 1
        around = points[KDTree(points).query(points, ranks)[1]]
        around = around - around.mean(1, keepdims=True)
        normals = np.linalg.eigh(around.mT @ around)[1][:, :, 0]
        outward = points - self._motion.inverse().shift
        return points, normals * np.copysign(1, (normals * outward).sum(1, keepdims=True))


def sheet_at(points: np.ndarray, start: np.ndarray, cell: float, fewest: int = 1) -> np.ndarray:
    """A mask (N,) of the points (N, 3) that touching cells join to the one nearest `start`.

    Specks of fewer than `fewest` points are passed over.
    """
    if len(points) == 0:
        return np.zeros(0, bool)
    columns = points.T.copy()
    steps = ((columns - columns.min(1, keepdims=True)) / cell).astype(np.intp)
    filled = np.zeros(steps.max(1) + 1, bool)
    cells = (steps[0] * filled.shape[1] + steps[1]) * filled.shape[2] + steps[2]
    filled.put(cells, True)
    sheets = ndimage.label(filled, np.ones((3, 3, 3)))[0].take(cells)
    is_wide = np.bincount(sheets)[sheets] >= fewest
    gaps = np.where(is_wide, lengths(columns - start[:, None]), np.inf)
    return is_wide & (sheets == sheets[gaps.argmin()])


def _within(columns: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    """The rows of the points (3, N) that lie in the cube around a ball."""
    x, y, z = centre.tolist()
    rows = np.flatnonzero(np.abs(columns[0] - x) < radius)
    rows = rows[np.abs(columns[1].take(rows) - y) < radius]
    return rows[np.abs(columns[2].take(rows) - z) < radius]
