"""Colours for the surface: the CT's density, and a landmark's heatmap."""

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.progress import Progress
from facemark_gui.mesh import Mesh

_DENSITY = np.array([(92, 44, 30), (178, 120, 78), (226, 202, 162), (255, 252, 240)])
_HEAT = np.array([(60, 90, 220, 0), (140, 60, 200, 150), (240, 90, 50, 200), (255, 230, 70, 220)])
_VOXELS_DEEP = (1.0, 2.0, 3.0)
_FAINTEST = 0.05


def density_colours(mesh: Mesh, volume: Volume, progress: Progress) -> np.ndarray:
    """(V, 3) colours from just under the surface, where a suture is darker than its bones."""
    voxel = float(np.median(volume.spacing))
    density = np.zeros(len(mesh.normals))
    for done, depth in enumerate(_VOXELS_DEEP):
        progress(done / len(_VOXELS_DEEP), "Painting density")
        density += volume.sample(mesh.surface.vertices - depth * voxel * mesh.normals)
    low, high = np.percentile(density[:: 1 + len(density) // 50_000], (25, 99))
    return _ramp(_DENSITY, (density - low) / (high - low or 1))


def heat_patch(
    mesh: Mesh, points: np.ndarray, heat: np.ndarray
) -> tuple[Surface, np.ndarray] | None:
    """The piece of the surface where the heat (N,) of `points` shows, and its (V, 4) colours."""
    tree, hot = KDTree(points), points[heat > _FAINTEST]
    if not len(hot):
        return None
    spacing = float(np.median(tree.query(hot, 2)[0][:, 1])) or 0.02 * mesh.size
    vertices, reach = mesh.surface.vertices, 2 * spacing
    near = ((vertices > hot.min(axis=0) - reach) & (vertices < hot.max(axis=0) + reach)).all(axis=1)
    if len(mesh.surface.triangles):
        patch = mesh.surface.part(near[mesh.surface.triangles[:, 0]])
    else:
        patch = Surface(vertices[near], mesh.surface.triangles)
    if not len(patch.vertices):
        return None
    distances, nearest = tree.query(patch.vertices, 6)
    weights = np.exp(-2 * (distances / spacing) ** 2)
    values = (weights * heat[nearest]).sum(axis=1) / (weights.sum(axis=1) + 1e-3)
    return patch, _ramp(_HEAT, (values - _FAINTEST) / (0.8 - _FAINTEST))


def _ramp(stops: np.ndarray, values: np.ndarray) -> np.ndarray:
    places = np.linspace(0, 1, len(stops))
    return np.column_stack([np.interp(values, places, each) for each in stops.T]).astype(np.uint8)
