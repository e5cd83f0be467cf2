"""Samples of small parts of a large surface, and the sheets of bone among them."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from facemark.geometry.sampling import Cloud, unit

Patches = Callable[[np.ndarray, float], Cloud]  # the samples within a radius of a centre (3,)

_SURVEYED = 8000  # triangles, enough to tell a mesh's winding and how fine it is
_NORMAL_NEIGHBOURS = 12
_MOST_SAMPLES = 400_000  # of one patch, whatever the scale claims


class SurfacePatches:
    """`Patches` of a full surface. Nothing is built first, so one use of it is quick.

    `motion` takes the surface into the millimetres of centres and samples. A mesh's normals point
    out of the bone, and a point cloud's away from the origin.
    """

    def __init__(self, surface: Surface, motion: Similarity, spacing_mm: float) -> None:
        self._vertices, self._motion = surface.vertices, motion
        self._spacing = spacing_mm / float(motion.scale)
        self._triangles, self._margin, self._winding = surface.triangles, 0.0, 1.0
        self._weight = 1  # how many triangles each one stands for
        if len(surface.triangles):
            self._survey()

    def _survey(self) -> None:
        rng, count = np.random.default_rng(0), len(self._triangles)
        some = self._triangles[rng.integers(count, size=_SURVEYED)]
        a, b, c = self._vertices[some.T].astype(float)
        normals = np.cross(b - a, c - a)
        self._winding = np.copysign(1, ((a - a.mean(0)) * normals).sum())  # the volume's sign
        self._margin = float(np.linalg.norm([b - a, c - a], axis=2).max())
        # Where nearly all the area is in triangles smaller than a sample's share, a few will do.
        areas = np.linalg.norm(normals, axis=1) / 2 + 1e-30
        area = np.quantile(areas, 0.95, weights=areas, method="inverted_cdf")
        stride = int(self._spacing**2 / area)
        self._weight = stride = int(np.clip(stride, 1, 1 + count // _SURVEYED))
        if stride > 1:
            firsts = np.arange(0, count - stride, stride)
            rows = firsts + rng.integers(stride, size=len(firsts), dtype=np.int32)
            self._triangles = self._triangles.take(rows, 0)
        self._anchors = np.ascontiguousarray(self._vertices.take(self._triangles[:, 0], 0).T)

    def narrow(self, centre: np.ndarray, radius: float) -> None:
        """Forget all of a mesh but a cube, so that many patches within it are quick."""
        middle, reach = self._motion.inverse()(centre[None])[0], radius / float(self._motion.scale)
        rows = _within(self._anchors, middle, reach + self._margin)
        self._anchors, self._triangles = self._anchors[:, rows], self._triangles.take(rows, 0)

    def __call__(self, centre: np.ndarray, radius: float) -> Cloud:
        middle, reach = self._motion.inverse()(centre[None])[0], radius / float(self._motion.scale)
        if len(self._triangles):
            rows = _within(self._anchors, middle, reach + self._margin)
            points, normals = self._on_triangles(self._triangles.take(rows, 0))
        else:
            points, normals = self._among(self._vertices[_within(self._vertices.T, middle, reach)])
        cloud = Cloud(points, normals).moved(self._motion)
        return cloud[((cloud.points - centre) ** 2).sum(1) < radius**2]

    def _on_triangles(self, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        a, b, c = (self._vertices.take(corner, 0) for corner in triangles.T)
        normals = np.cross(b - a, c - a)
        areas = np.sqrt(np.einsum("ij,ij->i", normals, normals)) * (self._weight / 2)
        share = max(self._spacing**2, areas.sum() / _MOST_SAMPLES)
        counts = np.diff((np.cumsum(areas, dtype=float) / share).astype(int), prepend=0)
        rows = np.repeat(np.arange(len(triangles)), counts)
        # Steps of the plastic ratio spread samples evenly over a large triangle.
        u, v = (np.outer([0.7548776662, 0.5698402910], np.arange(len(rows))) % 1)[..., None]
        a, b, c = (corner.take(rows, 0) for corner in (a, b, c))
        points = a + np.sqrt(u) * ((1 - v) * (b - a) + v * (c - a))
        return points, self._winding * unit(normals.take(rows, 0))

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


def sheet_at(points: np.ndarray, start: np.ndarray, cell: float) -> np.ndarray:
    """A mask (N,) of the points (N, 3) that touching cells join to the one nearest `start`."""
    if len(points) == 0:
        return np.zeros(0, bool)
    cells = tuple(((points - points.min(0)) / cell).astype(np.intp).T)
    filled = np.zeros([along.max() + 1 for along in cells], bool)
    filled[cells] = True
    sheets = ndimage.label(filled, np.ones((3, 3, 3)))[0][cells]
    return sheets == sheets[((points - start) ** 2).sum(1).argmin()]


def _within(columns: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    """The rows of the points (3, N) that lie in the cube around a ball."""
    x, y, z = centre.tolist()
    rows = np.flatnonzero(np.abs(columns[0] - x) < radius)
    rows = rows[np.abs(columns[1].take(rows) - y) < radius]
    return rows[np.abs(columns[2].take(rows) - z) < radius]
