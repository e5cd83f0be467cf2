"""The stored pixels of a stack."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pydicom
from pydicom.pixels import pixel_array
from pydicom.uid import ImplicitVRLittleEndian

from facemark.formats.scans.dicom.headers import Image, Slice
from facemark.formats.scans.faults import UnreadableError, quiet
from facemark.formats.scans.planes import Plane

DAMAGED_SLICE = "has a slice that is cut short or damaged"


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
                        stored = pixel_array(dataset, index=frame, raw=True)
                    yield stored.reshape(image.shape)
                return
            size = image.shape[0] * image.shape[1] * image.dtype.itemsize
            for frame in frames:
                file.seek(image.offset + frame * size)
                stored = np.frombuffer(file.read(size), image.dtype).reshape(image.shape)
                spare = 8 * image.dtype.itemsize - image.bits  # may hold overlays, or no sign
                yield (stored << spare) >> spare if spare else stored
    except MemoryError:
        raise
    except NotImplementedError:
        raise UnreadableError("is compressed in a way that Facemark does not read") from None
    except Exception:  # decoders raise many kinds, and may quote the header in them
        raise UnreadableError(DAMAGED_SLICE) from None
