"""OFF, with or without colours. Below its header it is a text PLY."""

import re
from dataclasses import replace
from pathlib import Path

from facemark.formats.scans.faults import CUT_OR_DAMAGED, UnreadableError
from facemark.formats.scans.meshes import ply
from facemark.formats.scans.meshes.raw import RawMesh, frame_in
from facemark.formats.scans.meshes.text import plain_lines, without_comments

_HEADER = re.compile(rb"(?i)\s*(?:ST)?(C?)(N?)OFF\s*(\d{1,18})[ \t]+(\d{1,18}).*")


def read(path: Path) -> RawMesh:
    text = plain_lines(path.read_bytes())
    if not (found := _HEADER.match(plain := without_comments(text))):
        raise UnreadableError("is not an OFF file in text form")
    (coloured, has_normals, vertices, faces), body = found.groups(), plain[found.end() :]
    names = (b"x y z" + b" nx ny nz" * len(has_normals) + b" r g b" * len(coloured)).split()
    lines = [b"format ascii", b"element vertex " + vertices]
    lines += [b"property double " + name for name in names]
    header = b"\n".join([*lines, b"element face " + faces, b"property list int int vertex_index"])
    try:
        mesh = ply.parse(header, memoryview(body), path.parent)
    except UnreadableError:
        if int(vertices) + int(faces) != len(rows := re.findall(rb"\S.*", body)):
            raise
        mesh = ply.parse(header, _trimmed(rows, int(vertices), len(names)), path.parent)
    return replace(mesh, frame=frame_in(text[:1024]))


def _trimmed(rows: list[bytes], vertices: int, width: int) -> memoryview:
    """Without what any line may have at its end, such as a face's colour."""
    for number, words in enumerate(map(bytes.split, rows)):
        kept = width if number < vertices else 1 + int(words[0]) if words[0].isdigit() else 0
        if not 0 < kept <= len(words):
            raise UnreadableError(CUT_OR_DAMAGED)
        rows[number] = b" ".join(words[:kept])
    return memoryview(b"\n".join(rows))
