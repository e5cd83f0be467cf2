"""A parallel view of a surface in plain NumPy, so that pictures need no screen or OpenGL."""

import numpy as np
from scipy import ndimage

from facemark.geometry.triangle_grid import ranges
from facemark.threads import blocks

_TRIANGLES_AT_ONCE = 32_768
_PIXELS_AT_ONCE = 500_000  # in the triangles' boxes
_OVERLAP = 1e-3  # in pixels: neighbours round a shared edge differently, and must leave no crack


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
    # The first pixel's centre at or after each vertex.
    across, down = (np.ceil(axis).clip(0, size).astype(np.int32) for axis in columns[:2])
    for block in blocks(len(triangles), _TRIANGLES_AT_ONCE):
        some = triangles[block].T.astype(np.intp, order="C")
        areas = np.ptp(across.take(some), axis=0) * np.ptp(down.take(some), axis=0)
        covering = np.flatnonzero(areas)  # most of a fine mesh falls between centres
        cuts = np.arange(_PIXELS_AT_ONCE, areas.sum(), _PIXELS_AT_ONCE)
        for rows in np.split(covering, areas.take(covering).cumsum().searchsorted(cuts)):
            corners = some.take(rows, 1)
            keys = down.take(corners).astype(np.int64) << 32 | corners
            top, bottom = keys.min(0), keys.max(0)
            middle = keys.sum(0) - top - bottom
            _fill(heights, size, columns, np.array([top, middle, bottom]))
            _fill(heights, size, columns, np.array([bottom, middle, top]))
    return heights.reshape(-1, size, size)


def _fill(heights: np.ndarray, size: int, columns: np.ndarray, keys: np.ndarray) -> None:
    """Draw, line by line, the half of each triangle from its first corner to its second's row.

    `keys` (3, T) hold each corner's row above 32 bits of its vertex's number.
    """
    ends = keys[:2] >> 32
    drawn = np.flatnonzero(ends[0] != ends[1])
    ends, corners = ends.take(drawn, 1), columns.take(keys.take(drawn, 1) & 0xFFFFFFFF, 1)
    sides = corners[:, 1:] - corners[:, :1]  # (axis, side, T)
    slopes = sides[::2] / sides[1]

    counts = np.abs(ends[1] - ends[0])
    owners, rows = np.repeat(np.arange(len(counts)), counts), ranges(ends.min(0), counts)
    x, y, z = corners[:, 0].take(owners, 1)
    (x_a, x_b), (z_a, z_b) = slopes.take(owners, 2) * (rows.astype(np.float32) - y)
    left = np.ceil(np.minimum(x_a, x_b) + x - _OVERLAP).clip(0, size)
    right = np.ceil(np.maximum(x_a, x_b) + x + _OVERLAP).clip(0, size)
    widths = np.copysign(np.maximum(np.abs(x_b - x_a), _OVERLAP), x_b - x_a)
    rise = (z_b - z_a) / widths
    first = z + z_a + (z_b - z_a) * ((left - x - x_a) / widths).clip(0, 1)

    counts = (right - left).astype(np.intp)
    lines = np.repeat(np.arange(len(counts)), counts)
    steps = np.arange(len(lines)) - (counts.cumsum() - counts).take(lines)
    found = first.take(lines) + rise.take(lines) * steps.astype(np.float32)
    _raise(heights, (rows * size + left.astype(np.intp)).take(lines) + steps, found)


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
