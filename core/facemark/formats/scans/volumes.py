"""Volumes other than DICOM, which may hold a CT or a mask and do not say which."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.anatomy.volume import Content, Volume
from facemark.formats.scans.faults import check_geometry
from facemark.formats.scans.grid import VoxelSize
from facemark.formats.scans.scan_files import IMAGE_ENDINGS, PAIR_ENDINGS
from facemark.progress import Progress, silent

_HIGHEST_LABEL = 255


def read_volume(
    path: Path, progress: Progress = silent, voxel_size: VoxelSize | None = None
) -> Volume:
    if path.is_dir() or path.name.lower().endswith((*IMAGE_ENDINGS, ".zip")):
        from facemark.formats.scans import stack

        volume = stack.read(path, voxel_size, progress)
    elif path.name.lower().endswith((".nii", ".nii.gz", *PAIR_ENDINGS)):
        from facemark.formats.scans import nifti

        volume = nifti.read(path, voxel_size, progress)
    else:
        from facemark.formats.scans import itk

        volume = itk.read(path, voxel_size)
    check_geometry(volume)
    if not _is_mask(values := np.asarray(volume.values)):
        return volume
    sample = _some_slices(values)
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
