"""The rescaled pixels of a stack."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pydicom
from pydicom.pixels import iter_pixels
from pydicom.uid import ImplicitVRLittleEndian

from facemark.formats.scans.dicom.headers import Image, Slice
from facemark.formats.scans.faults import UnreadableError, check_voxels
from facemark.progress import Progress

DAMAGED_SLICE = "has a slice that is cut short or damaged"
_INT16 = np.iinfo(np.int16)


def read_values(slices: list[Slice], progress: Progress) -> np.ndarray:
    """Values (K, R, C): int16 where that holds them, else float32."""
    shape = (len(slices), *slices[0].image.shape)
    check_voxels(*shape)
    values = np.empty(shape, np.int16 if abs(slices[0].slope) >= 0.25 else np.float32)
    places: dict[Image, dict[int, int]] = defaultdict(dict)
    for place, found in enumerate(slices):
        places[found.image][found.frame] = place
    done = 0
    for image, place_of in places.items():
        frames = sorted(place_of)
        for frame, stored in zip(frames, _frames(image, frames), strict=True):
            progress(done / len(slices), "Reading slices")
            plane = _rescale(stored, slices[place_of[frame]])
            if values.dtype == np.int16 and plane.max() > _INT16.max:
                values = values.astype(np.float32)
            if values.dtype == np.int16 and plane.dtype.kind == "f":
                plane = plane.round()
            np.maximum(plane, _INT16.min, out=values[place_of[frame]], casting="unsafe")
            done += 1
    return values


def _frames(image: Image, frames: list[int]) -> Iterator[np.ndarray]:
    try:
        with image.open() as file:
            if image.offset is None:
                dataset = pydicom.dcmread(file, force=True)
                dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
                for stored in iter_pixels(dataset, indices=frames, raw=True):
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
    except Exception:  # decoders raise many kinds, and may quote the header in them
        raise UnreadableError(DAMAGED_SLICE) from None


def _rescale(stored: np.ndarray, found: Slice) -> np.ndarray:
    padding = found.image.padding
    if isinstance(padding, int) and padding > _INT16.max:  # would pass for metal
        stored = np.where(stored == padding, 0, stored)
    if found.slope == 1 and found.intercept.is_integer() and abs(found.intercept) < 2**20:
        return np.add(stored, int(found.intercept), dtype=np.int32, casting="unsafe")
    return stored * np.float32(found.slope) + np.float32(found.intercept)
