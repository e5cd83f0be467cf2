"""STL, as text or binary."""

import re
from pathlib import Path

import numpy as np

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.formats.scans.faults import CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.raw import RawMesh, frame_in, frame_mark
from facemark.formats.scans.meshes.text import blocks, read_rows, read_text

_HEADER = 80
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read(path: Path) -> RawMesh:
    with path.open("rb") as file:
        start = file.read(1024)
    count = int.from_bytes(start[_HEADER : _HEADER + 4], "little")
    spare = path.stat().st_size - (_HEADER + 4 + count * _FACET.itemsize)
    # Binary files may begin with "solid" too.
    if spare and b"\0" not in start[_HEADER:] and re.match(rb"(?i)\W*solid", start):
        header, corners = _read_text(path)
    elif spare and b"\0" not in start:
        raise UnreadableError("is not an STL file")
    else:
        check_mesh(0, count)
        if spare < 0:
            raise UnreadableError(CUT_SHORT)
        if spare >= _FACET.itemsize:
            raise UnreadableError("is damaged: it holds more than its header says")
        header = start[:_HEADER]
        corners = np.fromfile(path, _FACET, count, offset=_HEADER + 4)["corners"].reshape(-1, 3)
    triangles = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    return RawMesh(corners, triangles, frame=frame_in(header))


def write(surface: Surface, path: Path, frame: Frame | None) -> None:
    facets = np.zeros(len(surface.triangles), _FACET)
    facets["corners"] = surface.vertices[surface.triangles]
    a, b, c = facets["corners"].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    facets["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-30)
    header = frame_mark(frame).encode().ljust(_HEADER) + len(facets).to_bytes(4, "little")
    with path.open("wb") as file:
        file.writelines([header, facets.data])


def _read_text(path: Path) -> tuple[bytes, np.ndarray]:
    text = read_text(path)
    if b"endsolid" not in text.rstrip(b"\0\t\n ").rpartition(b"\n")[2].lower().replace(b" ", b""):
        raise UnreadableError(CUT_SHORT)
    corners, facets = [], 0
    for block in map(bytes.lower, blocks(text)):
        lines = re.findall(rb"(?m)^[ \t]*vertex([^\n]*)", block)
        corners.append(read_rows(b"\n".join(lines)).columns(3))
        facets += block.count(b"endloop")
    if sum(map(len, corners)) != 3 * facets:
        raise UnreadableError("is damaged: a facet does not have three corners")
    return text[:1024].lstrip().partition(b"\n")[0], np.concatenate(corners)
