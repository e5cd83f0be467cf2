"""The bone about a point, seen from outside as pictures in which sutures are dark lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from facemark.anatomy.volume import Volume
from facemark.geometry.depth_image import depth_image
from facemark.geometry.triangle_grid import TriangleGrid

PIXEL_MM = 0.5
_SLIT_PIXELS = 7  # a gap narrower than this is an open suture, and a wider one a hole
_SLIT_DEPTH_MM = 0.6  # deeper tells no more, and would drown the closed stretches
_LEAST_FACING = 0.45  # cosine of the steepest slope that is still seen well
_OUTER_TABLE_MM = (
    -0.4,
    0.4,
    1.2,
    2.0,
)  # depths at which a suture is darker than the bone beside it
_DETAIL_MM = 2.5  # anything much broader is the shape of the bone, or shading
_TERRACE_MM = 1.5  # smoothing that takes the voxels' steps out of the surface
_RIPPLE_MM = 4.0  # over which the voxels' ripple keeps its strength
_DEPTH_MARGIN_MM = 6.0  # what even the smallest window sees above and below its middle

# Contrast below these is no evidence, however clean the scan: mm, then shares of the mean.
LEAST_RELIEF, LEAST_DENSITY, LEAST_COLOUR = 0.012, 0.008, 0.008


@dataclass(frozen=True, eq=False)
class BoneWindow:
    """A square parallel view. Its pixels are (row, column), and rows run against `axes[1]`."""

    centre: np.ndarray  # (3,) in the scan's coordinates
    axes: np.ndarray  # (3, 3) unit rows: to the right, upward, and toward the eye
    half_width_mm: float
    mm_per_unit: float

    @property
    def size(self) -> int:
        """Pixels along a side. The network halves it three times."""
        return 8 * int(np.ceil(self.half_width_mm / PIXEL_MM / 4))

    def to_mm(self, offsets: np.ndarray) -> np.ndarray:
        """Offsets (3, N) from the centre in the scan's coordinates, along the axes: (3, N)."""
        return (self.axes * self.mm_per_unit).astype(np.float32) @ offsets

    def to_scan(self, pixels: np.ndarray, heights_mm: np.ndarray) -> np.ndarray:
        """The points (..., 3) at pixels (..., 2) and heights (...)."""
        down, right = np.moveaxis(pixels - (self.size - 1) / 2, -1, 0) * PIXEL_MM
        return self.centre + np.stack([right, -down, heights_mm], -1) @ self.axes / self.mm_per_unit

    def shown(self, grid: TriangleGrid) -> np.ndarray:
        """The rows of the triangles in view. Bone falls away from the eye more than it rises."""
        half = self.size * PIXEL_MM / 2
        reach_mm = grid.reach * self.mm_per_unit
        low, high = -0.8 * half - _DEPTH_MARGIN_MM, half / 3 + _DEPTH_MARGIN_MM
        box = [[0, 0, (low + high) / 2], [half + reach_mm, half + reach_mm, (high - low) / 2]]
        middle, halves = np.array(box, np.float32)[..., None]

        def distances(offsets: np.ndarray) -> np.ndarray:
            beyond = np.abs(self.to_mm(offsets) - middle) - halves
            return beyond.max(0) / self.mm_per_unit

        rows, firsts = grid.starting_in(self.centre, distances)
        if not len(rows) or reach_mm > _SLIT_PIXELS * PIXEL_MM / 2:
            return rows
        return rows.compress(_may_show(self.to_mm(firsts), reach_mm))


def _may_show(corners: np.ndarray, reach_mm: float) -> np.ndarray:
    """A mask (N,) of the small triangles, from one corner (3, N) each, that no others bury.

    Most of a CT's lie within the bone. The floor of a slit goes too, but would be bridged anyway.
    """
    cell = max(reach_mm, 2 * PIXEL_MM)
    columns, rows = np.floor((corners[:2] - corners[:2].min(1, keepdims=True)) / cell)
    tops = np.full((int(rows.max()) + 1, int(columns.max()) + 1), -np.inf, np.float32)
    cells = (rows * tops.shape[1] + columns).astype(np.intp)
    np.maximum.at(tops.reshape(-1), cells, corners[2])
    return corners[2] > ndimage.minimum_filter(tops, 3).take(cells) - cell - _SLIT_DEPTH_MM


