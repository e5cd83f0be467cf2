"""STL, as text or binary."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.formats.scans.faults import CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.raw import RawMesh, frame_in
from facemark.formats.scans.meshes.text import plain_lines

_HEADER = 80
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read(path: Path) -> RawMesh:
    with path.open("rb") as file:
        start = file.read(1024)
    count = int.from_bytes(start[_HEADER : _HEADER + 4], "little")
    spare = path.stat().st_size - (_HEADER + 4 + count * _FACET.itemsize)
    # Binary files may begin with "solid" too.
    if spare and b"\0" not in start[_HEADER:] and re.match(rb"(?i)\W*solid", start):
        return _read_text(path)
    if spare and b"\0" not in start:
        raise UnreadableError("is not an STL file")
    check_mesh(0, count)
    if spare < 0:
        raise UnreadableError(CUT_SHORT)
    if spare >= _FACET.itemsize:
        raise UnreadableError("is damaged: it holds more than its header says")
    # VTK refuses the whole file for one corner that is not a number, as a scanner's unseen one is.
    corners = np.fromfile(path, _FACET, count, offset=_HEADER + 4)["corners"].reshape(-1, 3)
    triangles = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    return RawMesh(corners, triangles, frame=frame_in(start[:_HEADER]))


def _read_text(path: Path) -> RawMesh:
    from vtkmodules.vtkIOGeometry import vtkSTLReader

    from facemark.formats.scans.meshes.polydata import as_mesh, read_with

    text = plain_lines(path.read_bytes()).strip(b"\0\t\n ")
    if b"endsolid" not in text[text.rfind(b"\n") :].lower().replace(b" ", b""):
        raise UnreadableError(CUT_SHORT)
    # VTK knows no decimal comma or "end facet", and is strict about the first and last line.
    facets = text[text.find(b"\n") : text.rfind(b"\n")].replace(b",", b".").replace(b"end ", b"end")
    dataset = read_with(vtkSTLReader(merging=False), b"solid mesh" + facets + b"\nendsolid\n")
    return replace(as_mesh(dataset), frame=frame_in(text[:1024].partition(b"\n")[0]))
