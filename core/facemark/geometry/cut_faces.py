"""The flat faces where a saw, or the end of a scan, has cut through bone."""

import numpy as np
from scipy.spatial import KDTree

from facemark.geometry.sampling import Cloud

_MOST_FACES = 12
_STEEP = 0.7  # the cosine between a cut face and the bone's own surface beside it, at most


def cut_areas(cloud: Cloud, spacing: float, least: float) -> np.ndarray:
    """For each sample (N,) the area of the cut face that it lies on, or 0 if under `least`.

    Nothing that grew is truly flat. A voxel's terrace on a dome is, but has no steep edge.
    """
    points, normals, areas = cloud.points, cloud.normals, np.zeros(len(cloud))
    stride = max(1, int(least / spacing**2 / 12))  # a dozen samples will do to find a face
    planes = np.column_stack(
        [300 * normals[::stride], np.vecdot(points, normals)[::stride] / spacing]
    )
    keys = np.rint(planes).astype(np.int64) @ np.array([1 << 48, 1 << 36, 1 << 24, 1])
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    largest = np.argsort(-counts)[:_MOST_FACES]
    for first in stride * firsts[largest[counts[largest] * stride * spacing**2 > least / 2]]:
        normal = normals[first]
        depths, facing = (points[first] @ normal - points @ normal) / spacing, normals @ normal
        flat = (facing > 0.9999) & (np.abs(depths) < 0.1)
        below = np.flatnonzero((depths > 1) & (depths < 3))
        if (area := flat.sum() * spacing**2) > least and not areas[first]:
            gaps = KDTree(points[flat]).query(points[below], distance_upper_bound=4 * spacing)[0]
            edge = facing[below[np.isfinite(gaps)]]
            areas[flat] = area * (len(edge) > 0 and np.median(edge) < _STEEP)
    return areas
