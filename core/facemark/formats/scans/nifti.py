"""NIfTI and Analyze, read by nibabel: ITK misplaces the sheared ones that tilted CT gives."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from facemark.anatomy.flips import LPS_RAS_FLIP
from facemark.anatomy.space import millimetres_in
from facemark.anatomy.volume import AIR_HU, Content, Volume
from facemark.formats.scans.faults import (
    CUT_OR_DAMAGED,
    NOT_A_VOLUME,
    UnreadableError,
    check_voxels,
    quiet,
)
from facemark.formats.scans.grid import NO_ORIENTATION, TWO_ORIENTATIONS, Grid, VoxelSize
from facemark.formats.scans.planes import Plane, gather
from facemark.formats.scans.scan_files import PAIR_ENDINGS, header_and_voxels
from facemark.progress import Progress

_MILLIMETRES = {1: 1000.0, 2: 1.0, 3: 0.001}  # by unit code


def read(path: Path, voxel_size: VoxelSize | None, progress: Progress) -> Volume:
    files = header_and_voxels(path) if path.name.lower().endswith(PAIR_ENDINGS) else [path, path]
    if len(files) < 2:
        raise UnreadableError("needs both its .hdr and its .img file, side by side")
    try:
        with quiet():
            image: Any = nibabel.load(files[0])
        with ImageOpener(str(files[0])) as file:  # loading turns a voxel size of 0 into 1
            written = image.header_class(file.read(image.header.sizeof_hdr), check=False)
        shape, header = tuple(map(int, image.shape)), image.header
        is_grey = image.get_data_dtype().kind in "iuf"
        if len(shape) < 3 or min(shape[:3]) < 2 or set(shape[3:]) - {1} or not is_grey:
            raise UnreadableError(NOT_A_VOLUME)
        check_voxels(*shape[2::-1])
        grid = _grid(header, written["pixdim"][1:4]).in_millimetres(voxel_size)
        values = gather((shape[2], shape[1], shape[0]), _planes(files[1], image.dataobj), progress)
    except (ImageFileError, HeaderDataError, EOFError, zlib.error, ValueError, OverflowError):
        raise UnreadableError(CUT_OR_DAMAGED) from None
    # dcm2niix writes an MRI's echo time, but its older releases wrote one for a CT too.
    echo = re.search(rb"\bTE=[0.]*[1-9]", header["descrip"].item())
    is_mri = echo and values.min() > AIR_HU / 2
    return replace(grid.volume(values), content=Content.MRI if is_mri else Content.CT)


def _grid(header: Any, written_sizes: np.ndarray) -> Grid:
    is_nifti = isinstance(header, nibabel.Nifti1Header)
    if is_nifti:
        unit = _MILLIMETRES.get(int(header["xyzt_units"]) & 7)
    else:
        unit = millimetres_in(header["vox_units"].item().decode("latin-1"))
    has_sizes = bool((abs(written_sizes) > 0).all())
    if not (is_nifti and (header["sform_code"] or header["qform_code"])):
        has_sizes &= bool(unit or (written_sizes != 1).any())  # else they are only the default
        steps = np.diag(header.get_zooms()[:3]).astype(float)
        return Grid(steps, np.zeros(3), (unit or 1.0) if has_sizes else None, NO_ORIENTATION)
    affine = header.get_best_affine()[:3].T * LPS_RAS_FLIP
    # The qform's determinant has the sign of pixdim[0].
    mirrored = header["qform_code"] and np.linalg.det(affine[:3]) * header["pixdim"][0] < 0
    size = (unit or 1.0) if has_sizes or header["sform_code"] else None
    return Grid(affine[:3], affine[3], size, TWO_ORIENTATIONS if mirrored else "")


def _planes(path: Path, stored: Any) -> Iterator[Plane]:
    columns, rows, count = map(int, stored.shape[:3])
    with ImageOpener(str(path)) as file:
        file.seek(stored.offset)
        for place in range(count):
            plane = np.frombuffer(file.read(rows * columns * stored.dtype.itemsize), stored.dtype)
            yield Plane(place, plane.reshape(rows, columns), float(stored.slope), stored.inter)
        file.read(1)  # gzip checks its sum at the end
