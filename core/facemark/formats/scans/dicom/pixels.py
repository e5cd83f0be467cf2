"""The stored pixels of a stack."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pydicom
from pydicom.encaps import get_frame
from pydicom.pixels import get_decoder, pixel_array
from pydicom.uid import UID, ImplicitVRLittleEndian

from facemark.formats.scans.dicom.headers import Image, Slice
from facemark.formats.scans.faults import UnreadableError, quiet
from facemark.formats.scans.planes import Plane

DAMAGED_SLICE = "has a slice that is cut short or damaged"
# The transfer syntaxes that pydicom decodes only with a GPL library or not at all, and the
# function of imagecodecs for each: 12-bit JPEG, high-throughput JPEG 2000, and JPEG XL.
_CODECS = {"51": "jpeg8_decode", "110": "jpegxl_decode", "112": "jpegxl_decode"}
_CODECS |= dict.fromkeys(("201", "202", "203"), "jpeg2k_decode")


def read_planes(slices: list[Slice]) -> Iterator[Plane]:
    """The slices file by file, so that a file of many frames is opened once."""
    places: dict[Image, dict[int, int]] = defaultdict(dict)
    for place, found in enumerate(slices):
        places[found.image][found.frame] = place
    for image, place_of in places.items():
        frames = sorted(place_of)
        for frame, stored in zip(frames, _frames(image, frames), strict=True):
            if image.padding > np.iinfo(np.int16).max:  # would pass for metal
                stored = np.where(stored == image.padding, 0, stored)
            found = slices[place_of[frame]]
            yield Plane(place_of[frame], stored, found.slope, found.intercept)


def _frames(image: Image, frames: list[int]) -> Iterator[np.ndarray]:
    try:
        with image.open() as file:
            if image.offset is None:
                dataset = pydicom.dcmread(file, force=True)
                dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
                for frame in frames:
                    with quiet():
                        stored = _decode(dataset, frame, image)
                    yield stored.reshape(image.shape)
                return
            size = image.shape[0] * image.shape[1] * image.dtype.itemsize
            for frame in frames:
                file.seek(image.offset + frame * size)
                stored = np.frombuffer(file.read(size), image.dtype).reshape(image.shape)
                yield _without_spare_bits(stored, image)
    except (MemoryError, UnreadableError):
        raise
    except Exception:  # decoders raise many kinds, and may quote the header in them
        raise UnreadableError(DAMAGED_SLICE) from None


def _decode(dataset: pydicom.Dataset, frame: int, image: Image) -> np.ndarray:
    syntax = dataset.file_meta.TransferSyntaxUID
    if codec := _CODECS.get(syntax.removeprefix("1.2.840.10008.1.2.4.")):
        import imagecodecs

        count = int(dataset.get("NumberOfFrames") or 1)
        packed = get_frame(dataset.PixelData, frame, number_of_frames=count)
        return _without_spare_bits(getattr(imagecodecs, codec)(packed).astype(image.dtype), image)
    if not _can_decode(syntax):
        name = syntax.name if syntax.is_valid else "an unknown way"
        raise UnreadableError(
            f"is compressed as {name}, which Facemark does not read; export it uncompressed"
        )
    return pixel_array(dataset, index=frame, raw=True)


def _can_decode(syntax: UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _without_spare_bits(stored: np.ndarray, image: Image) -> np.ndarray:
    spare = 8 * image.dtype.itemsize - image.bits  # may hold overlays, or no sign
    return (stored << spare) >> spare if spare else stored
