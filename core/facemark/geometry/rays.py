"""Where rays meet a surface, on a tree of boxes that is built once.

It is plain NumPy, so building it in a thread leaves a window responsive.
"""

import numpy as np

from facemark.anatomy.surface import Surface

_FAN = 16  # children of a box
_CHUNK = 2**18  # triangles handled at once while building; a multiple of _FAN


class RayCaster:
    """Casts rays at a mesh, or at a point cloud taken as small balls that touch."""

    def __init__(self, surface: Surface) -> None:
        self._vertices = surface.vertices
        self._is_cloud = len(surface.triangles) == 0
        cells = np.arange(len(surface.vertices))[:, None] if self._is_cloud else surface.triangles
        self._cells = cells[_z_order(self._vertices[cells[:, 0]])]
        size = float(np.linalg.norm(np.ptp(self._vertices, axis=0)))
        self.ball_radius = 1.5 * size / np.sqrt(len(cells)) if self._is_cloud else 0.0

        leaves = []
        for start in range(0, len(cells), _CHUNK):
            corners = self._vertices[self._cells[start : start + _CHUNK].T]
            leaves.append(_merge(np.stack([corners.min(axis=0), corners.max(axis=0)], axis=1)))
        margin = self.ball_radius + 1e-6 * size
        self._levels = [np.concatenate(leaves) + np.array([[-margin], [margin]])]
        while len(self._levels[0]) > _FAN:
            self._levels.insert(0, _merge(self._levels[0]))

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
        origins, directions = np.broadcast_arrays(*np.atleast_2d(origins, directions))
        near, far = (np.broadcast_to(limit, len(origins)) for limit in (near, far))
        inverse = 1 / np.where(np.abs(directions) < 1e-30, 1e-30, directions)
        rays, nodes = np.arange(len(origins)), np.zeros(len(origins), int)
        for boxes in self._levels:
            rays, nodes = _children(rays, nodes, len(boxes))
            reach = (boxes[nodes] - origins[rays, None]) * inverse[rays, None]
            enter = np.minimum(reach[:, 0], reach[:, 1]).max(axis=1)
            leave = np.maximum(reach[:, 0], reach[:, 1]).min(axis=1)
            crossed = np.maximum(enter, near[rays]) <= np.minimum(leave, far[rays])
            rays, nodes = rays[crossed], nodes[crossed]

        rays, cells = _children(rays, nodes, len(self._cells))
        corners = self._vertices[self._cells[cells]].astype(float) - origins[rays, None]
        if self._is_cloud:
            found = _ball_distances(corners[:, 0], directions[rays], self.ball_radius)
        else:
            found = _triangle_distances(corners, directions[rays])
        within = (found >= near[rays]) & (found <= far[rays])
        first = np.full(len(origins), np.inf)
        np.minimum.at(first, rays[within], found[within])
        return first


def _z_order(points: np.ndarray) -> np.ndarray:
    """An order of (N, 3) points in which neighbours in space tend to be neighbours."""
    steps = np.arange(1024, dtype=np.uint32)
    spread = sum(((steps >> bit) & 1) << (3 * bit) for bit in range(10))
    low = points.min(axis=0)
    grid = ((points - low) * (1023 / (np.ptp(points, axis=0).max() or 1))).astype(np.int16)
    x, y, z = np.take(spread, grid).T
    return np.argsort(x | y << 1 | z << 2)


def _merge(boxes: np.ndarray) -> np.ndarray:
    """The boxes around each run of _FAN boxes. A box is its (2, 3) low and high corners."""
    starts = np.arange(0, len(boxes), _FAN)
    low, high = np.minimum.reduceat(boxes[:, 0], starts), np.maximum.reduceat(boxes[:, 1], starts)
    return np.stack([low, high], axis=1)


def _children(rays: np.ndarray, nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    children = (nodes[:, None] * _FAN + np.arange(_FAN)).ravel()
    exists = children < count
    return np.repeat(rays, _FAN)[exists], children[exists]


def _triangle_distances(corners: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Moeller-Trumbore for (N, 3, 3) corners relative to each ray's origin; NaN for a miss."""
    first, edge1, edge2 = corners[:, 0], *(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)
    across, along = np.cross(directions, edge2), np.cross(edge1, first)
    slack = 1e-9  # a ray through a shared edge must not slip between its triangles
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 1 / np.vecdot(edge1, across)
        u, v = -np.vecdot(first, across) * scale, np.vecdot(directions, along) * scale
        inside = (u >= -slack) & (v >= -slack) & (u + v <= 1 + slack)
        return np.where(inside, np.vecdot(edge2, along) * scale, np.nan)


def _ball_distances(centres: np.ndarray, directions: np.ndarray, radius: float) -> np.ndarray:
    """How far along each ray its ball's centre lies; NaN for a miss."""
    depth = np.vecdot(centres, directions)
    aside = np.linalg.norm(centres - depth[:, None] * directions, axis=1)
    return np.where(aside <= radius, depth, np.nan)
