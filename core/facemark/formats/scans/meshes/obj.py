"""Wavefront OBJ, with vertex colours or any number of textures.

VTK's reader cuts a material's name at its first space, which gives faces the wrong texture.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Surface, Texture
from facemark.formats.scans.faults import CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.materials import as_name, colour_images, find_libraries
from facemark.formats.scans.meshes.raw import RawMesh, as_colours, fans, frame_in, frame_mark
from facemark.formats.scans.meshes.text import (
    blocks,
    count_words,
    read_rows,
    read_text,
    without_comments,
)

_HEADER_BYTES = 4096
_MOST_UNUSED = 0.05  # of the vertices, in a file that is whole
_COUNT = re.compile(rb"(?m)^#+ *(vertices|faces): *(\d{1,18}) *$")


@dataclass
class _Parts:
    """What the blocks read so far hold."""

    vertices: list[np.ndarray] = field(default_factory=list)
    colours: list[np.ndarray] = field(default_factory=list)
    uv: list[np.ndarray] = field(default_factory=list)
    corners: list[np.ndarray] = field(default_factory=list)  # (T, 3, 2): vertex, and uv or -1
    materials: list[tuple[int, bytes]] = field(default_factory=list)  # first triangle, name
    libraries: list[bytes] = field(default_factory=list)
    faces: int = 0


def read(path: Path) -> RawMesh:
    text = read_text(path)
    parts = _Parts()
    for block in blocks(text.replace(b"\\\n", b" ")):
        _read_block(block, parts)
    if not sum(map(len, parts.vertices)):
        raise UnreadableError("holds no vertices")
    vertices, corners = np.concatenate(parts.vertices), np.concatenate(parts.corners)
    header = text[:_HEADER_BYTES]
    _check_whole(text, parts, vertices, corners[..., 0])
    colours = np.concatenate(parts.colours)
    textures, notes = _textures(path, parts, corners[..., 1])
    return RawMesh(
        vertices,
        corners[..., 0],
        as_colours(colours) if len(colours) == len(vertices) else None,
        textures,
        frame_in(header),
        _unit(header),
        notes,
    )


def write(surface: Surface, path: Path, frame: Frame | None) -> None:
    vertices = surface.vertices
    if surface.colours is not None:
        vertices = np.hstack([vertices, surface.colours / 255])
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(f"# {frame_mark(frame)}\n")
        file.write(f"# Vertices: {len(vertices)}\n# Faces: {len(surface.triangles)}\n")
        lines = {"v" + " %.9g" * vertices.shape[1]: vertices, "f %d %d %d": surface.triangles + 1}
        for line, table in lines.items():
            for rows in np.array_split(table, 1 + len(table) // 50_000):
                file.write(f"{line}\n" * len(rows) % tuple(rows.ravel().tolist()))


def _read_block(block: bytes, parts: _Parts) -> None:
    block = without_comments(re.sub(rb"1\.#\w+", b"nan", block) if b".#" in block else block)
    block = block.replace(b"\t", b" ")
    if block.startswith(b" ") or b"\n " in block:
        block = re.sub(rb"(?m)^ +", b"", block)
    letters = np.frombuffer(block, np.uint8).copy()
    ends = np.flatnonzero(letters == ord("\n")) + 1
    starts = np.concatenate([[0], ends[:-1]])
    opening = letters.take(starts[:, None] + np.arange(3), mode="clip")
    opening[(opening >= ord("A")) & (opening <= ord("Z"))] += ord("a") - ord("A")

    def lines(keyword: bytes) -> np.ndarray:
        return np.logical_and.reduce([opening[:, at] == byte for at, byte in enumerate(keyword)])

    def rest_of(chosen: np.ndarray, skipped: int) -> bytes:
        letters[starts[chosen, None] + np.arange(skipped)] = ord(" ")
        return letters[np.repeat(chosen, ends - starts)].tobytes() if chosen.any() else b""

    is_vertex, is_uv, is_face = lines(b"v "), lines(b"vt "), lines(b"f ")
    # A negative index counts back from the line that uses it.
    earlier = [sum(map(len, parts.vertices)), sum(map(len, parts.uv))]
    defined = np.column_stack([np.cumsum(is_vertex), np.cumsum(is_uv)])[is_face] + earlier
    sizes, indices = _faces(rest_of(is_face, 1))
    indices += np.where(indices < 0, np.repeat(defined, sizes, axis=0), -1)

    triangles = np.zeros(len(starts), np.int64)
    triangles[is_face] = sizes - 2
    before = np.cumsum(triangles) + sum(map(len, parts.corners))
    for line in np.flatnonzero(lines(b"use") | lines(b"mtl")):
        keyword, _, name = block[starts[line] : ends[line]].partition(b" ")
        if keyword.lower() == b"usemtl":
            parts.materials.append((before[line], name.strip()))
        elif keyword.lower() == b"mtllib":
            parts.libraries.append(name.strip())

    rows = read_rows(rest_of(is_vertex, 1))
    if len(rows.counts) != is_vertex.sum():
        raise UnreadableError("is cut short or damaged: a vertex has no numbers")
    parts.vertices.append(rows.columns(3))
    parts.colours.append(rows.columns(6)[:, 3:] if (rows.counts >= 6).all() else np.empty((0, 3)))
    parts.uv.append(read_rows(rest_of(is_uv, 2).replace(b"\n", b" 0\n")).columns(2))
    parts.corners.append(fans(sizes, indices.clip(-1, 2**31 - 1).astype(np.int32)))
    parts.faces += len(sizes)


def _faces(text: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Each face's size (F,), and each corner's vertex and uv (C, 2) as written; no uv is 0."""
    sizes = count_words(text)
    rows = read_rows(text.replace(b"//", b"/0/").replace(b"/", b" "))
    if (sizes < 3).any() or len(rows.counts) != len(sizes) or (rows.counts % sizes).any():
        raise UnreadableError("is cut short or damaged: a face is incomplete")
    widths = np.repeat(rows.counts // sizes, sizes)
    firsts = np.cumsum(widths) - widths
    uv = np.where(widths > 1, rows.values.take(firsts + 1, mode="clip"), 0)
    return sizes, np.column_stack([rows.values[firsts], uv]).astype(np.int64)


def _check_whole(text: bytes, parts: _Parts, vertices: np.ndarray, triangles: np.ndarray) -> None:
    """OBJ has no end mark, so only counts, unused vertices or a wild last face show a cut."""
    held = {b"vertices": len(vertices), b"faces": max(parts.faces, len(triangles))}
    for things, stated in re.findall(_COUNT, text[:_HEADER_BYTES].lower()):
        if int(stated) > held[things]:
            check_mesh(int(stated), int(stated) if things == b"faces" else 0)
            raise UnreadableError(CUT_SHORT)
    last_line = text[text.rfind(b"\n") + 1 :].strip()
    broken_off = bool(last_line) and not last_line.startswith(b"#")
    if not len(triangles):
        if broken_off or any(map(len, parts.uv)):
            raise UnreadableError("is cut short: it ends before its faces")
        return
    vertex_count = len(vertices)
    if broken_off and len(triangles) > 20:
        sizes = np.ptp(vertices.take(triangles[-1000:], axis=0, mode="clip"), axis=1).max(axis=1)
        if sizes[-1] > 1.5 * sizes[:-1].max():  # its last index has lost a digit
            raise UnreadableError(CUT_SHORT)
    used = np.zeros(vertex_count, bool)
    used[triangles.clip(0, vertex_count - 1)] = True
    unused = vertex_count - used.sum()
    if unused > max(20, (0 if broken_off else _MOST_UNUSED) * vertex_count):
        raise UnreadableError(f"seems cut short: {unused:,} of its vertices belong to no face")


def _unit(header: bytes) -> Unit | None:
    """What Mimics and 3-matic state."""
    stated = re.search(rb"1 unit = (\d+\.?\d*) mm", header)
    return next((unit for unit in Unit if stated and float(stated[1]) == unit.millimetres), None)


def _textures(
    path: Path, parts: _Parts, uv_corners: np.ndarray
) -> tuple[tuple[Texture, ...], tuple[str, ...]]:
    uv = np.concatenate([*parts.uv, np.full((1, 2), np.nan)])
    if len(uv) == 1 or not parts.libraries:
        return (), ()
    from facemark.formats.scans.meshes.textures import load_textures

    if not (libraries := find_libraries(path, list(map(as_name, parts.libraries)))):
        return (), ("The material file is missing, so no texture is shown.",)
    images = {name: image for each in libraries for name, image in colour_images(each).items()}
    names = list(dict.fromkeys(images.values()))
    numbers = {material: names.index(image) for material, image in images.items()}
    firsts = [0, *(first for first, _ in parts.materials), len(uv_corners)]
    before_any = 0 if len(names) == 1 and not parts.materials else -1
    runs = [before_any, *(numbers.get(as_name(name), -1) for _, name in parts.materials)]
    image_of = np.repeat(runs, np.diff(firsts))
    return load_textures(path.parent, names, image_of, uv[uv_corners.clip(max=len(uv) - 1)])
