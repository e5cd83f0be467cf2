"""Colours for the surface: the CT's density, the relief, and a landmark's heatmap."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.geometry.shading import relief
from facemark.progress import Progress
from facemark_gui.mesh import PIECE, Mesh

_DENSITY = np.array([(96, 52, 36), (180, 126, 84), (226, 202, 162), (255, 252, 240)])
_RELIEF = np.array([(48, 34, 26), (140, 120, 98), (228, 217, 195), (255, 253, 246)])
_HEAT = np.array([(60, 90, 220, 0), (140, 60, 200, 150), (240, 90, 50, 200), (255, 230, 70, 220)])
_VOXELS_DEEP = (0.8, 1.5, 2.2)
_FAINTEST = 0.05
_NEARBY = 0.06  # of the specimen's size: 18 mm on a skull, which is mostly bone beside a suture
_FAINTEST_GROOVE = 10  # times the curvature of 1 / size; below it, a smooth mesh would show noise
_SMOOTHINGS, _SMOOTHINGS_OF_VOXELS = 1, 7  # the steps of voxels would drown a suture
_OPEN = 0.4  # of full daylight; a range is set by what can be seen, not by the inner table


@dataclass(frozen=True, eq=False)
class Paint:
    """A value for each vertex, and the range of it that a ramp of colours spans."""

    values: np.ndarray  # (V,)
    ramp: np.ndarray  # (N, 3)
    is_relief: bool
    low: float = 0.0
    high: float = 1.0

    def fitted(self, mesh: Mesh, point: np.ndarray | None = None) -> Self:
        """With the range that suits the open surface around a point, or else all of it."""
        some = slice(None, None, 1 + len(self.values) // 60_000)
        values, chosen = self.values[some], mesh.daylight[some] > _OPEN
        if point is not None:
            offsets = mesh.surface.vertices[some] - point
            near = chosen & (np.vecdot(offsets, offsets) < (_NEARBY * mesh.size) ** 2)
            chosen = near if near.sum() > 20 else chosen
        values = values[chosen] if chosen.any() else values
        low, lower, middle, higher, high = np.percentile(values, (4, 25, 50, 75, 96))
        if self.is_relief:  # smooth bone keeps its own colour, two thirds up the ramp
            spread = max(3 * (higher - lower), _FAINTEST_GROOVE / mesh.size)
            low, high = middle - spread, middle + spread / 2
        return replace(self, low=float(low), high=float(max(high, low + 1e-9)))

    def colours(self, rows: np.ndarray) -> np.ndarray:
        """(N, 3) for those vertices."""
        levels = (self.values.take(rows) - self.low) * (255 / (self.high - self.low))
        return self._table.take(levels.clip(0, 255).astype(np.uint8), axis=0)

    @cached_property
    def _table(self) -> np.ndarray:
        return _ramp(self.ramp, np.linspace(0, 1, 256))


def density_paint(mesh: Mesh, volume: Volume, progress: Progress) -> Paint:
    """From just under the surface, where a suture is darker than its bones."""
    voxel = float(np.median(volume.spacing))
    density = np.zeros(len(mesh.normals), np.float32)
    for start in range(0, len(density), PIECE):
        progress(start / len(density), "Painting density")
        some = slice(start, start + PIECE)
        below = np.multiply.outer(np.multiply(_VOXELS_DEEP, voxel), mesh.normals[some])
        density[some] = volume.sample(mesh.surface.vertices[some] - below).mean(axis=0)
    return Paint(density, _DENSITY, is_relief=False).fitted(mesh)


def relief_paint(mesh: Mesh, *, from_voxels: bool) -> Paint:
    smoothings = _SMOOTHINGS_OF_VOXELS if from_voxels else _SMOOTHINGS
    curvature = relief(mesh.surface, mesh.normals, smoothings)
    return Paint(curvature, _RELIEF, is_relief=True).fitted(mesh)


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
