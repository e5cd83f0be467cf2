"""PLY, as text or binary."""

import re
from array import array
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface, Texture
from facemark.formats.scans.faults import (
    CUT_SHORT,
    DAMAGED_HEADER,
    UnreadableError,
    check_mesh,
)
from facemark.formats.scans.meshes.materials import ply_images
from facemark.formats.scans.meshes.raw import RawMesh, as_colours, fans, frame_in, frame_mark, spans
from facemark.formats.scans.meshes.text import Rows, plain_lines, read_rows

_LONGEST_HEADER = 2**20
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}
_TYPES |= {np.dtype(code).name: code for code in [*_TYPES.values(), "i8", "u8"]}

# For each property its values, row after row, and for a list also each row's length.
_Table = dict[str, tuple[np.ndarray, np.ndarray | None]]


@dataclass(frozen=True)
class _Property:
    name: str
    dtype: np.dtype
    length_dtype: np.dtype | None  # None unless it is a list


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read(path: Path) -> RawMesh:
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
        if not re.match(rb"(?i)(\xef\xbb\xbf)?\s*ply\s", start):
            raise UnreadableError("is not a PLY file")
        if not (end := re.search(rb"(?i)[\r\n]\s*?end_header[ \t]*(\r\n|\n|\r)", start)):
            raise UnreadableError(CUT_SHORT)
        header = start[: end.start()]
        is_text, elements = _parse_header(header.decode("latin-1"))
        file.seek(end.end())
        tables = (_text_tables if is_text else _binary_tables)(file.read(), elements)

    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    if (vertices := _columns(vertex, "x y z")) is None:
        raise UnreadableError("holds no vertices")
    colours = _columns(vertex, "red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
    corners, sizes = face.get("vertex_indices") or face.get("vertex_index") or (np.empty(0), None)
    if sizes is None and (face or "tristrips" in tables):
        raise UnreadableError("keeps its faces in a form that Facemark does not read")
    triangles = np.empty((0, 3), np.int32) if sizes is None else fans(sizes, corners)
    names = ply_images(header)
    textures, notes = _textures(path.parent, names, vertex, face, sizes, triangles)
    colours = None if colours is None else as_colours(colours)
    return RawMesh(vertices, triangles, colours, textures, frame_in(header), notes=notes)


def write(surface: Surface, path: Path, frame: Frame | None) -> None:
    kind = "float" if surface.vertices.dtype == np.float32 else "double"
    fields = {"x y z": (kind, surface.vertices)}
    if surface.colours is not None:
        fields["red green blue"] = ("uchar", surface.colours)
    lines = ["ply", "format binary_little_endian 1.0", f"comment {frame_mark(frame)}"]
    lines.append(f"element vertex {len(surface.vertices)}")
    layout = [(names, "<" + _TYPES[kind], 3) for names, (kind, _) in fields.items()]
    vertices = np.empty(len(surface.vertices), layout)
    for names, (kind, values) in fields.items():
        lines += [f"property {kind} {name}" for name in names.split()]
        vertices[names] = values
    lines += [f"element face {len(surface.triangles)}", "property list uchar int vertex_indices"]
    faces = np.empty(len(surface.triangles), [("size", "u1"), ("corners", "<i4", 3)])
    faces["size"], faces["corners"] = 3, surface.triangles
    with path.open("wb") as file:
        file.writelines(["\n".join([*lines, "end_header\n"]).encode(), vertices.data, faces.data])


def _parse_header(header: str) -> tuple[bool, list[_Element]]:
    order, elements = "", []
    try:
        for line in re.split(r"[\r\n]", header.lower()):
            match line.split():
                case ["format", name, *_]:
                    order = _ORDERS[name]
                case ["element", name, count]:
                    elements.append(_Element(name, int(count)))
                case ["property", "list", length, kind, name]:
                    types = np.dtype(order + _TYPES[kind]), np.dtype(order + _TYPES[length])
                    elements[-1].properties.append(_Property(name, *types))
                case ["property", kind, name]:
                    dtype = np.dtype(order + _TYPES[kind])
                    elements[-1].properties.append(_Property(name, dtype, None))
                case ["element" | "property", *_]:
                    raise UnreadableError(DAMAGED_HEADER)
    except (KeyError, IndexError, ValueError):
        raise UnreadableError(DAMAGED_HEADER) from None
    for element in elements:
        check_mesh(element.count, element.count if element.name == "face" else 0)
    elements = [element for element in elements if element.count]
    if not order or not all(element.properties for element in elements):
        raise UnreadableError(DAMAGED_HEADER)
    return order == "=", elements


def _text_tables(body: bytes, elements: list[_Element]) -> dict[str, _Table]:
    rows = read_rows(plain_lines(body))
    claimed = sum(element.count for element in elements)
    if len(rows.counts) != claimed:
        raise UnreadableError(CUT_SHORT if len(rows.counts) < claimed else DAMAGED_HEADER)
    tables, first = {}, 0
    for element in elements:
        tables[element.name] = _text_table(rows.between(first, first + element.count), element)
        first += element.count
    return tables


def _text_table(rows: Rows, element: _Element) -> _Table:
    table: _Table = {}
    column, one = np.zeros(element.count, np.int64), np.ones(element.count, np.int64)
    for item in element.properties:
        values, lengths = rows.take(column, one), None
        column += 1
        if item.length_dtype:
            lengths = values.astype(np.int64)
            values = rows.take(column, lengths)
            column += lengths
        table[item.name] = values.astype("u1") if item.dtype == "u1" else values, lengths
    return table


def _binary_tables(body: bytes, elements: list[_Element]) -> dict[str, _Table]:
    tables, start = {}, 0
    for element in elements:
        tables[element.name], start = _even_table(body, start, element) or _ragged_table(
            body, start, element
        )
    if len(body[start:].strip(b"\0\r\n ")) > 0:
        raise UnreadableError("is damaged: it holds more than its header says")
    return tables


def _even_table(body: bytes, start: int, element: _Element) -> tuple[_Table, int] | None:
    """The table and its end, if each list is as long in every row as in the first."""
    starts, lengths, end = _walk(body, start, element, rows=1)
    stride = end - start
    if start + stride * element.count > len(body):
        return None
    table: _Table = {}
    for item, (first,), (length,) in zip(element.properties, starts, lengths, strict=True):
        strides = stride, item.dtype.itemsize
        values = np.ndarray((element.count, length), item.dtype, body, first, strides)
        sizes = None
        if item.length_dtype:
            offset = first - item.length_dtype.itemsize
            sizes = np.ndarray(element.count, item.length_dtype, body, offset, (stride,))
            if (sizes != length).any():
                return None
        table[item.name] = values.reshape(-1), sizes
    return table, start + stride * element.count


def _ragged_table(body: bytes, start: int, element: _Element) -> tuple[_Table, int]:
    if not any(item.length_dtype for item in element.properties):
        raise UnreadableError(CUT_SHORT)
    starts, lengths, end = _walk(body, start, element, element.count)
    table: _Table = {}
    for item, firsts, sizes in zip(element.properties, starts, lengths, strict=True):
        places = spans(firsts, sizes * item.dtype.itemsize)
        values = np.frombuffer(body, np.uint8)[places].view(item.dtype)
        table[item.name] = values, sizes if item.length_dtype else None
    return table, end


def _walk(body: bytes, at: int, element: _Element, rows: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Where the values of each property start (P, rows), how many they are, and the end."""
    layout = [
        (item.length_dtype.itemsize if item.length_dtype else 0, item.dtype.itemsize)
        for item in element.properties
    ]
    if at + rows * sum(prefix or size for prefix, size in layout) > len(body):
        raise UnreadableError(CUT_SHORT)
    big = any(">" in (p.dtype.str + str(p.length_dtype)) for p in element.properties)
    found = array("q")
    for _ in range(rows):
        for prefix, size in layout:
            length = int.from_bytes(body[at : at + prefix], "big" if big else "little")
            length = length if prefix else 1
            first, at = at + prefix, at + prefix + length * size
            if at > len(body):
                raise UnreadableError(CUT_SHORT)
            found.extend((first, length))
    starts, lengths = np.reshape(found, (rows, -1, 2)).T
    return starts, lengths, at


def _columns(table: _Table, *choices: str) -> np.ndarray | None:
    """The first of the choices of plain properties, such as "x y z", that the table has."""
    for names in map(str.split, choices):
        if all(name in table and table[name][1] is None for name in names):
            return np.column_stack([table[name][0] for name in names])
    return None


def _textures(
    folder: Path,
    names: list[str],
    vertex: _Table,
    face: _Table,
    sizes: np.ndarray | None,
    triangles: np.ndarray,
) -> tuple[tuple[Texture, ...], tuple[str, ...]]:
    if not names or sizes is None:
        return (), ()
    from facemark.formats.scans.meshes.textures import load_textures

    per_corner, lengths = face.get("texcoord", (np.empty(0), None))
    per_vertex = _columns(vertex, "s t", "u v", "texture_u texture_v")
    if lengths is not None and (lengths == 2 * sizes.astype(int)).all():
        uv = fans(sizes, per_corner.reshape(-1, 2))
    elif per_vertex is not None:
        uv = per_vertex.take(triangles.astype(int), axis=0, mode="clip")
    else:
        return (), ()
    numbers = _columns(face, "texnumber")
    image_of = np.zeros(len(sizes)) if numbers is None else numbers[:, 0]
    return load_textures(folder, names, np.repeat(image_of, (sizes.astype(int) - 2).clip(0)), uv)
