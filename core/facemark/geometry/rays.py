"""Where rays meet a surface, and how far points are from it, on a tree of boxes built once.

It is plain NumPy, so building it in a thread leaves a window responsive. Arrays here have x, y
and z along an early axis, since NumPy is slow to reduce a short last one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.geometry.neighbours import z_order
from facemark.geometry.projection import closest_to_origin
from facemark.geometry.sampling import unit
from facemark.threads import blocks

_FAN = 8  # children of a box
_TOP = 256  # the most boxes at the root
_CHUNK = 2**15  # triangles handled at once while building; a multiple of _FAN


@dataclass(frozen=True, eq=False)
class RayCaster:
    """Casts rays at a mesh, or at a point cloud taken as small balls that touch."""

    vertices: np.ndarray  # (V, 3)
    cells: np.ndarray  # the surface's own (T, 3) triangles, or (V, 1) points
    order: np.ndarray  # (T,) rows of those, with neighbours near each other
    levels: tuple[np.ndarray, ...]  # from the root down, each (2, 3, N): low and high corners
    ball_radius: float  # 0 for a mesh

    @classmethod
    def of(cls, surface: Surface) -> Self:
        vertices, is_cloud = np.ascontiguousarray(surface.vertices), not len(surface.triangles)
        cells = np.arange(len(vertices))[:, None] if is_cloud else surface.triangles
        low, high = np.array([(axis.min(), axis.max()) for axis in vertices.T], float).T
        order = z_order(vertices, used=cells[:, 0])
        size = float(np.linalg.norm(high - low))
        radius = 1.5 * size / len(cells) ** 0.5 if is_cloud else 0.0

        leaves = np.empty((2, 3, -(-len(cells) // _FAN)), np.result_type(vertices, np.float32))
        for some in blocks(leaves.shape[2], _CHUNK // _FAN):
            rows = order.take(np.arange(_FAN * some.start, _FAN * some.stop), mode="clip")
            corners = vertices.take(cells.take(rows, 0).reshape(len(rows) // _FAN, -1).T, 0)
            leaves[..., some] = corners.min(axis=0).T, corners.max(axis=0).T
        margin = radius + 1e-6 * max(size, *-low, *high)  # which float32 does not round away
        leaves += np.array([-margin, margin])[:, None, None]
        levels = [leaves]
        while levels[0].shape[2] > _TOP:
            levels.insert(0, _merge(*levels[0]))
        return cls(vertices, cells, order, tuple(levels), radius)

    @property
    def diagonal(self) -> float:
        low, high = self.levels[0]
        return float(np.linalg.norm(high.max(axis=1) - low.min(axis=1)))

    def boxes(self, count: int) -> np.ndarray:
        """The low and high corners (2, N, 3) of each run of `count` cells, a multiple of 8."""
        depth = max(n for n in range(1, len(self.levels) + 1) if not count % _FAN**n)
        low, high = self.levels[-depth]
        return _merge(low, high, count // _FAN**depth).swapaxes(1, 2)

    def distances(
        self,
        origins: np.ndarray,
        directions: np.ndarray,
        near: np.ndarray | float = 0.0,
        far: np.ndarray | float = np.inf,
    ) -> np.ndarray:
        """(R,) distance to each ray's first hit between `near` and `far`; inf for a miss.

        Origins and unit directions are (R, 3) or (3,). `near` may be negative.
        """
        starts, aims = (a.T for a in np.broadcast_arrays(*np.atleast_2d(origins, directions)))
        first = np.full(starts.shape[1], np.inf)
        near, far = (np.broadcast_to(limit, first.shape) for limit in (near, far))
        inverse = 1 / np.where(np.abs(aims) < 1e-30, 1e-30, aims)
        rays, nodes, fan = np.arange(len(first)), np.zeros(len(first), int), _TOP
        for boxes in self.levels:
            rays, nodes = _children(rays, nodes, fan, boxes.shape[2])
            low, high = (boxes.take(nodes, 2) - starts.take(rays, 1)) * inverse.take(rays, 1)
            enter, leave = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
            crossed = np.maximum(enter, near[rays]) <= np.minimum(leave, far[rays])
            rays, nodes, fan = rays[crossed], nodes[crossed], _FAN

        rays, cells = _children(rays, nodes, _FAN, len(self.order))
        corners = self.vertices.take(self._cells(cells).T, 0).swapaxes(1, 2).astype(float, "C")
        corners -= starts.take(rays, 1)
        if self.ball_radius:
            found = _ball_distances(corners[0], aims.take(rays, 1), self.ball_radius)
        else:
            found = _triangle_distances(corners, aims.take(rays, 1))
        within = (found >= near[rays]) & (found <= far[rays])
        np.minimum.at(first, rays[within], found[within])
        return first

    def section(self, centre: np.ndarray, axes: np.ndarray, half: np.ndarray) -> np.ndarray:
        """The segments (N, 2, 3) in which a mesh crosses a rectangle, and a few beyond it.

        The rectangle reaches `half` (2,) from its centre along the first two rows of `axes`.
        """
        nodes, fan, limits = np.zeros(1, int), _TOP, np.array([*half, 0])[:, None]
        for boxes in self.levels:
            nodes = _children(nodes, nodes, fan, boxes.shape[2])[1]
            low, high = boxes.take(nodes, 2)
            gaps = np.abs(axes @ ((low + high) / 2 - centre[:, None])) - limits
            nodes, fan = nodes[(gaps <= np.abs(axes) @ (high - low) / 2).all(axis=0)], _FAN

        starts = self.vertices[self._cells(_children(nodes, nodes, _FAN, len(self.order))[1])]
        heights = (starts - centre) @ axes[2]
        ends, end_heights = np.roll(starts, 1, axis=1), np.roll(heights, 1, axis=1)
        crossing = (heights > 0) != (end_heights > 0)  # two edges of a triangle, or none
        shares = heights[crossing] / (heights - end_heights)[crossing]
        return (starts[crossing] + shares[:, None] * (ends - starts)[crossing]).reshape(-1, 2, 3)

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """(N,) distance of each of the points (N, 3) from the surface."""
        least = np.full(len(points), np.inf)
        rows, nodes, fan = np.arange(len(points)), np.zeros(len(points), int), _TOP
        for boxes in self.levels:
            rows, nodes = _children(rows, nodes, fan, boxes.shape[2])
            low, high = boxes.take(nodes, 2) - points.T.take(rows, 1)
            nearest, farthest = np.maximum(low, -high).clip(0), np.maximum(-low, high)
            np.minimum.at(least, rows, _dot(farthest, farthest))  # every box holds some surface
            close = _dot(nearest, nearest) <= least[rows]
            rows, nodes, fan = rows[close], nodes[close], _FAN

        # A corner in each box bounds the distance far more tightly, which spares most triangles.
        corners = self.vertices[self._cells(nodes * _FAN)[:, 0]] - points[rows]
        np.minimum.at(least, rows, _dot(corners.T, corners.T))
        close = _dot(nearest, nearest)[close] <= least[rows]
        rows, nodes = rows[close], nodes[close]
        rows, cells = _children(rows, nodes, _FAN, len(self.order))
        offsets = self.vertices[self._cells(cells)] - points[rows, None]
        if not self.ball_radius:
            normals = unit(np.cross(*np.diff(offsets, axis=1).swapaxes(0, 1)))
            offsets = closest_to_origin(offsets, normals)
        np.minimum.at(least, rows, np.nanmin((offsets**2).sum(axis=2), axis=1))
        return (np.sqrt(least) - self.ball_radius).clip(0)

    def _cells(self, rows: np.ndarray) -> np.ndarray:
        """(N, 3) triangles or (N, 1) points, counted in the tree's order."""
        return self.cells.take(self.order[rows], axis=0)


