"""VTK's XML meshes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import (
    vtkOutputWindow,
    vtkPoints,
    vtkStringArray,
    vtkStringOutputWindow,
)
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader, vtkXMLPolyDataWriter

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.formats.scans.faults import (
    CUT_OR_DAMAGED,
    CUT_SHORT,
    UnreadableError,
    check_mesh,
    quiet,
)
from facemark.formats.scans.meshes.raw import RawMesh, fans, frame_in, unstrip

_COUNTS = rb"NumberOf(Points|Polys|Strips|Verts|Lines) *= *[\"'] *(\d{1,18})"


def read(path: Path) -> RawMesh:
    _check_claims(path.read_bytes())
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    with _complaints() as complaints:
        reader.Update()
        mesh = reader.GetOutput()
    if complaints.GetOutput() or not mesh.GetNumberOfPoints():
        raise UnreadableError(CUT_OR_DAMAGED)
    frame = None
    if (space := mesh.GetFieldData().GetAbstractArray("SPACE")) and space.GetNumberOfValues():
        frame = frame_in(f"SPACE={space.GetVariantValue(0).ToString()}".encode())
    triangles = np.concatenate([fans(*_cells(mesh.GetPolys())), unstrip(*_cells(mesh.GetStrips()))])
    return RawMesh(vtk_to_numpy(mesh.GetPoints().GetData()), triangles, _colours(mesh), frame=frame)


def write(surface: Surface, path: Path, frame: Frame | None) -> None:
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
    if frame:
        space = vtkStringArray()
        space.SetName("SPACE")
        space.InsertNextValue(str(frame))
        mesh.GetFieldData().AddArray(space)
    writer = vtkXMLPolyDataWriter()
    path.touch()  # says why a folder cannot be written to, which VTK does not
    writer.SetFileName(str(path))
    writer.SetInputData(mesh)
    with _complaints() as complaints:
        writer.Write()
    if complaints.GetOutput() or writer.GetErrorCode():
        raise OSError(0, "the disk may be full")


def _check_claims(data: bytes) -> None:
    if b"<VTKFile" not in data[:1024]:
        raise UnreadableError("is not a VTP file")
    for kind, count in re.findall(_COUNTS, data):
        check_mesh(int(count), 0 if kind == b"Points" else int(count))
        if int(count) > 1000 * len(data):  # beyond what compression achieves
            raise UnreadableError(CUT_SHORT)
    if b"</VTKFile>" not in data[-1024:]:
        raise UnreadableError(CUT_SHORT)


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
