"""VTK's legacy (.vtk) and XML (.vtp) meshes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import (
    vtkOutputWindow,
    vtkPoints,
    vtkStringArray,
    vtkStringOutputWindow,
)
from vtkmodules.vtkCommonDataModel import (
    VTK_POLYGON,
    VTK_QUAD,
    VTK_TRIANGLE,
    vtkCellArray,
    vtkPolyData,
    vtkUnstructuredGrid,
)
from vtkmodules.vtkIOLegacy import vtkDataSetReader, vtkPolyDataWriter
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
from facemark.formats.scans.meshes.raw import RawMesh, fans, frame_in, frame_mark, spans

_LEGACY_COUNTS = (
    rb"\n(POINTS|POLYGONS|CELLS|TRIANGLE_STRIPS|VERTICES|LINES) +(\d{1,18}) +(\d{0,18})"
)
_XML_COUNTS = rb"NumberOf(Points|Polys|Strips|Verts|Lines) *= *[\"'] *(\d{1,18})"


def read(path: Path) -> RawMesh:
    data = path.read_bytes()
    reader: Any
    if path.suffix.lower() == ".vtp":
        _check_xml(data)
        reader, header = vtkXMLPolyDataReader(), b""
    else:
        _check_legacy(data)
        reader, header = vtkDataSetReader(), data[:512]
        reader.ReadAllColorScalarsOn()
    del data
    reader.SetFileName(str(path))
    with _complaints() as complaints:
        reader.Update()
    mesh = reader.GetOutput()
    if complaints.GetOutput() or not mesh or not mesh.GetNumberOfPoints():
        raise UnreadableError(CUT_OR_DAMAGED)
    if not header and (space := mesh.GetFieldData().GetAbstractArray("SPACE")):
        header = f"SPACE={space.GetVariantValue(0).ToString()}".encode()
    if header.startswith(b"#") and not mesh.GetNumberOfCells():
        raise UnreadableError("is cut short: it ends before its faces")
    vertices = vtk_to_numpy(mesh.GetPoints().GetData())
    return RawMesh(vertices, _triangles(mesh), _colours(mesh), frame=frame_in(header))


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
    writer: Any
    if path.suffix.lower() == ".vtp":
        writer = vtkXMLPolyDataWriter()
        if frame:
            space = vtkStringArray()
            space.SetName("SPACE")
            space.InsertNextValue(str(frame))
            mesh.GetFieldData().AddArray(space)
    else:
        writer = vtkPolyDataWriter()
        writer.SetFileTypeToBinary()
        writer.SetFileVersion(42)  # many programs read nothing later
        writer.SetHeader(frame_mark(frame))
    path.touch()  # says why a folder cannot be written to, which VTK does not
    writer.SetFileName(str(path))
    writer.SetInputData(mesh)
    with _complaints() as complaints:
        writer.Write()
    if complaints.GetOutput() or writer.GetErrorCode():
        raise OSError(0, "the disk may be full")


def _check_xml(data: bytes) -> None:
    if b"<VTKFile" not in data[:1024]:
        raise UnreadableError("is not a VTP file")
    for kind, count in re.findall(_XML_COUNTS, data):
        check_mesh(int(count), 0 if kind == b"Points" else int(count))
        if int(count) > 1000 * len(data):  # beyond what compression achieves
            raise UnreadableError(CUT_SHORT)
    if b"</VTKFile>" not in data[-1024:]:
        raise UnreadableError(CUT_SHORT)


def _check_legacy(data: bytes) -> None:
    if not re.search(rb"(?i)^# vtk.*\n.*\n\s*\w+\s+DATASET +(POLYDATA|UNSTRUCTURED)", data[:1024]):
        raise UnreadableError("is not a VTK mesh")
    for kind, count, numbers in re.findall(_LEGACY_COUNTS, data):
        check_mesh(int(count), 0 if kind == b"POINTS" else int(count))
        if max(int(count), int(numbers or 0)) > len(data):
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


def _triangles(mesh: vtkPolyData | vtkUnstructuredGrid) -> np.ndarray:
    if isinstance(mesh, vtkUnstructuredGrid):
        kinds = vtk_to_numpy(mesh.GetDistinctCellTypesArray())
        if not np.isin(kinds, [VTK_TRIANGLE, VTK_QUAD, VTK_POLYGON]).all():
            raise UnreadableError("holds cells that are not a surface")
        return fans(*_cells(mesh.GetCells()))
    sizes, corners = _cells(mesh.GetStrips())
    counts = (sizes - 2).clip(min=0)
    strips = corners[spans(np.cumsum(sizes) - sizes, counts)[:, None] + np.arange(3)]
    odd = spans(np.zeros_like(counts), counts) % 2 == 1
    strips[odd] = strips[odd, ::-1]
    return np.concatenate([fans(*_cells(mesh.GetPolys())), strips])


def _cells(cells: vtkCellArray) -> tuple[np.ndarray, np.ndarray]:
    corners = np.empty(0, np.int32)
    sizes = np.empty(0, np.int64)
    if cells.GetNumberOfCells() > 0:
        sizes = np.diff(vtk_to_numpy(cells.GetOffsetsArray())).astype(np.int64)
        corners = vtk_to_numpy(cells.GetConnectivityArray())
    if (sizes < 0).any() or sizes.sum() != len(corners):
        raise UnreadableError(CUT_OR_DAMAGED)
    return sizes, corners


def _colours(mesh: vtkPolyData | vtkUnstructuredGrid) -> np.ndarray | None:
    data = mesh.GetPointData()
    for array in filter(None, map(data.GetArray, range(data.GetNumberOfArrays()))):
        is_colour = array.IsA("vtkUnsignedCharArray") and array.GetNumberOfComponents() in (3, 4)
        if is_colour and array.GetNumberOfTuples() == mesh.GetNumberOfPoints():
            return vtk_to_numpy(array)[:, :3].copy()
    return None
