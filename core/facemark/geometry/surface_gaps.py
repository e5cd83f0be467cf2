"""How far one surface lies from another."""

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface

_NEAR = 6  # triangles that are tried for each vertex, the nearest by their centres
_LENIENCE = 0.5  # a cosine: a triangle that stands steeper than this counts for both walls


def surface_gaps(surface: Surface, other: Surface) -> np.ndarray:
    """(V,) from each vertex to the other surface's like wall.

    The outside of a small skull is measured to the outside of a large one, though it may touch
    that one's inner table.
    """
    from trimesh.triangles import closest_point  # slow to import

    centre, corners = surface.vertices.mean(0), other.vertices[other.triangles]
    own, theirs = _outwardness(surface, centre), _outwardness(other, centre)
    is_outer = np.bincount(surface.triangles.ravel(), np.repeat(own, 3), len(surface.vertices)) >= 0
    gaps = np.empty(len(surface.vertices))
    for rows, wall in ((is_outer, theirs > -_LENIENCE), (~is_outer, theirs < _LENIENCE)):
        points, some = surface.vertices[rows], corners[wall] if wall.any() else corners
        near = KDTree(some.mean(1)).query(points, [*range(1, min(_NEAR, len(some)) + 1)])[1]
        tried = [np.linalg.norm(closest_point(some[k], points) - points, axis=1) for k in near.T]
        gaps[rows] = np.fmin.reduce([KDTree(some.reshape(-1, 3)).query(points)[0], *tried])
    return gaps


def _outwardness(surface: Surface, centre: np.ndarray) -> np.ndarray:
    """(T,) the cosine between each triangle's normal and the way out from the centre."""
    corners = surface.vertices[surface.triangles] - centre
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    ways = corners.mean(1)
    volumes = (normals * ways).sum(1)
    lengths = np.linalg.norm(normals, axis=1) * np.linalg.norm(ways, axis=1)
    is_inside_out = volumes.sum() < 0
    return volumes / np.maximum(lengths, np.finfo(float).tiny) * (-1 if is_inside_out else 1)
