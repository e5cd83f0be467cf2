"""A small piece of a surface as a graph of samples, whatever its triangles are like."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.geometry.projection import project_onto_cloud, project_onto_mesh
from facemark.geometry.sampling import Cloud, Sampler, unit

_NEIGHBOURS = 14
_OPPOSED = -0.3  # the cosine between normals below which two samples are on two sides of a wall
_MOST_SAMPLES = 200_000


class Region:
    """The surface within a ball. Its points are relative to the ball's centre."""

    def __init__(self, surface: Surface, centre: np.ndarray, radius: float, spacing: float) -> None:
        self._piece = _within_box(surface, centre, radius)
        if not len(self._piece.vertices):
            raise FacemarkError("There is no surface between those points.")
        sampler = Sampler(self._piece)
        self.spacing = max(spacing, np.sqrt(sampler.area / _MOST_SAMPLES))
        cloud, elements = sampler.sample(self.spacing), sampler.elements(self.spacing)
        points = cloud.points + sampler.origin
        if sampler.is_mesh:  # a piece alone does not show which side is out
            normals = _normals(self._piece, elements) * _winding(surface)
        else:
            outward = points + centre - _sparse(surface.vertices).mean(0)
            normals = cloud.normals * np.sign(np.vecdot(cloud.normals, outward))[:, None]
        if (inside := np.linalg.norm(points, axis=1) < radius).sum() <= _NEIGHBOURS:
            raise FacemarkError("There is no surface between those points.")
        self.cloud, self._elements = Cloud(points, normals)[inside], elements[inside]
        self._tree = KDTree(self.cloud.points, balanced_tree=False)

    @cached_property
    def steps(self) -> sparse.coo_array:
        """The distances (N, N) between neighbours on the same side of a wall."""
        normals, count = self.cloud.normals, len(self.cloud)
        lengths, ends = self._tree.query(self.cloud.points, np.arange(_NEIGHBOURS) + 2)
        kept = np.vecdot(normals[ends], normals[:, None]) > _OPPOSED
        starts = np.nonzero(kept)[0]
        return sparse.coo_array((lengths[kept], (starts, ends[kept])), (count, count))

    def smoothed(self, values: np.ndarray, rounds: int) -> np.ndarray:
        """Values (N, ...) averaged over each sample and its neighbours."""
        near = (self.steps > 0) + sparse.eye_array(len(self.cloud))
        mean = sparse.diags_array(1 / near.sum(1)) @ near
        for _ in range(rounds):
            values = mean @ values
        return values

    def convexity(self) -> np.ndarray:
        """(N,) mean curvature: above zero on a ridge, and below in a groove."""
        normals, points = unit(self.smoothed(self.cloud.normals, 1)), self.cloud.points
        starts, ends = self.steps.coords
        turns = np.vecdot(normals[ends] - normals[starts], points[ends] - points[starts])
        sums = [np.bincount(starts, each, len(points)) for each in (turns, self.steps.data**2)]
        return self.smoothed(sums[0] / np.maximum(sums[1], 1e-30), 1)

    def under(self, points: np.ndarray) -> np.ndarray:
        """The samples' rows (Q,) for points (Q, 3) on the surface, each on the point's own wall."""
        gaps, rows = self._tree.query(points, _NEIGHBOURS)
        near = self.cloud[rows]
        heights = np.abs(np.vecdot(near.normals, points[:, None] - near.points))
        return rows[np.arange(len(rows)), (gaps + 4 * heights).argmin(1)]

    def nearest(self, places: Cloud) -> np.ndarray:
        """The rows (Q, K) of close samples, with those that face the places' way first."""
        rows = self._tree.query(places.points, _NEIGHBOURS)[1]
        opposed = np.vecdot(self.cloud.normals[rows], places.normals[:, None]) < 0
        return np.take_along_axis(rows, np.argsort(opposed, axis=1, kind="stable"), 1)

    def projected(self, places: Cloud) -> np.ndarray:
        """The closest points (Q, 3) of the surface itself, on the wall that faces their way."""
        near, piece = self.nearest(places)[:, :4], self._piece
        if not len(piece.triangles):
            return project_onto_cloud(places.points, self.cloud[near[:, 0]])
        seeds, reach = self._elements[near], 2 * self.spacing
        return project_onto_mesh(places.points, piece.vertices, piece.triangles, seeds, reach)


def _within_box(surface: Surface, centre: np.ndarray, radius: float) -> Surface:
    """A triangle is left out only if all its corners lie beyond the same face of the box."""
    beyond = np.zeros(len(surface.vertices), np.uint8)
    for axis, (values, middle) in enumerate(zip(surface.vertices.T, centre, strict=True)):
        beyond |= (values < middle - radius).view(np.uint8) << axis
        beyond |= (values > middle + radius).view(np.uint8) << axis + 3
    if not len(surface.triangles):
        return Surface(surface.vertices[beyond == 0] - centre, surface.triangles)
    a, b, c = beyond.take(surface.triangles).T
    piece = Surface(surface.vertices, surface.triangles).part(a & b & c == 0)
    return Surface(piece.vertices - centre, piece.triangles)


def _normals(surface: Surface, triangles: np.ndarray) -> np.ndarray:
    a, b, c = surface.vertices[surface.triangles[triangles].T]
    return unit(np.cross(b - a, c - a))


def _winding(surface: Surface) -> int:
    """1 if the triangles face outward, by the sign of the volume that some of them enclose."""
    corners = surface.vertices[_sparse(surface.triangles)].astype(float)
    return -1 if np.linalg.det(corners - corners.mean((0, 1))).sum() < 0 else 1


def _sparse(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // 30_000]
