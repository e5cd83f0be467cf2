"""Volumes in one file, which may hold a CT or a mask and do not say which."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.anatomy.volume import Content, Volume
from facemark.formats.scans.faults import check_geometry
from facemark.progress import Progress, silent

_HIGHEST_LABEL = 255


def read_volume(path: Path, progress: Progress = silent) -> Volume:
    if path.name.lower().endswith((".nii", ".nii.gz")):
        from facemark.formats.scans import nifti

        volume = nifti.read(path, progress)
    else:
        from facemark.formats.scans import itk

        volume = itk.read(path)
    check_geometry(volume)
    if not _is_mask(volume.values):
        return volume
    sample = _some_slices(volume.values)
    if (sample[sample != 0] != sample.max()).any():
        volume = replace(volume, notes=(*volume.notes, "The mask's labels were joined into one."))
    return replace(volume, content=Content.MASK)


def _some_slices(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // 32]


def _is_mask(values: np.ndarray) -> bool:
    """Zero and one other value, or small labels that stay the same from voxel to voxel."""
    if values.min() != 0:
        return False
    top = values.max()
    sample = _some_slices(values)
    if ((sample == 0) | (sample == top)).all():
        return True
    filled = (sample[..., 1:] != 0) & (sample[..., :-1] != 0)
    left, right = sample[..., :-1][filled], sample[..., 1:][filled]
    is_even = np.count_nonzero(left == right) >= 0.8 * len(left)
    return bool(top <= _HIGHEST_LABEL and is_even and (sample % 1 == 0).all())
