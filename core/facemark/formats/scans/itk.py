"""NRRD and MetaImage."""

import locale
import math
import re
import sys
from pathlib import Path

import numpy as np
import SimpleITK

from facemark.anatomy.space import millimetres_in
from facemark.anatomy.volume import Volume
from facemark.formats.scans.faults import (
    CUT_OR_DAMAGED,
    CUT_SHORT,
    NOT_A_VOLUME,
    UnreadableError,
    check_voxels,
    quiet,
)
from facemark.formats.scans.grid import NO_ORIENTATION, TWO_ORIENTATIONS, Grid, VoxelSize
from facemark.formats.scans.planes import finite
from facemark.formats.scans.scan_files import checksummed_files

_BEST_COMPRESSION = 1100  # above what deflate can reach
_LONGEST_HEADER = 2**20
# ITK turns all of these into LPS.
_ANATOMICAL_SPACES = {"rightanteriorsuperior", "leftanteriorsuperior", "leftposteriorsuperior"}
_ANATOMICAL_SPACES |= {"ras", "las", "lps"}
# MetaImage names the side that each axis comes from.
_AXIS_FROM = dict(zip("railps", np.vstack([np.eye(3), -np.eye(3)]), strict=True))

if sys.platform == "win32":  # or ITK finds no file whose path has a letter outside ASCII
    locale.setlocale(locale.LC_CTYPE, ".UTF8")


class _Voxels:
    """Lends an image's memory to NumPy, and keeps the image alive meanwhile."""

    def __init__(self, image: SimpleITK.Image) -> None:
        self.image = image
        view = SimpleITK.GetArrayViewFromImage(image)
        self.__array_interface__ = view.__array_interface__ | {"data": (view.ctypes.data, False)}


def read(path: Path, voxel_size: VoxelSize | None) -> Volume:
    ending = path.suffix.lower()
    reader = SimpleITK.ImageFileReader()
    is_nrrd = ending in (".nrrd", ".nhdr")
    reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
    reader.SetFileName(str(path))
    try:
        with quiet():
            reader.ReadImageInformation()
            size, layers = reader.GetSize(), reader.GetNumberOfComponents()
            check_voxels(*size[::-1], layers=layers)
            attached = checksummed_files(path) == [path]
            if attached and math.prod(size) * layers > _BEST_COMPRESSION * path.stat().st_size:
                raise UnreadableError(CUT_SHORT)
            if len(size) != 3:
                raise UnreadableError(NOT_A_VOLUME)
            grid = _grid(reader, path).in_millimetres(voxel_size)
            image = reader.Execute()
    except RuntimeError:
        raise UnreadableError(CUT_OR_DAMAGED) from None
    values = np.asarray(_Voxels(image))
    if layers > 1 and image.HasMetaDataKey("Segment0_ID"):  # Slicer's overlapping segments
        values = np.asarray(values.any(axis=-1), np.uint8)
    if values.ndim != 3 or min(size) < 2 or values.dtype.kind not in "iuf":
        raise UnreadableError(NOT_A_VOLUME)
    if values.dtype.kind == "f":
        for plane in values:
            plane[:] = finite(plane)
    return grid.volume(values)


def stated_unit(path: Path) -> np.ndarray:
    """Millimetres (3,) to the header's unit along x, y and z; 1 if it states none."""
    size = _stated_geometry(path, np.eye(3))[0]
    return np.ones(3) * (1 if size is None else size)


def _grid(reader: SimpleITK.ImageFileReader, path: Path) -> Grid:
    steps = (np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()).T
    return Grid(steps, np.array(reader.GetOrigin()), *_stated_geometry(path, steps))


def _stated_geometry(path: Path, steps: np.ndarray) -> tuple[float | np.ndarray | None, str]:
    """ITK fills in millimetres and LPS where a header says nothing, so the header is asked."""
    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    header = re.split(rb"\n\r?\n" if is_nrrd else rb"ElementDataFile", start, maxsplit=1)[0]
    lines = re.findall(r"(?m)^([\w \t]+)[:=](.*)", header.decode(errors="replace").lower())
    fields = {"".join(key.split()): value.strip() for key, value in lines}
    return _nrrd_geometry(fields) if is_nrrd else _metaimage_geometry(fields, steps)


def _nrrd_geometry(fields: dict[str, str]) -> tuple[float | np.ndarray | None, str]:
    """Millimetres to the unit, and why the sides are unknown if they are."""
    has_axes = "spacedirections" in fields
    space = re.sub(r"[- _]", "", fields.get("space", ""))
    unoriented = "" if has_axes and space in _ANATOMICAL_SPACES else NO_ORIENTATION
    spacings = [word for word in fields.get("spacings", "").split() if word != "nan"]
    if not has_axes and len(spacings) < 3:
        return None, unoriented
    names = re.findall(r'"([^"]*)"', fields.get("spaceunits") or fields.get("units", ""))
    sizes = [millimetres_in(name) for name in names if name] or [1.0]
    if None in sizes or len(sizes) not in (1, 3):
        return None, unoriented
    return np.array(sizes), unoriented


def _metaimage_geometry(fields: dict[str, str], steps: np.ndarray) -> tuple[float | None, str]:
    """As `_nrrd_geometry`. ITK goes by the matrix alone, and passes over the letters."""
    unit = millimetres_in(fields.get("distanceunits", "").strip("?") or "mm")
    size = unit if fields.keys() & {"elementspacing", "elementsize"} else None
    has_matrix = bool(fields.keys() & {"transformmatrix", "orientation", "rotation"})
    letters = fields.get("anatomicalorientation", "")
    if not re.fullmatch("[railps]{3}", letters):
        return size, "" if has_matrix and not letters else NO_ORIENTATION  # VTK writes ???
    if np.linalg.det([_AXIS_FROM[letter] for letter in letters]) * np.linalg.det(steps) <= 0:
        # Writers leave the default letters beside any matrix, but no others by accident.
        return size, "" if letters == "rai" else TWO_ORIENTATIONS
    return size, "" if has_matrix or letters == "rai" else NO_ORIENTATION
