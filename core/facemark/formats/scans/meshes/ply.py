"""PLY, as text or binary. Its header gives NumPy the type of each element's rows.

VTK crashes on a face whose vertex is not there, and only reading every face would show that.
"""

import re
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np

from facemark.anatomy.surface import Texture
from facemark.formats.scans.faults import CUT_SHORT, DAMAGED_HEADER, UnreadableError, check_mesh
from facemark.formats.scans.meshes.materials import LONGEST_PLY_HEADER, ply_images
from facemark.formats.scans.meshes.raw import RawMesh, as_colours, fans, frame_in
from facemark.formats.scans.meshes.text import numbers_in

_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
_TYPES |= {"float": "f", "double": "d"}
_TYPES |= {np.dtype(code).name: code for code in [*_TYPES.values(), "q", "Q"]}

_Properties = dict[str, list[struct.Struct]]  # by name: a list's length, if it is one, and a value


def read(path: Path) -> RawMesh:
    data = path.read_bytes()
    if not re.match(rb"(?i)(\xef\xbb\xbf)?\s*ply\s", data):
        raise UnreadableError("is not a PLY file")
    end = re.search(rb"(?i)[\r\n]\s*?end_header[ \t]*(\r\n|\n|\r)", data[:LONGEST_PLY_HEADER])
    if not end:
        raise UnreadableError(CUT_SHORT)
    return parse(data[: end.start()], memoryview(data)[end.end() :], path.parent)


