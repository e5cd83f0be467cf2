"""OFF, with or without colours."""

import re
from pathlib import Path

import numpy as np

from facemark.formats.scans.faults import CUT_SHORT, DAMAGED_HEADER, UnreadableError, check_mesh
from facemark.formats.scans.meshes.raw import RawMesh, as_colours, fans, frame_in
from facemark.formats.scans.meshes.text import read_rows, read_text, without_comments

_HEADER = re.compile(rb"(?i)\s*(?:ST)?(C?)(N?)OFF\s*(\d{1,18})[ \t]+(\d{1,18})[^\n]*")


def read(path: Path) -> RawMesh:
    text = read_text(path)
    body = without_comments(text)
    if not (header := _HEADER.match(body)):
        raise UnreadableError("is not an OFF file in text form")
    vertex_count, face_count = int(header[3]), int(header[4])
    check_mesh(vertex_count, face_count)
    rows = read_rows(body[header.end() :])
    if surplus := len(rows.counts) - vertex_count - face_count:
        raise UnreadableError(CUT_SHORT if surplus < 0 else DAMAGED_HEADER)
    vertices, faces = rows.between(0, vertex_count), rows.between(vertex_count, len(rows.counts))
    sizes = faces.columns(1)[:, 0].astype(np.int64)
    triangles = fans(sizes, faces.take(np.ones_like(sizes), sizes))
    colours = as_colours(vertices.columns(9 if header[2] else 6)[:, -3:]) if header[1] else None
    return RawMesh(vertices.columns(3), triangles, colours, frame=frame_in(text[:1024]))
