"""Putting points exactly on the full surface."""

import numpy as np

from facemark.geometry.sampling import Cloud, unit

_GRID = 128


def project_onto_mesh(
    points: np.ndarray,
    vertices: np.ndarray,
    triangles: np.ndarray,
    seeds: np.ndarray,
    reach: float,
) -> np.ndarray:
    """The closest surface point (Q, 3) to each of `points`, on the side of a wall that is meant.

    `seeds` (Q, K) are triangles of that side, close to each point, the closest first. Other
    triangles count if they have a corner within `reach` and do not face against the first seed.
    """
    nearby = np.flatnonzero(_near_any(vertices, points, reach)[triangles[:, 0]])
    nearby_corners = vertices[triangles[nearby, 0]]
    projected = np.empty_like(points)
    for row, point in enumerate(points):
        close = nearby[np.abs(nearby_corners - point).max(1) < reach]
        corners = vertices[triangles[np.concatenate([seeds[row], close])]] - point
        normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        same_side = normals @ normals[0] > -0.5
        candidates = _closest_to_origin(corners[same_side], normals[same_side])
        projected[row] = point + candidates[(candidates**2).sum(1).argmin()]
    return projected


def project_onto_cloud(points: np.ndarray, nearest: Cloud) -> np.ndarray:
    """Drop points (Q, 3) onto the tangent planes of their nearest samples."""
    heights = ((points - nearest.points) * nearest.normals).sum(1, keepdims=True)
    return points - heights * nearest.normals


def _near_any(vertices: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """A mask (V,) that holds every vertex within `reach` of a point, and few others."""
    cell = max(reach, float(np.ptp(points, axis=0).max()) / (_GRID - 6))
    corner = points.min(0) - 2.5 * cell
    marked = np.zeros((_GRID,) * 3, bool)
    for x, y, z in ((points - corner) / cell).astype(int):
        marked[x - 1 : x + 2, y - 1 : y + 2, z - 1 : z + 2] = True
    cells = ((vertices - corner.astype(vertices.dtype)) / cell).clip(0, _GRID - 1).astype(np.int32)
    return marked.ravel()[(cells[:, 0] * _GRID + cells[:, 1]) * _GRID + cells[:, 2]]


def _closest_to_origin(corners: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Candidates (M, 3) on triangles (T, 3, 3): the nearest of each edge, and feet inside."""
    edges = np.roll(corners, -1, 1) - corners
    along = -(corners * edges).sum(2) / np.maximum((edges**2).sum(2), 1e-30)
    on_edges = corners + along.clip(0, 1)[..., None] * edges
    feet = normals * (corners[:, 0] * normals).sum(1, keepdims=True)
    inside = ((np.cross(edges, -corners) * normals[:, None]).sum(2) > 0).all(1)
    return np.concatenate([on_edges.reshape(-1, 3), feet[inside]])
