"""A parallel view of a surface in plain NumPy, so that pictures need no screen or OpenGL."""

import numpy as np
from scipy import ndimage

_TRIANGLES_AT_ONCE = 50_000
_PIXELS_AT_ONCE = 100_000


def depth_image(points: np.ndarray, triangles: np.ndarray, size: int) -> np.ndarray:
    """The height (size, size) of the nearest surface at each pixel's centre; -inf where none.

    `points` (V, 3) hold column, row and height towards the eye, all in pixels.
    """
    return depth_images(points, triangles, size, sides=1)[0]


def depth_images(points: np.ndarray, triangles: np.ndarray, size: int, sides: int) -> np.ndarray:
    """(sides, size, size). A second image is for the opposite eye, with the same columns."""
    heights = np.full((sides, size * size), -np.inf, np.float32)
    columns = np.ascontiguousarray(points.T, np.float32)
    if not len(triangles):
        return _splatted(columns, heights, size)
    # The first pixel's centre at or after each vertex, and the one past the last at or before it.
    after = np.ceil(columns[:2]).clip(0, size).astype(np.int16)
    past = (np.floor(columns[:2]) + 1).clip(0, size).astype(np.int16)
    bounds = np.ascontiguousarray(np.vstack([after, -past]).T)
    for start in range(0, len(triangles), _TRIANGLES_AT_ONCE):
        some = triangles[start : start + _TRIANGLES_AT_ONCE]
        boxes = bounds.take(some.T, axis=0).min(axis=0).T.astype(np.int32, order="C")
        low, spans = boxes[:2], -boxes[2:] - boxes[:2]
        areas = spans[0] * spans[1]
        covering = np.flatnonzero(areas)  # most of a fine mesh falls between centres
        batches = np.cumsum(areas[covering]) // _PIXELS_AT_ONCE
        for rows in np.split(covering, np.flatnonzero(np.diff(batches)) + 1):
            corners = columns.take(some.take(rows, axis=0).T, axis=1)  # (3, corner, T)
            _fill(heights, size, corners, low.take(rows, axis=1), spans.take(rows, axis=1))
    return heights.reshape(-1, size, size)


def _fill(
    heights: np.ndarray, size: int, corners: np.ndarray, low: np.ndarray, spans: np.ndarray
) -> None:
    """Try every pixel of each triangle's box, and raise those that the triangle covers."""
    counts = spans.prod(axis=0)
    owner = np.repeat(np.arange(len(counts)), counts)
    down, across = np.divmod(
        np.arange(len(owner)) - (counts.cumsum() - counts)[owner], spans[0, owner]
    )
    column, row = low[0, owner] + across, low[1, owner] + down
    x, y, z = corners.take(owner, axis=2)
    x, y = x - column.astype(np.float32), y - row.astype(np.float32)
    weights = x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]
    total = weights.sum(axis=0)
    inside = (weights * total >= 0).all(axis=0) & (total != 0)
    found = (weights * z).sum(axis=0)[inside] / total[inside]
    _raise(heights, (row * size + column)[inside], found)


def _raise(heights: np.ndarray, pixels: np.ndarray, found: np.ndarray) -> None:
    for side, image in enumerate(heights):
        np.maximum.at(image, pixels, -found if side else found)


def _splatted(columns: np.ndarray, heights: np.ndarray, size: int) -> np.ndarray:
    """A point cloud, each point widened until the gaps between them close."""
    column, row = columns[:2].round().clip(0, size - 1).astype(np.int64)
    _raise(heights, row * size + column, columns[2])
    width = int(np.clip(2 * size / np.sqrt(columns.shape[1]), 3, 15))
    return ndimage.maximum_filter(heights.reshape(-1, size, size), (1, width, width))


def shaded(heights: np.ndarray) -> np.ndarray:
    """Brightness (size, size) from 0 to 1, with hollows darker; NaN where there is no surface."""
    covered = np.isfinite(heights)
    if not covered.any():
        return np.full(heights.shape, np.nan)
    filled = np.where(covered, heights, heights[covered].min())
    down, across = np.gradient(filled)
    light = (0.9 + 0.3 * across + 0.3 * down) / np.sqrt(1 + across**2 + down**2)
    reach = len(heights) / 25
    hollow = (ndimage.uniform_filter(filled, int(reach)) - filled).clip(0) / reach
    return np.where(covered, (0.3 + 0.7 * light.clip(0, 1)) / (1 + 0.8 * hollow), np.nan)
