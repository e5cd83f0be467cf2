"""A stack of images, as micro-CT gives: numbered files, or the pages of one TIFF."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path, PurePath

import numpy as np
import tifffile
from PIL import Image

from facemark.anatomy.space import millimetres_in
from facemark.anatomy.volume import Volume
from facemark.errors import FacemarkError
from facemark.formats.scans.dicom.files import Opener, opener, zipped_files
from facemark.formats.scans.faults import (
    CUT_OR_DAMAGED,
    NOT_A_VOLUME,
    UnreadableError,
    check_voxels,
)
from facemark.formats.scans.grid import NO_ORIENTATION, Grid, VoxelSize
from facemark.formats.scans.planes import Plane, gather
from facemark.formats.scans.scan_files import image_number, stack_images, zipped_images
from facemark.progress import Progress

logging.getLogger("tifffile").disabled = True  # it quotes headers, and our own sentence says enough


def read(path: Path, voxel_size: VoxelSize | None, progress: Progress) -> Volume:
    if path.suffix.lower() == ".zip" and path.is_file():
        with zipped_files(path) as members:
            return _read_files(zipped_images(members), voxel_size, progress)
    if images := stack_images(path):
        return _read_files([(image, opener(image)) for image in images], voxel_size, progress)
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise UnreadableError("is one image, which makes no volume")
    with _refusing(CUT_OR_DAMAGED), tifffile.TiffFile(path) as tiff:
        return _read_pages(tiff, voxel_size, progress)


def _read_files(
    files: list[tuple[PurePath, Opener]], voxel_size: VoxelSize | None, progress: Progress
) -> Volume:
    images = [name for name, _ in files]
    steps = np.diff([image_number(image) for image in images])
    if steps.min() == 0:
        raise UnreadableError(f"has two images numbered {image_number(images[steps.argmin()])}")
    if steps.max() > steps.min():
        raise UnreadableError(
            f"lacks the image after number {image_number(images[steps.argmax()])}"
        )
    grid = Grid(np.eye(3), np.zeros(3), None, NO_ORIENTATION).in_millimetres(voxel_size)
    rows, columns = _pixels(*files[0]).shape
    planes = _planes(starmap(_pixels, files), (rows, columns))
    return grid.volume(gather((len(images), rows, columns), planes, progress))


def _read_pages(tiff: tifffile.TiffFile, given: VoxelSize | None, progress: Progress) -> Volume:
    first, fields = tiff.pages.first, tiff.imagej_metadata or {}
    count, shape = int(fields.get("images", len(tiff.pages))), (first.imagelength, first.imagewidth)
    check_voxels(count, *shape)
    if len(tiff.pages) == count and any(_link_after_last_page(tiff)):  # it leads past the end
        raise UnreadableError(CUT_OR_DAMAGED)
    if count < 2 or fields.get("channels", 1) > 1:
        raise UnreadableError(NOT_A_VOLUME if count > 1 else "is one image, which makes no volume")
    # Only ImageJ's calibration is a voxel size. Any other resolution is meant for printing.
    unit = millimetres_in(str(fields.get("unit", ""))) if "spacing" in fields else None
    size = [*np.reciprocal(first.resolution, dtype=float), fields["spacing"]] if unit else [1, 1, 1]
    grid = Grid(np.diag(size), np.zeros(3), unit, NO_ORIENTATION).in_millimetres(given)
    pages = (page.asarray() for page in tiff.pages)
    if len(tiff.pages) != count and first.compression != 1:
        raise UnreadableError(CUT_OR_DAMAGED)
    if len(tiff.pages) != count:  # ImageJ lists only the first page of a large stack
        kind, start = tiff.byteorder + np.dtype(first.dtype).char, first.dataoffsets[0]
        pages = (
            page for page in np.memmap(tiff.filehandle.path, kind, "r", start, (count, *shape))
        )
    return grid.volume(gather((count, *shape), _planes(map(_grey, pages), shape), progress))


def _link_after_last_page(tiff: tifffile.TiffFile) -> bytes:
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return tiff.filehandle.read(tiff.tiff.offsetsize)


def _planes(images: Iterator[np.ndarray], shape: tuple[int, int]) -> Iterator[Plane]:
    for place, pixels in enumerate(images):
        if pixels.shape != shape:
            raise UnreadableError("holds images of different sizes")
        yield Plane(place, pixels, 1, 0)


def _pixels(name: PurePath, opened: Opener) -> np.ndarray:
    damaged = f"has an image, number {image_number(name)}, that is cut short or damaged"
    with _refusing(damaged), opened() as file:
        if name.suffix.lower() in (".tif", ".tiff"):
            with tifffile.TiffFile(file) as tiff:
                check_voxels(tiff.pages.first.imagelength, tiff.pages.first.imagewidth)
                return _grey(tiff.pages.first.asarray())
        with Image.open(file, formats=["PNG", "BMP", "JPEG", "JPEG2000"]) as image:
            check_voxels(*image.size)
            return _grey(np.asarray(image.convert("RGB") if image.mode == "P" else image))


def _grey(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:  # grey that was saved as colour
        if pixels.shape[2] > 2 and (pixels[..., 0] != pixels[..., 2]).any():
            raise UnreadableError("holds colour pictures, not the grey slices of a CT")
        pixels = pixels[..., 0]
    return pixels.astype(np.uint8) if pixels.dtype == bool else pixels


@contextmanager
def _refusing(cause: str) -> Iterator[None]:
    """Decoders raise many kinds of error."""
    try:
        yield
    except (UnreadableError, FacemarkError, MemoryError, PermissionError):
        raise
    except Exception:
        raise UnreadableError(cause) from None
