"""NRRD and MetaImage."""

import locale
import math
import sys
from pathlib import Path

import numpy as np
import SimpleITK

from facemark.anatomy.volume import Volume
from facemark.formats.scans.faults import (
    CUT_OR_DAMAGED,
    CUT_SHORT,
    NOT_A_VOLUME,
    UnreadableError,
    check_voxels,
    quiet,
)
from facemark.formats.scans.planes import finite

_BEST_COMPRESSION = 1100  # above what deflate can reach

if sys.platform == "win32":  # or ITK finds no file whose path has a letter outside ASCII
    locale.setlocale(locale.LC_CTYPE, ".UTF8")


class _Voxels:
    """Lends an image's memory to NumPy, and keeps the image alive meanwhile."""

    def __init__(self, image: SimpleITK.Image) -> None:
        self.image = image
        view = SimpleITK.GetArrayViewFromImage(image)
        self.__array_interface__ = view.__array_interface__ | {"data": (view.ctypes.data, False)}


def read(path: Path) -> Volume:
    ending = path.suffix.lower()
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if ending in (".nrrd", ".nhdr") else "MetaImageIO")
    reader.SetFileName(str(path))
    try:
        with quiet():
            reader.ReadImageInformation()
            size, layers = reader.GetSize(), reader.GetNumberOfComponents()
            check_voxels(*size[::-1], layers=layers)
            attached = ending in (".nrrd", ".mha")
            if attached and math.prod(size) * layers > _BEST_COMPRESSION * path.stat().st_size:
                raise UnreadableError(CUT_SHORT)
            image = reader.Execute()
    except RuntimeError:
        raise UnreadableError(CUT_OR_DAMAGED) from None
    values = np.asarray(_Voxels(image))
    if layers > 1 and image.HasMetaDataKey("Segment0_ID"):  # Slicer's overlapping segments
        values = np.asarray(values.any(axis=-1), np.uint8)
    if len(size) != 3 or values.ndim != 3 or min(size) < 2 or values.dtype.kind not in "iuf":
        raise UnreadableError(NOT_A_VOLUME)
    if values.dtype.kind == "f":
        for plane in values:
            plane[:] = finite(plane)
    columns, rows, slices = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()).T
    return Volume(values, image.GetOrigin() + np.arange(size[2])[:, None] * slices, rows, columns)
