"""A CT or a mask: parallel slices, each at its own place in the patient."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facemark.anatomy.flips import MIRROR_X
from facemark.anatomy.voxels import Voxels, interpolated
from facemark.threads import blocks

AIR_HU = -1000.0
_WIDE = 1.4  # times the usual distance between slices: one at least is missing
_HARMLESS_GAP_MM = 2.0  # as between the slices of an ordinary CT
_NEIGHBOURS = 4  # on either side; a series may change its spacing for good
_POINTS_AT_ONCE = 2**18  # bounds the memory, and holds all of a slice's picture


class Content(StrEnum):
    CT = "ct"  # Hounsfield units, or the grey values of a cone-beam or micro-CT
    MRI = "mri"
    MASK = "mask"  # zero outside, a label inside


@dataclass(frozen=True, eq=False)
class Volume:
    """K slices of R rows and C columns, in patient LPS millimetres.

    Slices may be sheared (gantry tilt) and unevenly spaced; nothing is resampled. They are in
    order along their normal, either way. An index is (slice, row, column), and may be fractional.
    """

    values: Voxels  # (K, R, C); K is at least 2
    origins: np.ndarray  # (K, 3) centre of each slice's first voxel
    row_step: np.ndarray  # (3,) from one row to the next
    column_step: np.ndarray  # (3,) from one column to the next
    content: Content = Content.CT
    notes: tuple[str, ...] = ()  # sentences that hold for every surface made from it
    oriented: bool = True  # if not, the axes are only the file's own, and may be mirrored

    @cached_property
    def normal(self) -> np.ndarray:
        """Unit normal (3,) of the slices, pointing from the first to the last."""
        normal = np.cross(self.column_step, self.row_step)
        return normal / np.linalg.norm(normal) * (1 if self.right_handed else -1)

    @cached_property
    def right_handed(self) -> bool:
        """Whether columns, rows and slices run like x, y and z."""
        across = self.origins[-1] - self.origins[0]
        return bool(np.cross(self.column_step, self.row_step) @ across > 0)

    @cached_property
    def gaps(self) -> np.ndarray:
        """Distances (K - 1,) between neighbouring slices."""
        return np.diff(self.origins @ self.normal)

    @property
    def has_gap(self) -> bool:
        """Whether some slices lie much further apart than most."""
        return bool(self.gaps.max() > _WIDE * np.median(self.gaps))

    def at_missing_slices(self, points: np.ndarray) -> np.ndarray:
        """Which positions (N, 3) lie in a run of missing slices, or within half its width of one.

        The surface there is invented, and a landmark that belongs in it may be placed beside it.
        """
        around = sliding_window_view(
            np.pad(self.gaps, _NEIGHBOURS, "median", stat_length=2 * _NEIGHBOURS),
            2 * _NEIGHBOURS + 1,
        )
        is_run = self.gaps > np.maximum(_WIDE * np.median(around, axis=1), _HARMLESS_GAP_MM)
        middles = self.origins[:-1] @ self.normal + self.gaps / 2
        return (abs((points @ self.normal)[:, None] - middles[is_run]) < self.gaps[is_run]).any(1)

    @property
    def spacing(self) -> np.ndarray:
        """Usual distance (3,) between slices, rows and columns."""
        in_plane = np.linalg.norm([self.row_step, self.column_step], axis=1)
        return np.array([np.median(self.gaps), *in_plane])

    @property
    def bounds(self) -> np.ndarray:
        """Lowest and highest corner (2, 3) of the box around all voxel centres."""
        _, rows, columns = np.array(self.values.shape) - 1
        edges = np.array([rows * self.row_step, columns * self.column_step])
        return np.array(
            [
                self.origins.min(axis=0) + edges.clip(max=0).sum(axis=0),
                self.origins.max(axis=0) + edges.clip(min=0).sum(axis=0),
            ]
        )

    def mirrored(self) -> "Volume":
        """With x turned to -x. The voxels are shared, not copied."""
        return replace(
            self,
            origins=self.origins * MIRROR_X,
            row_step=self.row_step * MIRROR_X,
            column_step=self.column_step * MIRROR_X,
        )

    def to_patient(self, indices: np.ndarray) -> np.ndarray:
        """Positions (..., 3) of indices (..., 3)."""
        steps = np.array([self.row_step, self.column_step])
        return self._origins_at(indices[..., 0]) + indices[..., 1:] @ steps

    def to_index(self, points: np.ndarray) -> np.ndarray:
        """Indices (..., 3) of positions (..., 3)."""
        heights, height = self.origins @ self.normal, points @ self.normal
        below = np.searchsorted(heights[1:-1], height)
        slices = below + (height - heights[below]) / self.gaps[below]
        in_plane = (points - self._origins_at(slices)) @ self._into_plane
        return np.concatenate([slices[..., None], in_plane], axis=-1)

    def sample(self, points: np.ndarray, outside: float = AIR_HU) -> np.ndarray:
        """Interpolated values (...) float32 at positions (..., 3); `outside` beyond the voxels."""
        flat = np.asarray(points, float).reshape(-1, 3)
        values = np.empty(len(flat), np.float32)
        for rows in blocks(len(flat), _POINTS_AT_ONCE):
            indices = self.to_index(flat[rows]).T
            values[rows] = interpolated(self.values, indices)
            for index, size in zip(indices, self.values.shape, strict=True):
                values[rows][~((index >= -0.5) & (index <= size - 0.5))] = outside
        return values.reshape(np.shape(points)[:-1])

    @cached_property
    def _into_plane(self) -> np.ndarray:
        """Turns (3, 2) an offset within a slice into rows and columns."""
        return np.linalg.pinv(np.array([self.row_step, self.column_step]))

    def _origins_at(self, slices: np.ndarray) -> np.ndarray:
        below = np.clip(np.nan_to_num(slices), 0, len(self.origins) - 2).astype(np.intp)
        steps = np.diff(self.origins, axis=0).take(below, axis=0)
        return self.origins.take(below, axis=0) + (slices - below)[..., None] * steps
