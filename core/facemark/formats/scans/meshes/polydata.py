"""Calling VTK's readers. Importing this loads VTK, which takes a tenth of a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonDataModel import vtkCellArray
from vtkmodules.vtkIOCore import vtkMemoryResourceStream

from facemark.formats.scans.faults import CUT_OR_DAMAGED, UnreadableError, quiet
from facemark.formats.scans.meshes.raw import RawMesh, fans, unstrip


def read_with(reader: Any, data: bytes) -> Any:
    """The data set that the reader makes of a file's bytes, if it has no complaint."""
    stream = vtkMemoryResourceStream()
    stream.SetBuffer(data, len(data))
    reader.SetStream(stream)
    if hasattr(reader, "SetReadFromInputStream"):
        reader.SetReadFromInputStream(True)
    with complaints() as heard:
        reader.Update()
    if heard.GetOutput() or not reader.GetOutput().GetNumberOfPoints():
        raise UnreadableError(CUT_OR_DAMAGED)
    return reader.GetOutput()


def as_mesh(dataset: Any) -> RawMesh:
    if dataset.IsA("vtkUnstructuredGrid"):
        triangles = fans(*cells_of(dataset.GetCells()))
    else:
        triangles = fans(*cells_of(dataset.GetPolys()))
        if dataset.GetNumberOfStrips():
            triangles = np.concatenate([triangles, unstrip(*cells_of(dataset.GetStrips()))])
    return RawMesh(points_of(dataset), triangles, _colours(dataset))


def points_of(dataset: Any) -> np.ndarray:
    return vtk_to_numpy(dataset.GetPoints().GetData())


def cells_of(cells: vtkCellArray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's size, and the corners of all."""
    if cells is None or cells.GetNumberOfCells() <= 0:
        return np.empty(0, np.int64), np.empty(0, np.int32)
    sizes = np.diff(vtk_to_numpy(cells.GetOffsetsArray())).astype(np.int64, copy=False)
    corners = vtk_to_numpy(cells.GetConnectivityArray())
    if (sizes < 0).any() or sizes.sum() != len(corners):
        raise UnreadableError(CUT_OR_DAMAGED)
    return sizes, corners


@contextmanager
def complaints() -> Iterator[vtkStringOutputWindow]:
    """VTK only prints its errors, and goes on with half a mesh."""
    with quiet():
        before, window = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
        vtkOutputWindow.SetInstance(window)
        try:
            yield window
        finally:
            vtkOutputWindow.SetInstance(before)


def _colours(dataset: Any) -> np.ndarray | None:
    data = dataset.GetPointData()
    for array in filter(None, map(data.GetArray, range(data.GetNumberOfArrays()))):
        is_colour = array.IsA("vtkUnsignedCharArray") and array.GetNumberOfComponents() in (3, 4)
        if is_colour and array.GetNumberOfTuples() == dataset.GetNumberOfPoints():
            return vtk_to_numpy(array)[:, :3].copy()
    return None