def parse(header: bytes, body: memoryview, folder: Path) -> RawMesh:
    is_text, elements = _parse_header(header.decode("latin-1"))
    body = numbers_in(bytes(body)).view(np.uint8).data if is_text else body
    tables, at = {}, 0
    for name, (count, properties) in elements.items():
        tables[name], at = _tables(properties, count, body, at)
    if bytes(body[at:]).strip(b"" if is_text else b"\0\r\n "):
        raise UnreadableError("is damaged: it holds more than its header says")

    vertex, *uneven = tables.get("vertex", [np.empty(0, [])])
    if uneven or (vertices := _columns(vertex, "x y z")) is None:
        raise UnreadableError("holds no vertices")
    faces = tables.get("face", [])
    lists = [_list(each, "vertex_indices", "vertex_index") for each in faces]
    polygons = [fans(*each) for each in lists if each]
    if len(polygons) < len(faces) or (not faces and "tristrips" in tables):
        raise UnreadableError("keeps its faces in a form that Facemark does not read")
    triangles = np.concatenate(polygons) if faces else np.empty((0, 3), np.int32)
    colours = _columns(vertex, "red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
    colours = None if colours is None else as_colours(colours)
    textures, notes = _textures(folder, ply_images(header), vertex, faces, polygons)
    return RawMesh(vertices, triangles, colours, textures, frame_in(header), notes=notes)


def _parse_header(header: str) -> tuple[bool, dict[str, tuple[int, _Properties]]]:
    """Whether it is text, whose numbers all become doubles, and the elements that have rows."""
    elements: dict[str, tuple[int, _Properties]] = {}
    order, properties = "", _Properties()
    try:
        for line in re.split(r"[\r\n]", header.lower()):
            match line.split():
                case ["format", name, *_]:
                    order = _ORDERS[name]
                case ["element", name, count]:
                    check_mesh(int(count), int(count) if name == "face" else 0)
                    elements[name] = int(count), (properties := {})
                case ["property", *kinds, name] if kinds[:-2] == ["list"] or len(kinds) == 1:
                    codes = [_TYPES[kind] for kind in kinds[-2:]]
                    types = [struct.Struct("d" if order == "=" else order + c) for c in codes]
                    # Of two properties with one name the first counts, but both take room.
                    properties[f"{name} {len(properties)}" if name in properties else name] = types
                case ["element" | "property", *_]:
                    raise UnreadableError(DAMAGED_HEADER)
    except (KeyError, ValueError):
        raise UnreadableError(DAMAGED_HEADER) from None
    elements = {name: element for name, element in elements.items() if element[0]}
    if not order or not all(properties for _, properties in elements.values()):
        raise UnreadableError(DAMAGED_HEADER)
    return order == "=", elements


def _tables(
    properties: _Properties, count: int, body: memoryview, at: int
) -> tuple[list[np.ndarray], int]:
    """An element's rows, in a table for each length of their lists, and where they end."""
    lengths, end = _row_at(properties, body, at)
    if (last := at + count * (end - at)) <= len(body):
        table = _table(properties, lengths, body[at:last])
        if all((table[f"{name} length"] == length).all() for name, length in lengths):
            return [table], last
    if not lengths:
        raise UnreadableError(CUT_SHORT)
    groups = defaultdict[tuple, bytearray](bytearray)
    for _ in range(count):
        lengths, end = _row_at(properties, body, at)
        groups[lengths] += body[at:end]
        at = end
    return [_table(properties, *group) for group in groups.items()], at


def _row_at(properties: _Properties, body: memoryview, at: int) -> tuple[tuple, int]:
    """The name and length of each list in a row, and where the row ends."""
    lengths: tuple = ()
    for name, types in properties.items():
        length = 1
        if len(types) > 1:
            (length,) = types[0].unpack_from(body, at) if at + types[0].size <= len(body) else (1,)
            if not 0 <= length < len(body) or length % 1:
                raise UnreadableError("is cut short or damaged: a face is incomplete")
            lengths, at = (*lengths, (name, int(length))), at + types[0].size
        at += int(length) * types[-1].size
    if at > len(body):
        raise UnreadableError(CUT_SHORT)
    return lengths, at


def _table(properties: _Properties, lengths: tuple, rows: memoryview | bytearray) -> np.ndarray:
    fields: list[tuple] = []
    for name, (*prefix, value) in properties.items():
        fields += [(f"{name} length", each.format) for each in prefix]
        fields.append((name, value.format, (dict(lengths)[name],) if prefix else ()))
    return np.frombuffer(rows, fields)


def _columns(table: np.ndarray, *choices: str) -> np.ndarray | None:
    """The first of the choices of plain properties, such as "x y z", that the table has."""
    for names in map(str.split, choices):
        if all(name in (table.dtype.names or ()) and table[name].ndim == 1 for name in names):
            return np.column_stack([table[name] for name in names])
    return None


def _list(table: np.ndarray, *names: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Each row's length, and the values of all, for the first of these lists that the table has."""
    held = (table[name] for name in names if f"{name} length" in (table.dtype.names or ()))
    return next(((np.broadcast_to(rows.shape[1], len(rows)), rows.ravel()) for rows in held), None)


def _textures(
    folder: Path,
    images: list[str],
    vertex: np.ndarray,
    faces: list[np.ndarray],
    polygons: list[np.ndarray],
) -> tuple[tuple[Texture, ...], tuple[str, ...]]:
    if not (images and faces):
        return (), ()
    from facemark.formats.scans.meshes.textures import load_textures

    per_vertex, uv, image_of = _columns(vertex, "s t", "u v", "texture_u texture_v"), [], []
    for face, triangles in zip(faces, polygons, strict=True):
        each, per_corner = len(triangles) // len(face), _list(face, "texcoord")
        if per_corner and per_corner[0][0] == 2 * (each + 2):
            uv.append(fans(per_corner[0] // 2, per_corner[1].reshape(-1, 2)))
        elif per_vertex is not None:
            uv.append(per_vertex.take(triangles.astype(int), axis=0, mode="clip"))
        else:
            uv.append(np.full((len(triangles), 3, 2), np.nan))
        numbers = _columns(face, "texnumber")
        image_of.append(np.repeat(np.zeros(len(face)) if numbers is None else numbers, each))
    return load_textures(folder, images, np.concatenate(image_of), np.concatenate(uv))
