"""Where a header puts its voxels, and how much of that it really states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facemark.anatomy.volume import Volume
from facemark.anatomy.voxels import Voxels
from facemark.errors import FacemarkError
from facemark.formats.scans.faults import UnsizedError

VoxelSize = tuple[float, float, float]  # millimetres between columns, rows and slices

NO_ORIENTATION = "The file does not say how it is oriented"
TWO_ORIENTATIONS = "The file states two orientations that are mirror images"


def as_voxel_size(given: float | Sequence[float] | None) -> VoxelSize | None:
    if given is None:
        return None
    sizes = np.ravel(given).astype(float)
    if len(sizes) not in (1, 3) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise FacemarkError("A voxel size is one length in millimetres, or three, above zero.")
    x, y, z = np.broadcast_to(sizes, 3).tolist()
    return x, y, z


def sides_note(cause: str) -> str:
    return f"{cause}, so the sides are unknown: left and right may be exchanged."


def size_note(size: Sequence[float] | np.ndarray, *, given: bool) -> str:
    lengths = " x ".join(f"{each:.6g}" for each in size)
    if given:
        return f"The voxel size of {lengths} mm was given by the user."
    return f"The file states a voxel size of {lengths} mm, which was used instead of the given one."


@dataclass(frozen=True, eq=False)
class Grid:
    """Evenly spaced voxels, in LPS if the file is oriented."""

    steps: np.ndarray  # (3, 3) to the next column, row and slice
    origin: np.ndarray  # (3,)
    mm_per_unit: float | np.ndarray | None  # or one for x, y and z; None without a voxel size
    unoriented: str = ""  # why the sides are unknown, if they are
    notes: tuple[str, ...] = ()

    def in_millimetres(self, given: VoxelSize | None) -> Self:
        """A given size is for files that state none, so one size may go with a mixed batch."""
        lengths = np.linalg.norm(self.steps, axis=1)
        is_default = np.allclose(lengths, 1) and not self.origin.any()  # as if nothing were stated
        if self.mm_per_unit is not None and not (given and is_default):
            steps, origin = self.steps * self.mm_per_unit, self.origin * self.mm_per_unit
            size = np.linalg.norm(steps, axis=1)
            differs = given and not np.allclose(size, given, rtol=1e-3)
            notes = (size_note(size, given=False),) if differs else ()
        elif given:
            steps = self.steps * (given / lengths)[:, None]
            origin, notes = self.origin * given[0] / lengths[0], (size_note(given, given=True),)
        else:
            raise UnsizedError
        return replace(self, steps=steps, origin=origin, mm_per_unit=1.0, notes=notes)

    def volume(self, values: Voxels) -> Volume:
        columns, rows, slices = self.steps
        origins = self.origin + np.arange(len(values))[:, None] * slices
        notes = (*self.notes, sides_note(self.unoriented)) if self.unoriented else self.notes
        return Volume(values, origins, rows, columns, notes=notes, oriented=not self.unoriented)