class FlatBone:
    """What a window shows of a mesh. Every picture is (S, S), and NaN where no bone is seen."""

    def __init__(
        self, grid: TriangleGrid, rows: np.ndarray, window: BoneWindow, fineness: int
    ) -> None:
        """`rows` are the triangles to draw. A pixel is the mean of `fineness` squared samples."""
        surface = grid.surface
        self.window, self._surface, self._rows, self._fineness = window, surface, rows, fineness
        triangles = surface.triangles.take(rows, 0).astype(np.intp)
        used = np.zeros(len(surface.vertices), bool)
        used[triangles] = True
        self._vertex_rows = np.flatnonzero(used)
        numbers = np.empty(len(used), np.int32)
        numbers[self._vertex_rows] = np.arange(len(self._vertex_rows))
        self._triangles = numbers.take(triangles)
        columns = window.to_mm(grid.vertices(window.centre, self._vertex_rows))
        columns[:2] *= np.array([[1], [-1]], np.float32) * fineness / PIXEL_MM
        columns[:2] += (window.size * fineness - 1) / 2
        self._points = columns.T
        floor = -2 * window.half_width_mm
        self._samples = depth_image(self._points, self._triangles, window.size * fineness)
        heights = self._samples.clip(floor)
        bridged = _closed(heights, _SLIT_PIXELS * fineness)
        self.heights = self._shrunk(np.maximum(heights, bridged - _SLIT_DEPTH_MM))
        bridged = self._shrunk(bridged)
        faces_eye = (bridged > floor) & (_normals(bridged)[2] > _LEAST_FACING)
        self.seen = ndimage.binary_opening(faces_eye, iterations=2)

    def relief(self) -> np.ndarray:
        """Heights in mm above the bone's own shape. They come from slopes, which ignore edges."""
        size, blur = self.window.size, _Blur(self.seen, 1.3 * _DETAIL_MM)
        slopes = _normals(self.heights)[:2]
        down, right = np.where(self.seen, slopes - blur.keeping_slopes(slopes), 0)
        bend = np.gradient(down, PIXEL_MM, axis=0) + np.gradient(right, PIXEL_MM, axis=1)
        waves = (np.pi * np.arange(size, dtype=np.float32) / (size * PIXEL_MM)) ** 2
        damped = waves[:, None] + waves + _DETAIL_MM**-2
        return np.where(self.seen, fft.idctn(fft.dctn(bend) / damped), np.nan)

    def density(self, volume: Volume) -> np.ndarray:
        """The grey value of the outer table, as a share of the usual one above air."""
        smooth = _Blur(self.seen, _TERRACE_MM).keeping_slopes(self.heights)
        down, right, out = _normals(smooth)[:, self.seen]
        outward = np.column_stack([right, -down, out]) @ self.window.axes / self.window.mm_per_unit
        points = self.window.to_scan(np.argwhere(self.seen), smooth[self.seen])
        within = points - np.multiply.outer(_OUTER_TABLE_MM, outward)
        values = volume.sample(np.vstack([*within, points[::16] + 3 * outward[::16]]))
        values, outside = np.split(values, [len(within) * len(points)])
        values, outside = values.reshape(len(within), -1).mean(0), np.median(outside)
        picture = np.full(self.seen.shape, np.nan, np.float32)
        picture[self.seen] = values / max(np.median(values) - outside, 1e-6)
        # Interpolation leaves a ripple that is in step with the voxels along each of their axes.
        wave = np.zeros_like(picture)
        broad, broader = _Blur(self.seen, _DETAIL_MM), _Blur(self.seen, _RIPPLE_MM)
        detail = picture - broad(picture)
        for phase in 2 * np.pi * volume.to_index(points).T.astype(np.float32):
            for values in (np.cos(phase), np.sin(phase)):
                wave[self.seen] = values
                wave -= broad(wave)
                ripple = wave * broader(detail * wave) / (broader(wave**2) + 0.05)
                picture, detail = picture - ripple, detail - ripple
        return picture

    def colour(self) -> np.ndarray | None:
        """The logarithm of the brightness, or None where the bone has no colour."""
        grey = np.full(self._samples.shape, np.nan, np.float32)
        if (colours := self._surface.colours) is not None:
            corners = colours.take(self._vertex_rows, 0).mean(1).take(self._triangles)
            grey = self._painted(self._in_front, corners[self._in_front])
        for texture in self._surface.textures:
            places = np.full(len(self._surface.triangles), -1, np.int32)
            places[texture.triangles] = np.arange(len(texture.triangles))
            places = places[self._rows]
            drawn = self._in_front & (places >= 0)
            u, v = (self._painted(drawn, texture.uv[places[drawn], :, axis]) for axis in (0, 1))
            here = np.isfinite(u)
            grey[here] = texture.colours_at(u[here], v[here]).mean(1)
        known = np.isfinite(grey)
        if not known.any() or np.ptp(grey[known]) < 1:
            return None
        grey = self._shrunk(np.where(known, grey, _Blur(known, 2 * PIXEL_MM)(grey)))
        return np.where(self.seen, np.log(grey + 20), np.nan)  # 20 keeps black from counting double

    @cached_property
    def _in_front(self) -> np.ndarray:
        """A mask of the triangles that no other hides."""
        column, row, height = self._points[self._triangles].mean(1).T
        lowest = ndimage.minimum_filter(self._samples, 3)
        return (
            height > ndimage.map_coordinates(lowest, [row, column], order=0, mode="nearest") - 0.5
        )

    def _painted(self, drawn: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The samples of `values` (n, 3), given at the corners of the `drawn` triangles."""
        if not drawn.any():
            return np.full(self._samples.shape, np.nan, np.float32)
        corners = self._points[self._triangles[drawn].ravel()]
        corners[:, 2] = values.ravel()
        samples = depth_image(corners, np.arange(len(corners)).reshape(-1, 3), len(self._samples))
        return np.where(np.isfinite(samples), samples, np.nan)

    def _shrunk(self, samples: np.ndarray) -> np.ndarray:
        fineness = self._fineness
        offsets = np.ndindex(fineness, fineness)
        return np.mean([samples[row::fineness, column::fineness] for row, column in offsets], 0)


def contrast(picture: np.ndarray, least: float) -> np.ndarray:
    """The network's input (2, S, S): fine detail against the noise about it, and what is seen."""
    seen = np.isfinite(picture)
    detail = np.where(seen, picture - _Blur(seen, _DETAIL_MM)(picture), 0)
    # A mean of roots, which the sutures themselves raise little.
    noise = _Blur(seen, 2 * _DETAIL_MM)(np.sqrt(np.abs(detail))) ** 2
    return np.array([np.arcsinh(detail / (2 * np.hypot(noise, least))), seen], np.float32)


class _Blur:
    """A Gaussian mean of pictures (..., S, S) over the `known` pixels alone."""

    def __init__(self, known: np.ndarray, sigma_mm: float) -> None:
        steps = np.arange(len(known), dtype=np.float32) * np.float32(PIXEL_MM / sigma_mm)
        bell = np.exp(-0.5 * np.minimum((steps[:, None] - steps) ** 2, 40))
        self._known, self._bell = known, bell
        self._weights = bell @ known.astype(np.float32) @ bell + 1e-20

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        known = np.where(self._known, picture, 0).astype(np.float32, copy=False)
        return self._bell @ known @ self._bell / self._weights

    def keeping_slopes(self, picture: np.ndarray) -> np.ndarray:
        """At an edge too, and without shrinking a dome."""
        smooth = self(picture)
        return smooth + self(picture - smooth)


def _closed(picture: np.ndarray, width: int) -> np.ndarray:
    """SciPy's `grey_closing` with a square, several times as fast."""
    margins = (width - 1) // 2, width // 2
    for extreme, sides in ((np.maximum, margins), (np.minimum, margins[::-1])):
        picture = np.pad(picture, sides, "symmetric")
        for _ in range(2):
            covered = 1
            while step := min(covered, width - covered):
                picture, covered = extreme(picture[:-step], picture[step:]), covered + step
            picture = picture.T
    return picture


def _normals(heights: np.ndarray) -> np.ndarray:
    """Unit normals (3, S, S): down the rows, along the columns, and toward the eye."""
    down, right = np.gradient(heights, PIXEL_MM)
    return np.array([-down, -right, np.ones_like(down)]) / np.sqrt(1 + down**2 + right**2)