def _merge(low: np.ndarray, high: np.ndarray, count: int = _FAN) -> np.ndarray:
    """The boxes around each run of `count` boxes, from their (3, N) corners."""
    starts = np.arange(0, low.shape[1], count)
    return np.stack([np.minimum.reduceat(low, starts, 1), np.maximum.reduceat(high, starts, 1)])


def _children(
    rays: np.ndarray, nodes: np.ndarray, fan: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    children = (nodes[:, None] * fan + np.arange(fan)).ravel()
    exists = children < count
    return np.repeat(rays, fan)[exists], children[exists]


def _triangle_distances(corners: np.ndarray, aims: np.ndarray) -> np.ndarray:
    """Moeller-Trumbore for (3, 3, N) corners relative to each ray's origin; NaN for a miss."""
    first, (edge1, edge2) = corners[0], corners[1:] - corners[0]
    across, along = np.cross(aims, edge2, axis=0), np.cross(edge1, first, axis=0)
    slack = 1e-9  # a ray through a shared edge must not slip between its triangles
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 1 / _dot(edge1, across)
        u, v = -_dot(first, across) * scale, _dot(aims, along) * scale
        inside = (u >= -slack) & (v >= -slack) & (u + v <= 1 + slack)
        return np.where(inside, _dot(edge2, along) * scale, np.nan)


def _ball_distances(centres: np.ndarray, aims: np.ndarray, radius: float) -> np.ndarray:
    """How far along each ray its ball's centre lies; NaN for a miss."""
    depth = _dot(centres, aims)
    return np.where(np.linalg.norm(centres - depth * aims, axis=0) <= radius, depth, np.nan)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=0)
