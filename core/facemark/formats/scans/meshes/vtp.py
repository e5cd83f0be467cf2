"""VTK's XML meshes."""

import re
from dataclasses import replace
from pathlib import Path

from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from facemark.formats.scans.faults import CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.polydata import as_mesh, read_with
from facemark.formats.scans.meshes.raw import RawMesh, frame_in

_COUNTS = rb"NumberOf(Points|Polys|Strips|Verts|Lines) *= *[\"'] *(\d{1,18})"


def read(path: Path) -> RawMesh:
    data = path.read_bytes()
    _check_claims(data)
    dataset = read_with(vtkXMLPolyDataReader(), data)
    space = dataset.GetFieldData().GetAbstractArray("SPACE")
    stated = space.GetVariantValue(0).ToString() if space and space.GetNumberOfValues() else ""
    return replace(as_mesh(dataset), frame=frame_in(f"SPACE={stated}".encode()))


def _check_claims(data: bytes) -> None:
    if b"<VTKFile" not in data[:1024]:
        raise UnreadableError("is not a VTP file")
    for kind, count in re.findall(_COUNTS, data):
        check_mesh(int(count), 0 if kind == b"Points" else int(count))
        if int(count) > 1000 * len(data):  # beyond what compression achieves
            raise UnreadableError(CUT_SHORT)
    if b"</VTKFile>" not in data[-1024:]:
        raise UnreadableError(CUT_SHORT)
