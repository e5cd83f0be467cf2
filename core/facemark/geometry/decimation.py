"""A mesh of the same shape with fewer triangles, by Garland and Heckbert's quadric error."""

import numpy as np

from facemark.anatomy.surface import Surface

_BLOCK = 2**18  # triangles that are thinned on their own first, which bounds the memory
_FIRST_SHARE = 1 / 4
_MOST_AFTER_BLOCKS = 750_000  # triangles; the last step takes about 400 bytes for each


def decimated(surface: Surface, count: int, order: np.ndarray | None = None) -> Surface:
    """About `count` triangles. It is quickest with an `order` (T,) that keeps neighbours together.

    The library keeps every other thread waiting, so a window calls this in a child process.
    """
    from fast_simplification import simplify

    origin = surface.vertices.mean(axis=0, dtype=float)
    scale = 300 / np.linalg.norm(np.ptp(surface.vertices, axis=0))  # its tolerances are absolute
    vertices, triangles = surface.vertices, surface.triangles
    share = min(_FIRST_SHARE, _MOST_AFTER_BLOCKS / len(triangles))
    if len(triangles) * share <= count:
        vertices = (vertices - origin) * scale
    else:
        blocks: list[tuple[np.ndarray, np.ndarray]] = []
        order = np.arange(len(triangles)) if order is None else order
        for block in np.array_split(order, 1 + len(order) // _BLOCK):
            rows, local = compacted(triangles.take(block, axis=0), len(vertices))
            points = (vertices[rows] - origin) * scale
            points, faces = simplify(points, local, 1 - share, preserve_border=True)
            blocks.append((points, faces + sum(len(each) for each, _ in blocks)))
        vertices, triangles = map(np.concatenate, zip(*blocks, strict=True))
    # Where the blocks meet, and along the seams of a texture, one vertex has several numbers.
    vertices, welded = np.unique(vertices, axis=0, return_inverse=True)
    triangles = welded.reshape(-1)[triangles]
    if len(triangles) > count:
        vertices, triangles = simplify(vertices, triangles, target_count=count)
    return Surface(vertices / scale + origin, triangles)


def compacted(triangles: np.ndarray, vertex_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices (N,) that triangles (T, 3) use, and the triangles as rows of those."""
    corners, places = triangles.ravel().astype(np.intp), np.empty(vertex_count, np.int32)
    numbers = np.arange(len(corners), dtype=np.int32)
    places[corners] = numbers  # one of each vertex's numbers stays, with no need to sort
    rows = corners.compress(places.take(corners) == numbers)
    places[rows] = numbers[: len(rows)]
    return rows, places.take(corners).reshape(-1, 3)
