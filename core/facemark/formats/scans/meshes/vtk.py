"""VTK's legacy format."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOLegacy import vtkPolyDataReader, vtkUnstructuredGridReader

from facemark.formats.scans.faults import CUT_OR_DAMAGED, CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.polydata import as_mesh, read_with
from facemark.formats.scans.meshes.raw import RawMesh, frame_in
from facemark.formats.scans.meshes.text import plain_lines

_HEADER = rb"(?i)# vtk.*\n.*\n\s*(?:(ASCII)|BINARY)\s+DATASET +(?:(POLYDATA)|UNSTRUCTURED_GRID)"
_CELLS = (b"POLYGONS", b"TRIANGLE_STRIPS", b"VERTICES", b"LINES", b"CELLS")
_NEEDED: tuple[bytes, ...] = (b"POINTS", *_CELLS, b"OFFSETS", b"CONNECTIVITY", b"CELL_TYPES")
_NEEDED += (b"POINT_DATA", b"CELL_DATA", b"COLOR_SCALARS")
# VTK crashes on some of these if they are damaged, so it is not shown them.
_OTHERS = rb"FIELD|METADATA|NORMALS|SCALARS|VECTORS|TENSORS|TEXTURE_|LOOKUP_|GLOBAL_|PEDIGREE_"
_SURFACE_CELLS = (5, 7, 9)  # triangle, polygon, quadrilateral


def read(path: Path) -> RawMesh:
    data = path.read_bytes()
    if not (header := re.match(_HEADER, data[:1024])):
        raise UnreadableError("is not a VTK mesh")
    if header[1]:
        data = plain_lines(data).replace(b",", b".")
    sections = re.split(rb"\n(?=%b)" % b"|".join([*_NEEDED, _OTHERS]), data)
    sections = [section for section in sections if section[:20].partition(b" ")[0] in _NEEDED]
    has_offsets = any(section.startswith(b"OFFSETS") for section in sections)
    try:
        for section in filter(lambda each: each.startswith((b"POINTS", *_CELLS)), sections):
            keyword, count, size = section[: (end := section.find(b"\n") + 1) or None].split()
            check_mesh(int(count), int(count) * (keyword in _CELLS))
            if keyword != b"POINTS" and not has_offsets:
                _check_counted_cells(section[end:], int(size), is_text=bool(header[1]))
    except (ValueError, OverflowError):
        raise UnreadableError(CUT_OR_DAMAGED) from None
    if not any(section.startswith(_CELLS) for section in sections):
        raise UnreadableError(CUT_SHORT)
    # VTK takes the layout from the version, and crashes if that is wrong.
    version = b"# vtk DataFile Version " + (b"5.1" if has_offsets else b"4.2")
    data = b"\n".join([version, header[0].partition(b"\n")[2], *sections, b""])
    dataset = read_with(vtkPolyDataReader() if header[2] else vtkUnstructuredGridReader(), data)
    types = None if header[2] else dataset.GetCellTypes()
    if not (header[2] or (types and np.isin(vtk_to_numpy(types), _SURFACE_CELLS).all())):
        raise UnreadableError("holds cells that are not a surface")
    return replace(as_mesh(dataset), frame=frame_in(header[0]))


def _check_counted_cells(data: bytes, size: int, is_text: bool) -> None:
    """Before version 5, each cell's size comes before its corners, and VTK believes it."""
    numbers = np.fromstring(data, int, sep=" ") if is_text else np.frombuffer(data, ">i4", size)
    at = len(numbers) if size % 4 == 0 and (numbers[::4] == 3).all() else 0
    while at < len(numbers) and numbers[at] >= 0:
        at += int(numbers[at]) + 1
    if not at == len(numbers) == size:
        raise UnreadableError(CUT_OR_DAMAGED)
