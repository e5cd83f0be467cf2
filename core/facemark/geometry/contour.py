"""The closed surface of a volume at one value.

It is found among the voxel indices and only then moved to the patient, which is exact for
tilted and unevenly spaced slices. Working in slabs keeps the extra memory small.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.progress import Progress, silent
from facemark.threads import in_parallel

SLAB_VOXELS = 2**23
_BLUR_REACH = 2  # voxels
_BLUR_FULL = 16**3  # what the blur makes of a solid block


def contour(volume: Volume, threshold: float, progress: Progress = silent) -> Surface:
    """The surface around values of `threshold` or more, wound outwards."""
    if volume.values.dtype.kind in "iu" and threshold == round(threshold):
        threshold -= 0.05  # a voxel exactly on the surface would give triangles without area
    return _by_slabs(volume, lambda first, last: volume.values[first:last], threshold, progress)


def contour_mask(volume: Volume, progress: Progress = silent) -> Surface:
    """The surface around all that is not zero, without the steps of its voxels."""

    def smooth_slices(first: int, last: int) -> np.ndarray:
        reach = np.arange(first - _BLUR_REACH, last + _BLUR_REACH)
        return _blur(np.take(volume.values, reach, axis=0, mode="clip") != 0)

    return _by_slabs(volume, smooth_slices, _BLUR_FULL / 2 - 0.5, progress)


def _blur(mask: np.ndarray) -> np.ndarray:
    """Blur by one voxel, using up two slices at each end. No voxel changes sides, so thin walls
    and narrow gaps survive."""
    field = np.pad(mask, [(0, 0), (_BLUR_REACH,) * 2, (_BLUR_REACH,) * 2], "edge").astype(np.uint16)
    for _ in range(2 * _BLUR_REACH):
        field = field[1:] + field[:-1]
        field = field[:, 1:] + field[:, :-1]
        field = field[:, :, 1:] + field[:, :, :-1]
    inside = mask[_BLUR_REACH:-_BLUR_REACH]
    return np.where(
        inside, field.clip(min=int(0.53 * _BLUR_FULL)), field.clip(max=int(0.47 * _BLUR_FULL))
    )


def _by_slabs(
    volume: Volume, slices: Callable[[int, int], np.ndarray], level: float, progress: Progress
) -> Surface:
    count, rows, columns = volume.values.shape
    depth = max(2, SLAB_VOXELS // (rows * columns))
    firsts = range(0, count - 1, depth)

    def slab(first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        progress(first / count, "Finding the surface")
        values = slices(first, min(first + depth + 1, count))
        indices, corners = _contour_slab(values, level, first, count)
        corners = corners if volume.right_handed else corners[:, ::-1]
        return indices, volume.to_patient(indices).astype(np.float32), corners.astype(np.int32)

    slabs, seam = deque(in_parallel(slab, firsts)), _Seam()
    vertices = np.empty((sum(len(each[1]) for each in slabs), 3), np.float32)
    triangles, done = np.empty((sum(len(each[2]) for each in slabs), 3), np.int32), 0
    for first in firsts:
        (indices, points, corners), start = slabs.popleft(), seam.total
        numbers, is_new = seam.number(indices, first, min(first + depth, count - 1))
        vertices[start : seam.total] = points.compress(is_new, axis=0)
        triangles[done : done + len(corners)] = numbers.take(corners)
        done += len(corners)
    return Surface(vertices[: seam.total], triangles)


class _Seam:
    """Numbers the vertices slab after slab, once for each place in the slice that two share."""

    def __init__(self) -> None:
        self.total = 0
        self.places = np.empty(0, np.complex64)  # row + column * 1j, sorted
        self.numbers = np.empty(0, np.int32)

    def number(self, indices: np.ndarray, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Each vertex's number (V,), and whether it is the first to have it."""
        below, above = (np.flatnonzero(indices[:, 0] == end) for end in (first, last))
        below = below[np.isin(_places(indices[below]), self.places)]
        places, leaders, groups = np.unique(_places(indices[above]), True, True)
        is_new = np.ones(len(indices), bool)
        is_new[below] = is_new[above] = False
        is_new[above[leaders]] = True
        numbers = np.cumsum(is_new, dtype=np.int32) + np.int32(self.total - 1)
        numbers[below] = self.numbers[np.searchsorted(self.places, _places(indices[below]))]
        self.places, self.numbers = places, numbers[above[leaders]]
        numbers[above] = self.numbers[groups]
        self.total += int(is_new.sum())
        return numbers, is_new


def _places(indices: np.ndarray) -> np.ndarray:
    return indices[:, 1] + indices[:, 2] * np.complex64(1j)


def _contour_slab(
    values: np.ndarray, level: float, first: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Indices (V, 3) and triangles (T, 3) of the slices from `first` on, out of `count`."""
    reached = values.max(axis=0) >= level
    if not reached.any():
        return np.empty((0, 3), np.float32), np.empty((0, 3), np.int32)
    rows, columns = (np.flatnonzero(reached.any(axis=axis)) for axis in (1, 0))
    top, left = max(rows[0] - 1, 0), max(columns[0] - 1, 0)
    box = values[:, top : rows[-1] + 2, left : columns[-1] + 2]

    # An empty border closes the surface where the volume ends.
    before, after = int(first == 0), int(first + len(values) == count)
    field = np.empty(np.add(box.shape, (before + after, 2, 2)), np.float32)
    inner = field[before : before + len(box), 1:-1, 1:-1]
    np.subtract(box, np.float32(level), out=inner, dtype=np.float32)
    field[:before] = field[len(field) - after :] = -1
    field[:, [0, -1]] = field[:, :, [0, -1]] = -1

    image = vtkImageData()
    start = np.array([first - before, top - 1, left - 1])
    image.SetExtent(*np.column_stack([start, start + field.shape - 1])[::-1].ravel())
    image.GetPointData().SetScalars(numpy_to_vtk(field.ravel()))
    edges = vtkFlyingEdges3D()
    edges.SetInputData(image)
    edges.SetValue(0, 0.0)
    edges.ComputeNormalsOff()
    edges.ComputeScalarsOff()
    edges.Update()
    mesh = edges.GetOutput()
    indices = vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1]
    corners = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return indices.clip(-0.5, np.array([count, *values.shape[1:]], np.float32) - 0.5), corners
