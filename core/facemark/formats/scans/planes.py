"""Stored pixels, a slice at a time, into one array of real values."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from facemark.formats.scans.faults import check_voxels
from facemark.progress import Progress

_INT16 = np.iinfo(np.int16)


class Plane(NamedTuple):
    place: int  # in the volume
    stored: np.ndarray  # (R, C)
    slope: float
    intercept: float


def gather(shape: tuple[int, int, int], planes: Iterable[Plane], progress: Progress) -> np.ndarray:
    """Finite values (K, R, C): int16 as long as that loses nothing of use, else float32."""
    check_voxels(*shape)
    values = np.zeros(shape, np.int16)  # takes memory only as it is filled
    for done, plane in enumerate(planes):
        progress(done / shape[0], "Reading slices")
        if values.dtype == np.int16 and _only_shifts_within_int16(plane):
            shift = np.int16(plane.intercept)
            np.add(plane.stored, shift, out=values[plane.place], dtype="i2", casting="unsafe")
            continue
        real = finite((plane.stored * float(plane.slope) + plane.intercept).astype(np.float32))
        if values.dtype == np.int16 and not _suits_int16(real, plane):
            values = values.astype(np.float32) if done else np.zeros(shape, np.float32)
        if values.dtype == np.int16:
            real = np.maximum(real.round(), _INT16.min)  # only padding lies so low
        values[plane.place] = real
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
