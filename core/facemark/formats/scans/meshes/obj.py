"""Wavefront OBJ, with vertex colours or any number of textures.

VTK crashes on a face whose texture coordinate or normal is not there. So it is given no slashes: it
takes every index for a corner, or else reads the texture coordinates as a second mesh.
"""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from vtkmodules.vtkIOGeometry import vtkOBJReader

from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Texture
from facemark.formats.scans.faults import CUT_SHORT, UnreadableError, check_mesh
from facemark.formats.scans.meshes.materials import as_name, colour_images, find_libraries
from facemark.formats.scans.meshes.polydata import cells_of, points_of, read_with
from facemark.formats.scans.meshes.raw import RawMesh, as_colours, fans, frame_in
from facemark.formats.scans.meshes.text import blocks, plain_lines, plain_numbers

_HEADER_BYTES = 4096
_MOST_UNUSED = 0.05  # of the vertices, in a file that is whole
_COUNT = re.compile(rb"(?m)^#+ *(vertices|faces): *(\d{1,18}) *$")
_OTHER_LINES = rb"\n(?![vf] ).*+(?:\n(?![vf] ).*+)*+"
_LONG_VERTEX = rb"(\nv ++\S++ ++\S++ ++\S++) ++(\S.*+)"
_FACE_WITHOUT_UV = rb"\nf ++-?+\d++(?!/[-\d]).*"


def read(path: Path) -> RawMesh:
    text = plain_lines(path.read_bytes()).replace(b"\\\n", b" ").replace(b"\t", b" ")
    text = re.sub(rb"\n +", b"\n", b"\n" + text)
    plain = plain_numbers(text)
    if b"\nv " not in plain:
        raise UnreadableError("holds no vertices")
    width = _indices_to_a_corner(plain)
    vertices, sizes, indices, colours = _polygons(plain.replace(b"/", b" ") if width > 1 else plain)
    sizes, indices = sizes // width, indices.reshape(-1, width)
    triangles, header = fans(sizes, indices[:, 0]), text[:_HEADER_BYTES]
    _check_whole(text, vertices, triangles)
    textures, notes = _textures(path, text, plain, sizes, indices)
    return RawMesh(vertices, triangles, colours, textures, frame_in(header), _unit(header), notes)


def _indices_to_a_corner(plain: bytes) -> int:
    """3 if every corner is like 7/8/9, 2 if like 7/8, and otherwise 1."""
    other_face = rb"\nf (?! *+(?:\d++(?:/[1-9]\d*+){%d}+ *+){3,}+(?:\n|\Z))"
    return next((more + 1 for more in (2, 1) if not re.search(other_face % more, plain)), 1)


def _polygons(plain: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
    """The vertices, each face's size, the corners of all, and the colours."""
    kept, extras = [], []
    for block in blocks(plain):  # VTK would round the colours down, and take 2 to 255 for white
        parts = re.split(_LONG_VERTEX, re.sub(rb"/\S*+", b"", re.sub(_OTHER_LINES, b"", block)))
        extras += parts[2::3]
        del parts[2::3]
        kept.append(b"".join(parts))
    dataset = read_with(vtkOBJReader(), b"".join([*kept, b"\n"]))
    vertices, colours = points_of(dataset), None
    if len(extras) == len(vertices):
        with suppress(ValueError):
            colours = as_colours(np.loadtxt(extras, usecols=range(3), ndmin=2, encoding="latin-1"))
    return vertices, *cells_of(dataset.GetPolys()), colours


def _check_whole(text: bytes, vertices: np.ndarray, triangles: np.ndarray) -> None:
    """OBJ has no end mark, so only counts, unused vertices or a wild last face show a cut."""
    held = {b"vertices": len(vertices), b"faces": len(triangles)}
    for things, stated in re.findall(_COUNT, text[:_HEADER_BYTES].lower()):
        if int(stated) > held[things]:
            check_mesh(int(stated), int(stated) if things == b"faces" else 0)
            raise UnreadableError(CUT_SHORT)
    last_line = text[text.rfind(b"\n") + 1 :].strip()
    broken_off = bool(last_line) and not last_line.startswith(b"#")
    if not len(triangles):
        if broken_off or b"\nvt " in text:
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
    path: Path, text: bytes, plain: bytes, sizes: np.ndarray, indices: np.ndarray
) -> tuple[tuple[Texture, ...], tuple[str, ...]]:
    if not (len(sizes) and b"\nmtllib " in plain and b"\nvt " in plain):
        return (), ()
    from facemark.formats.scans.meshes.textures import load_textures

    lower = text.lower()
    if not (libraries := find_libraries(path, _names(b"mtllib", text, lower))):
        return (), ("The material file is missing, so no texture is shown.",)
    images = {name: image for each in libraries for name, image in colour_images(each).items()}
    names, materials = list(dict.fromkeys(images.values())), _names(b"usemtl", text, lower)
    numbers = {material: names.index(image) for material, image in images.items()}
    runs = [0 if len(names) == 1 and not materials else -1]
    runs += [numbers.get(material, -1) for material in materials]
    image_of = np.repeat(runs, [run.count(b"\nf ") for run in lower.split(b"\nusemtl ")])
    try:
        uv = _texture_coordinates(plain, indices)
    except UnreadableError:
        uv = np.empty((0, 2))
    if (len(uv), len(image_of)) != (sizes.sum(), len(sizes)):
        return (), ("The texture coordinates are damaged, so no texture is shown.",)
    return load_textures(path.parent, names, np.repeat(image_of, sizes - 2), fans(sizes, uv))


def _names(keyword: bytes, text: bytes, lower: bytes) -> list[str]:
    lines = re.finditer(rb"\n%b ([^#\n]*)" % keyword, lower)
    return [as_name(text[slice(*line.span(1))].strip()) for line in lines]


def _texture_coordinates(plain: bytes, indices: np.ndarray) -> np.ndarray:
    """(C, 2) for the corners of all faces; NaN for a corner that has none."""
    if indices.shape[1] > 1:
        plain = b"".join(re.findall(rb"\nvt .*+", plain))
    else:
        beyond = b" %d" % (2**31 - 1)
        plain = re.sub(_FACE_WITHOUT_UV, lambda f: b"\nf" + beyond * len(f[0].split()[1:]), plain)
        plain = b"".join(re.sub(rb" -?+\d++/", b" ", block) for block in blocks(plain))
    points, _, corners, _ = _polygons(plain.replace(b"\nv ", b"\n# ").replace(b"\nvt ", b"\nv 0 "))
    corners = indices[:, 1] if indices.shape[1] > 1 else corners
    return np.vstack([points[:, 1:], [np.nan] * 2]).take(corners, axis=0, mode="clip")
