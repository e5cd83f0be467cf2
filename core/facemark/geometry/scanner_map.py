"""A coarse map of what is in the scanner: the body, the table, and thin things between them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.geometry.thresholds import Thresholds

LONG_MM = 100.0  # longer than an ear or a nose; shorter than a table or a tube
_CELL_MM = 2.5
_MOST_CELLS = 2e6


@dataclass(frozen=True)
class ScannerMap:
    """A coarse grid (X, Y, Z) on the patient's axes; the table runs along z."""

    corner: np.ndarray  # (3,) centre of the first cell
    step: float
    scanned: np.ndarray  # cells within the volume
    body: np.ndarray  # cells in or beside thick flesh
    occupied: np.ndarray  # cells that hold some surface
    cells: np.ndarray  # (T,) the flat cell number of each triangle

    @classmethod
    def of(cls, surface: Surface, volume: Volume, thresholds: Thresholds) -> "ScannerMap":
        low, high = volume.bounds
        step = max(_CELL_MM, float((np.prod(high - low) / _MOST_CELLS) ** (1 / 3)))
        axes = [np.arange(a, b + step / 2, step) for a, b in zip(low, high, strict=True)]
        values = _nearest_values(volume, axes)
        flesh = values > thresholds.skin
        if len(axes[2]) * step > LONG_MM:  # what is the same from end to end is a thick table
            spread = np.fmax.reduce(values, axis=2) - np.fmin.reduce(values, axis=2)
            flesh[spread < 0.1 * (thresholds.dense - thresholds.skin)] = False
        core = ndimage.minimum_filter(flesh, 4, mode="nearest")
        body = ndimage.maximum_filter(core, 8, origin=-1)
        cells = _cells(surface.vertices, low, step, values.shape)
        occupied = np.zeros(values.shape, bool)
        occupied.ravel()[cells] = True
        return cls(low, step, ~np.isnan(values), body, occupied, cells[surface.triangles[:, 0]])

    def holds(self, region: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Whether each point (N, 3) lies in a region (X, Y, Z)."""
        return region.ravel().take(_cells(points, self.corner, self.step, self.body.shape))

    def holds_triangles(self, region: np.ndarray) -> np.ndarray:
        return region.ravel()[self.cells]

    def table(self) -> np.ndarray:
        """Cells of a wide surface that runs straight from one end of the scan to the other."""
        length = self.scanned.sum(axis=2)
        free = self.occupied & ~self.body
        straight = (self.occupied.sum(axis=2) > 0.85 * length) & (length * self.step > LONG_MM / 2)
        straight &= free.sum(axis=2) > 0.3 * length
        profiles, _ = ndimage.label(ndimage.maximum_filter(straight, 3))
        widths = [max(s.stop - s.start for s in box) for box in ndimage.find_objects(profiles)]
        wide = (np.array([0, *widths]) * self.step > LONG_MM)[profiles]
        return np.broadcast_to(wide[:, :, None], self.body.shape)

    def head_rest(self) -> np.ndarray:
        """Thin things that may touch the skin, but stand off and are longer than an ear."""
        thin, count = ndimage.label(self.occupied & ~self.body, np.ones((3, 3, 3)))
        boxes = ndimage.find_objects(thin)
        lengths = [np.linalg.norm([side.stop - side.start for side in box]) for box in boxes]
        far = np.bincount(thin[~ndimage.maximum_filter(self.body, 9)], minlength=count + 1)
        stands_off = far > 0.2 * np.bincount(thin.ravel())
        return (stands_off & (np.array([0, *lengths]) * self.step > LONG_MM))[thin]


def _nearest_values(volume: Volume, axes: list[np.ndarray]) -> np.ndarray:
    """The voxels (X, Y, Z) nearest to a grid of points; NaN outside the volume."""

    def indices(*lines: np.ndarray) -> np.ndarray:
        points = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
        return np.moveaxis(volume.to_index(points).round().astype(np.intp), -1, 0)

    def voxels(*along: np.ndarray) -> np.ndarray:
        held = [each.clip(0, n - 1) for each, n in zip(along, volume.values.shape, strict=True)]
        inside = (along[0] == held[0]) & (along[1] == held[1]) & (along[2] == held[2])
        return np.where(inside, volume.values[tuple(held)], np.float32("nan")).astype(np.float32)

    x, y, z = axes
    if volume.column_step[1:].any() or volume.row_step[0] or np.ptp(volume.origins[:, 0]):
        return np.concatenate([voxels(*indices(plane, y, z)) for plane in x[:, None]])
    # As in nearly every CT, tilted or not, the column goes by x alone. This is ten times as fast.
    slices, rows, _ = indices(x[:1], y, z)
    return voxels(slices.T, rows.T, indices(x, y[:1], z[:1])[2].T).T.copy()


def _cells(
    points: np.ndarray, corner: np.ndarray, step: float, shape: tuple[int, ...]
) -> np.ndarray:
    cells = np.zeros(len(points), np.int32)
    for along, start, size in zip(points.T, corner.tolist(), shape, strict=True):
        cells = cells * size + ((along - start) / step + 0.5).astype(np.int32).clip(0, size - 1)
    return cells
