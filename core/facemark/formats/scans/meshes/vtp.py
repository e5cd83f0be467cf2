"""VTK's XML meshes."""

import re
from dataclasses import replace
from pathlib import Path

from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader, vtkXMLPolyDataWriter

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.formats.scans.faults import CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.polydata import as_polydata, read_with, write_with
from facemark.formats.scans.meshes.raw import RawMesh, frame_in

_COUNTS = rb"NumberOf(Points|Polys|Strips|Verts|Lines) *= *[\"'] *(\d{1,18})"


def read(path: Path) -> RawMesh:
    _check_claims(path.read_bytes())
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    mesh, space = read_with(reader), reader.GetOutput().GetFieldData().GetAbstractArray("SPACE")
    if space and space.GetNumberOfValues():
        return replace(
            mesh, frame=frame_in(f"SPACE={space.GetVariantValue(0).ToString()}".encode())
        )
    return mesh


def write(surface: Surface, path: Path, frame: Frame | None) -> None:
    mesh = as_polydata(surface)
    if frame:
        space = vtkStringArray()
        space.SetName("SPACE")
        space.InsertNextValue(str(frame))
        mesh.GetFieldData().AddArray(space)
    write_with(vtkXMLPolyDataWriter(), mesh, path)


def _check_claims(data: bytes) -> None:
    if b"<VTKFile" not in data[:1024]:
        raise UnreadableError("is not a VTP file")
    for kind, count in re.findall(_COUNTS, data):
        check_mesh(int(count), 0 if kind == b"Points" else int(count))
        if int(count) > 1000 * len(data):  # beyond what compression achieves
            raise UnreadableError(CUT_SHORT)
    if b"</VTKFile>" not in data[-1024:]:
        raise UnreadableError(CUT_SHORT)
