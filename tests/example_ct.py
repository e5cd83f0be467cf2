"""A CT of the example skull under a smooth coat of flesh, where no real head may be at hand."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

import facemark
from facemark.anatomy.volume import Volume

VOXEL_MM = 1.5


def example_ct():
    surface = facemark.read_scan(facemark.EXAMPLE).surface
    weights = np.full((3, 3), 1 / 6) + np.eye(3) / 2
    points = (weights @ surface.vertices[surface.triangles]).reshape(-1, 3)
    origin = points.min(axis=0) - 10 * VOXEL_MM
    cells = ((points - origin) / VOXEL_MM)[:, ::-1]
    near = np.zeros(cells.max(axis=0).astype(int) + 11, bool)
    near[tuple(cells.round().astype(int).T)] = True
    near = ndimage.binary_dilation(near, iterations=3)
    values = np.where(ndimage.binary_dilation(near, iterations=2), 30, -1000).astype(np.int16)
    gaps, _ = KDTree(cells).query(np.argwhere(near), distance_upper_bound=1.5)
    values[near] = np.interp(gaps, [0.5, 1.5], [930, 30])
    origins = origin + np.outer(range(len(values)), [0, 0, VOXEL_MM])
    return Volume(values, origins, np.array([0, VOXEL_MM, 0]), np.array([VOXEL_MM, 0, 0]))
