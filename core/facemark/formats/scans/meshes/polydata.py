"""Calling VTK's readers and writers. Importing this loads VTK, which takes a tenth of a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkPoints, vtkStringOutputWindow
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

from facemark.anatomy.surface import Surface
from facemark.formats.scans.faults import CUT_OR_DAMAGED, UnreadableError, quiet
from facemark.formats.scans.meshes.raw import RawMesh, fans, unstrip


def read_with(reader: Any) -> RawMesh:
    with _complaints() as complaints:
        reader.Update()
        mesh = reader.GetOutput()
    if complaints.GetOutput() or not mesh.GetNumberOfPoints():
        raise UnreadableError(CUT_OR_DAMAGED)
    triangles = np.concatenate([fans(*_cells(mesh.GetPolys())), unstrip(*_cells(mesh.GetStrips()))])
    return RawMesh(vtk_to_numpy(mesh.GetPoints().GetData()), triangles, _colours(mesh))


def write_with(writer: Any, mesh: vtkPolyData, path: Path) -> None:
    path.touch()  # says why a folder cannot be written to, which VTK does not
    writer.SetFileName(str(path))
    writer.SetInputData(mesh)
    with _complaints() as complaints:
        writer.Write()
    if complaints.GetOutput() or writer.GetErrorCode():
        raise OSError(0, "the disk may be full")


def as_polydata(surface: Surface) -> vtkPolyData:
    mesh, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(surface.vertices))
    mesh.SetPoints(points)
    if len(surface.triangles):
        cells.SetData(3, numpy_to_vtk(surface.triangles.astype(np.int32).ravel(), deep=True))
        mesh.SetPolys(cells)
    else:
        cells.SetData(1, numpy_to_vtk(np.arange(len(surface.vertices), dtype=np.int32), deep=True))
        mesh.SetVerts(cells)
    if surface.colours is not None:
        colours = numpy_to_vtk(surface.colours)
        colours.SetName("RGB")
        mesh.GetPointData().SetScalars(colours)
    return mesh


@contextmanager
def _complaints() -> Iterator[vtkStringOutputWindow]:
    """VTK only prints its errors, and goes on with half a mesh."""
    before, window = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
    with quiet():
        vtkOutputWindow.SetInstance(window)
        try:
            yield window
        finally:
            vtkOutputWindow.SetInstance(before)


def _cells(cells: vtkCellArray) -> tuple[np.ndarray, np.ndarray]:
    corners = np.empty(0, np.int32)
    sizes = np.empty(0, np.int64)
    if cells.GetNumberOfCells() > 0:
        sizes = np.diff(vtk_to_numpy(cells.GetOffsetsArray())).astype(np.int64)
        corners = vtk_to_numpy(cells.GetConnectivityArray())
    if (sizes < 0).any() or sizes.sum() != len(corners):
        raise UnreadableError(CUT_OR_DAMAGED)
    return sizes, corners


def _colours(mesh: vtkPolyData) -> np.ndarray | None:
    data = mesh.GetPointData()
    for array in filter(None, map(data.GetArray, range(data.GetNumberOfArrays()))):
        is_colour = array.IsA("vtkUnsignedCharArray") and array.GetNumberOfComponents() in (3, 4)
        if is_colour and array.GetNumberOfTuples() == mesh.GetNumberOfPoints():
            return vtk_to_numpy(array)[:, :3].copy()
    return None
