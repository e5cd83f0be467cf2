"""NIfTI. ITK refuses or misplaces the sheared ones that tilted CT gives, so nibabel reads it."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from facemark.anatomy.volume import Content, Volume
from facemark.formats.scans.faults import CUT_OR_DAMAGED, NOT_A_VOLUME, UnreadableError, quiet
from facemark.formats.scans.planes import Plane, gather
from facemark.progress import Progress

_MILLIMETRES = {1: 1000.0, 3: 0.001}  # by unit code; any other means mm
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])


def read(path: Path, progress: Progress) -> Volume:
    try:
        with quiet():
            image: Any = nibabel.load(path)
        shape, header = tuple(map(int, image.shape)), image.header
        is_grey = image.get_data_dtype().kind in "iuf"
        if len(shape) < 3 or min(shape[:3]) < 2 or set(shape[3:]) - {1} or not is_grey:
            raise UnreadableError(NOT_A_VOLUME)
        values = gather((shape[2], shape[1], shape[0]), _planes(path, image.dataobj), progress)
    except (ImageFileError, HeaderDataError, EOFError, zlib.error, ValueError, OverflowError):
        raise UnreadableError(CUT_OR_DAMAGED) from None

    notes: tuple[str, ...] = ()
    if header["sform_code"] or header["qform_code"]:
        affine = _RAS_TO_LPS @ image.affine[:3]
    else:
        affine = np.diag([*header.get_zooms()[:3], 0])[:3]
        notes = ("The file does not say how it is oriented, so left and right may be swapped.",)
    columns, rows, slices, origin = affine.T * _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1)
    origins = origin + np.arange(len(values))[:, None] * slices
    # dcm2niix writes the echo time, which only an MRI has.
    content = Content.MRI if b"TE=" in header["descrip"].item() else Content.CT
    return Volume(values, origins, rows, columns, content, notes)


def _planes(path: Path, stored: Any) -> Iterator[Plane]:
    columns, rows, count = map(int, stored.shape[:3])
    with ImageOpener(str(path)) as file:
        file.seek(stored.offset)
        for place in range(count):
            plane = np.frombuffer(file.read(rows * columns * stored.dtype.itemsize), stored.dtype)
            yield Plane(place, plane.reshape(rows, columns), float(stored.slope), stored.inter)
        file.read(1)  # gzip checks its sum at the end
