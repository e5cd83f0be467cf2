"""VTK's legacy format. VTK's own reader of it can crash on a damaged file."""

import re
from array import array
from pathlib import Path

import numpy as np

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.formats.scans.faults import CUT_OR_DAMAGED, CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.raw import (
    RawMesh,
    as_colours,
    fans,
    frame_in,
    frame_mark,
    unstrip,
)
from facemark.formats.scans.meshes.text import read_rows

_HEADER = re.compile(
    rb"(?i)# vtk.*\n.*\n\s*(ASCII|BINARY)\s+DATASET +(?:POLYDATA|UNSTRUCTURED_GRID)"
)
_SECTION = re.compile(
    rb"(?m)^(POINTS|POLYGONS|TRIANGLE_STRIPS|VERTICES|LINES|CELLS|CELL_TYPES|OFFSETS|CONNECTIVITY"
    rb"|POINT_DATA|CELL_DATA|COLOR_SCALARS) ([ -~]*)\r?\n"
)
_WORD = re.compile(rb"\n[A-Z_]{4}")  # begins a section; "NAN" and "INF" are shorter
_TYPES = {b"float": ">f4", b"double": ">f8", b"int": ">i4", b"vtktypeint32": ">i4"}
_TYPES |= {b"vtktypeint64": ">i8", b"vtkIdType": ">i4", b"unsigned_char": "u1"}
_SURFACE_CELLS = (5, 7, 9)  # triangle, polygon, quadrilateral


class _Sections:
    """A position in the file."""

    def __init__(self, data: bytes, at: int, is_text: bool) -> None:
        self.data, self.at, self.is_text = data, at, is_text

    def next(self) -> tuple[bytes, list[bytes]]:
        """The next known keyword and its arguments; an empty keyword at the end."""
        if not (found := _SECTION.search(self.data, self.at)):
            return b"", []
        self.at = found.end()
        return found[1], found[2].split()

    def numbers(self, count: int, kind: bytes) -> np.ndarray:
        start, dtype = self.at, np.dtype(_TYPES[kind])
        if self.is_text:
            word = _WORD.search(self.data, start - 1)
            self.at = word.start() if word else len(self.data)
            values = read_rows(self.data[start : self.at]).values
        else:
            self.at += count * dtype.itemsize
            values = np.frombuffer(self.data[start : self.at], dtype)
        if len(values) != count:
            raise UnreadableError(CUT_OR_DAMAGED)
        return values if self.is_text else values.astype(dtype.newbyteorder("="))

    def cells(self, count: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's size, and the corners of all."""
        check_mesh(0, count)
        if not self.data.startswith(b"OFFSETS", self.at):
            return _counted_cells(self.numbers(size, b"int").astype(np.int64), count)
        sizes = np.diff(self.numbers(count, self.next()[1][0]).astype(np.int64))
        corners = self.numbers(size, self.next()[1][0])
        if (sizes < 0).any() or sizes.sum() != size:
            raise UnreadableError(CUT_OR_DAMAGED)
        return sizes, corners


def read(path: Path) -> RawMesh:
    data = path.read_bytes()
    if not (header := _HEADER.match(data[:1024])):
        raise UnreadableError("is not a VTK mesh")
    sections = _Sections(data, header.end(), is_text=header[1].upper() == b"ASCII")
    vertices, colours, triangles, owner = np.empty((0, 3)), None, [], b""
    try:
        for keyword, arguments in iter(sections.next, (b"", [])):
            match keyword, arguments:
                case b"POINTS", [count, kind]:
                    check_mesh(int(count), 0)
                    vertices = sections.numbers(3 * int(count), kind).reshape(-1, 3)
                case b"POLYGONS" | b"CELLS", [count, size]:
                    triangles.append(fans(*sections.cells(int(count), int(size))))
                case b"TRIANGLE_STRIPS", [count, size]:
                    triangles.append(unstrip(*sections.cells(int(count), int(size))))
                case b"VERTICES" | b"LINES", [count, size]:
                    sections.cells(int(count), int(size))
                    triangles.append(np.empty((0, 3), np.int32))
                case b"CELL_TYPES", [count]:
                    if not np.isin(sections.numbers(int(count), b"int"), _SURFACE_CELLS).all():
                        raise UnreadableError("holds cells that are not a surface")
                case b"POINT_DATA" | b"CELL_DATA", _:
                    owner = keyword
                case b"COLOR_SCALARS", [_, b"3" | b"4" as width] if owner == b"POINT_DATA":
                    values = sections.numbers(int(width) * len(vertices), b"unsigned_char")
                    colours = as_colours(values.reshape(-1, int(width))[:, :3])
    except (ValueError, KeyError, IndexError):
        raise UnreadableError(CUT_OR_DAMAGED) from None
    if not triangles:
        raise UnreadableError(CUT_SHORT)
    return RawMesh(vertices, np.concatenate(triangles), colours, frame=frame_in(header[0]))


def write(surface: Surface, path: Path, frame: Frame | None) -> None:
    """In version 4.2, as many programs read nothing later."""
    count = len(surface.vertices)
    kind = b"float" if surface.vertices.dtype == np.float32 else b"double"
    keyword, cells = b"POLYGONS", surface.triangles
    if not len(cells):
        keyword, cells = b"VERTICES", np.arange(count)[:, None]
    cells = np.insert(cells, 0, cells.shape[1], axis=1).astype(">i4")
    with path.open("wb") as file:
        file.write(f"# vtk DataFile Version 4.2\n{frame_mark(frame)}\nBINARY\n".encode())
        file.write(b"DATASET POLYDATA\nPOINTS %d %b\n" % (count, kind))
        file.write(surface.vertices.astype(_TYPES[kind]).tobytes())
        file.write(b"\n%b %d %d\n%b\n" % (keyword, len(cells), cells.size, cells.tobytes()))
        if surface.colours is not None:
            file.write(b"POINT_DATA %d\nCOLOR_SCALARS RGB 3\n" % count)
            file.write(surface.colours.tobytes() + b"\n")


def _counted_cells(numbers: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The layout before version 5, where each cell's size comes before its corners."""
    if len(numbers) == 4 * count and (numbers[::4] == 3).all():
        return numbers[::4], numbers.reshape(-1, 4)[:, 1:].ravel()
    starts, at = array("q"), 0
    while at < len(numbers) and numbers[at] >= 0:
        starts.append(at)
        at += int(numbers[at]) + 1
    if (at, len(starts)) != (len(numbers), count):
        raise UnreadableError(CUT_OR_DAMAGED)
    return numbers[starts], np.delete(numbers, starts)
