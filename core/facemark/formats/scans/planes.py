"""Stored pixels, a slice at a time, into one array of real values."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from facemark.anatomy.voxels import PackedVoxels, Voxels
from facemark.formats.scans.faults import check_voxels
from facemark.progress import Progress

_INT16 = np.iinfo(np.int16)
_Values = TypeVar("_Values", np.ndarray, PackedVoxels)


class Plane(NamedTuple):
    place: int  # in the volume
    stored: np.ndarray  # (R, C)
    slope: float
    intercept: float


def gather(shape: tuple[int, int, int], planes: Iterable[Plane], progress: Progress) -> np.ndarray:
    """Finite values (K, R, C): int16 as long as that loses nothing of use, else float32."""
    check_voxels(*shape)
    return _filled(np.zeros(shape, np.int16), planes, progress)  # takes memory only as it fills


def gather_packed(
    shape: tuple[int, int, int], planes: Iterable[Plane], progress: Progress
) -> Voxels:
    """The same, but packed while they are int16, so that they are never all there unpacked."""
    check_voxels(*shape)
    values = _filled(PackedVoxels.blank(shape), planes, progress)
    if isinstance(values, PackedVoxels):
        values.trim()
    return values


def _filled(blank: _Values, planes: Iterable[Plane], progress: Progress) -> _Values | np.ndarray:
    values: _Values | np.ndarray = blank
    done: list[int] = []
    for plane in planes:
        progress(len(done) / len(blank), "Reading slices")
        if values is blank and _only_shifts_within_int16(plane):
            real = np.add(plane.stored, np.int16(plane.intercept), dtype="i2", casting="unsafe")
        else:
            real = finite((plane.stored * float(plane.slope) + plane.intercept).astype(np.float32))
            if values is blank and _suits_int16(real, plane):
                real = np.maximum(real.round(), _INT16.min)  # only padding lies so low
            elif values is blank:
                values = np.zeros(blank.shape, np.float32)
                for place in done:
                    values[place] = blank[place]
        values[plane.place] = real
        done.append(plane.place)
    return values


def _only_shifts_within_int16(plane: Plane) -> bool:
    """True of nearly every CT, which then needs no arithmetic in floats."""
    if plane.stored.dtype.kind not in "iu" or plane.slope != 1 or plane.intercept % 1:
        return False
    ends = np.array([0, plane.stored.min(), plane.stored.max()]) + plane.intercept
    return bool(_INT16.min <= ends.min() and ends.max() <= _INT16.max)


def _suits_int16(real: np.ndarray, plane: Plane) -> bool:
    stepped = plane.stored.dtype.kind in "iu" and abs(plane.slope) >= 0.25
    return bool(real.max() <= _INT16.max and (stepped or (real == real.round()).all()))


def finite(plane: np.ndarray) -> np.ndarray:
    """The slice, with what is not a number made as dark as the rest."""
    known = np.isfinite(plane)
    if known.all():
        return plane
    return np.where(known, plane, min(0, plane[known].min()) if known.any() else _INT16.min)
