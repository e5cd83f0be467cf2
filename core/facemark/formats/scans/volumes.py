"""NRRD, NIfTI and MetaImage volumes."""

from pathlib import Path

import numpy as np
import SimpleITK

from facemark.anatomy.volume import Content, Volume
from facemark.formats.scans.faults import UnreadableError, check_voxels


def read_volume(path: Path) -> Volume:
    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_voxels(*reader.GetSize())
        image = reader.Execute()
    except RuntimeError:
        raise UnreadableError("is cut short, damaged or not a volume") from None
    values = SimpleITK.GetArrayFromImage(image)
    if image.GetDimension() != 3 or values.ndim != 3 or min(values.shape) < 2:
        raise UnreadableError("is not a three-dimensional volume of grey values")
    columns, rows, slices = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()).T
    origins = image.GetOrigin() + np.arange(len(values))[:, None] * slices
    is_mask = values.min() == 0 and values.max() <= 255
    return Volume(values, origins, rows, columns, Content.MASK if is_mask else Content.CT)
