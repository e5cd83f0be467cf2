"""A mesh as its file has it, and its repair."""

import re
from dataclasses import dataclass, field

import numpy as np

from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Surface, Texture
from facemark.formats.scans.faults import UnreadableError, check_mesh
from facemark.threads import blocks

_LARGEST_COORDINATE = 1e12  # some scanners mark an unseen point with the largest float
_CHUNK = 2**18


@dataclass(frozen=True, eq=False)
class RawMesh:
    """Like Surface, but nothing is checked."""

    vertices: np.ndarray  # (V, 3) in the file's coordinates
    triangles: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int32))
    colours: np.ndarray | None = None  # (V, 3) uint8
    textures: tuple[Texture, ...] = ()
    frame: Frame | None = None
    unit: Unit | None = None
    notes: tuple[str, ...] = ()


def frame_in(header: bytes) -> Frame | None:
    """The frame that 3D Slicer's mark states."""
    mark = re.search(rb"SPACE=(LPS|RAS)", header)
    return Frame(mark[1].decode()) if mark else None


def fans(sizes: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Triangles (T, 3, ...) of the polygons whose corners (sum(sizes), ...) follow one another."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3, *corners.shape[1:])
    counts = (sizes.astype(np.int64) - 2).clip(min=0)
    check_mesh(0, int(counts.sum()))
    starts = np.cumsum(sizes, dtype=np.int64) - sizes
    second = _spans(starts + 1, counts)
    return corners[np.column_stack([np.repeat(starts, counts), second, second + 1])]


def unstrip(sizes: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Triangles (T, 3) of the strips whose corners follow one another."""
    counts = (sizes - 2).clip(min=0)
    triangles = corners[_spans(np.cumsum(sizes) - sizes, counts)[:, None] + np.arange(3)]
    odd = _spans(np.zeros_like(counts), counts) % 2 == 1
    triangles[odd] = triangles[odd, ::-1]
    return triangles


def _spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges of `counts` numbers from each of `starts`, one after another."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def as_colours(values: np.ndarray) -> np.ndarray:
    """Bytes (V, 3) from channels that run to 1, to 255 or to 65,535."""
    if values.dtype == np.uint8:
        return values
    values = np.nan_to_num(values.astype(np.float32))
    top = values.max(initial=0)
    scale = 255 if top < 1.5 else 1 if top < 256 else 1 / 257
    return (values * scale).round().clip(0, 255).astype(np.uint8)


def repair(mesh: RawMesh) -> Surface:
    """Weld equal vertices; drop those not finite or not used, and flat or repeated triangles."""
    vertices, triangles = mesh.vertices, mesh.triangles
    check_mesh(len(vertices), len(triangles))
    # Adding zero copies the file's buffer, and turns -0 into 0.
    vertices = np.add(vertices, 0, dtype="f4" if vertices.dtype == "f4" else "f8", order="C")
    seen = abs(vertices) < _LARGEST_COORDINATE
    seen = seen[:, 0] & seen[:, 1] & seen[:, 2]
    if not len(triangles):
        if seen.sum() < 4:
            raise UnreadableError("holds no surface")
        return Surface(
            vertices[seen],
            np.empty((0, 3), np.int32),
            None if mesh.colours is None else mesh.colours[seen],
        )
    if not (triangles.min() >= 0 and triangles.max() < len(vertices)):
        raise UnreadableError("is cut short or damaged: a face uses a vertex that is not there")
    vertices[~seen] = np.nan
    triangles = _first_equal(vertices)[triangles.astype(np.int32, copy=False)]
    sound = _have_area(vertices, triangles)
    a, b, c = triangles.T
    lowest, highest = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    unordered = np.column_stack([lowest, a + b + c, highest])
    sound &= _first_equal(unordered) == np.arange(len(triangles), dtype=np.int32)
    if not sound.any():
        raise UnreadableError("holds no surface")
    return Surface(vertices, triangles, mesh.colours, mesh.textures).part(sound)


def _have_area(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    result = np.empty(len(triangles), bool)
    for rows in blocks(len(triangles), _CHUNK):
        a, b, c = vertices.take(triangles[rows].T, axis=0)
        result[rows] = abs(np.cross(b - a, c - a)) @ np.ones(3, a.dtype) > 0
    return result


def _first_equal(rows: np.ndarray) -> np.ndarray:
    """For each row (N, 3), the number of the first that has the same bits."""
    words = rows.view(f"u{rows.itemsize}")
    first = np.arange(len(rows), dtype=np.int32)
    pending, seed = first.copy(), 1
    # Sorting hashes with the row's number in their low bits is far faster than sorting rows.
    # Rows that share a hash but differ go round again, with another hash.
    while len(pending):
        keys = np.full(len(pending), seed, np.uint64)
        for column in (words if seed == 1 else words[pending]).T:
            keys += column
            keys *= np.uint64(0x9E3779B97F4A7C15)
            keys ^= keys >> np.uint64(29)
        keys <<= np.uint64(28)  # the limits keep row numbers below 2**28
        keys |= pending.view(np.uint32)
        keys.sort()
        numbers = keys.astype(np.int32) & (2**28 - 1)
        keys >>= np.uint64(28)
        follows = np.concatenate([[False], keys[1:] == keys[:-1]])
        del keys
        leaders = numbers[~follows][np.cumsum(~follows, dtype=np.int32)[follows] - 1]
        followers = numbers[follows]
        same = np.all([column[followers] == column[leaders] for column in words.T], axis=0)
        first[followers[same]] = leaders[same]
        pending, seed = followers[~same], seed + 1
    return first
