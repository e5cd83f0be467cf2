"""What Facemark takes from a DICOM header: geometry and pixel layout, nothing of the patient."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom.tag import Tag
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from facemark.formats.scans.dicom.files import Opener, looks_like_dicom
from facemark.formats.scans.faults import UnreadableError, check_voxels

_KEYWORDS = """
    SeriesInstanceUID SeriesNumber AcquisitionNumber Modality ImageType PatientID PatientName
    BodyPartExamined SeriesDescription SliceThickness ImagePositionPatient ImageOrientationPatient
    PixelSpacing Rows Columns NumberOfFrames SamplesPerPixel BitsAllocated BitsStored
    PixelRepresentation PixelPaddingValue RescaleSlope RescaleIntercept
    InstanceNumber SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
"""
_TAGS = {keyword: Tag(keyword) for keyword in _KEYWORDS.split()}
_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_HEAD_WORDS = ("HEAD", "SKULL", "BRAIN", "CRAN", "FACE", "FACIAL", "SINUS", "JAW", "KOPF")
_BODY_WORDS = ("CHEST", "THORA", "LUNG", "ABD", "PELVI", "SPINE", "LEG", "KNEE", "EXTREM")
_OTHER_MODALITIES = ("PT", "NM", "US", "CR", "MG", "SM", "SEG", "RTDOSE")
# CT, MRI and cone-beam images, plain and enhanced.
_STACKED_CLASSES = [f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("2.1", "2.2", "4.1", "13.1.3")]


class DamagedFileError(Exception):
    """A DICOM file that ends before its pixels; `series` is empty if it ends before that too."""

    def __init__(self, series: str = "") -> None:
        self.series = series


@dataclass(frozen=True, eq=False)
class Image:
    """One file."""

    open: Opener
    series: str
    number: str
    acquisition: str
    instance: str  # padded, so that it sorts as a number
    modality: str
    person: int  # a hash that tells two people apart, and means nothing outside this process
    region: int  # 1 if said to show the head, -1 if another part, else 0
    derived: bool
    shape: tuple[int, int]
    dtype: np.dtype
    bits: int
    padding: int
    offset: int | None  # where plain little-endian pixels begin; None if they need decoding


@dataclass(frozen=True, eq=False)
class Slice:
    """One frame of a file, in patient LPS millimetres."""

    image: Image
    frame: int
    origin: np.ndarray  # (3,)
    steps: np.ndarray  # (2, 3) to the next row and to the next column
    thickness: float
    slope: float
    intercept: float


def read_slices(open_file: Opener) -> list[Slice]:
    """The slices of a file: none for a localizer, a report or a file that is not DICOM."""
    with open_file() as file:
        if not looks_like_dicom(file.read(132)):
            return []
        file.seek(0)
        series = ""
        try:
            header = pydicom.dcmread(
                file, stop_before_pixels=True, force=True, specific_tags=list(_TAGS.values())
            )
            series = _text(header, "SeriesInstanceUID")
            start, element = file.tell(), file.read(12)
            syntax = header.file_meta.get("TransferSyntaxUID", ImplicitVRLittleEndian)
            if not element and not syntax.is_deflated:
                kind = header.file_meta.get("MediaStorageSOPClassUID") or ""
                if any(known.startswith(kind) for known in _STACKED_CLASSES):
                    raise DamagedFileError(series)
                return []  # an index, a report or the like, which never had pixels
            offset = None
            if element.startswith(_PIXEL_DATA) and syntax == ExplicitVRLittleEndian:
                offset = start + 12
            elif element.startswith(_PIXEL_DATA) and syntax == ImplicitVRLittleEndian:
                offset = start + 8
            return _slices(header, open_file, offset)
        except (UnreadableError, MemoryError):
            raise
        except Exception:  # pydicom raises many kinds, and may quote the header in them
            raise DamagedFileError(series) from None


def _slices(header: pydicom.Dataset, open_file: Opener, offset: int | None) -> list[Slice]:
    kind = _text(header, "ImageType").upper()
    if "LOCALIZER" in kind or header.get("SamplesPerPixel", 1) != 1:
        return []
    frames = int(_text(header, "NumberOfFrames") or 1)
    modality = _text(header, "Modality").upper()
    if modality in _OTHER_MODALITIES or "Rows" not in header:
        return []
    check_voxels(frames, header.Rows, header.Columns)
    about = (_text(header, "BodyPartExamined") + _text(header, "SeriesDescription")).upper()
    number = _text(header, "SeriesNumber")
    image = Image(
        open_file,
        series=_text(header, "SeriesInstanceUID"),
        number=number if number.isdecimal() else "",
        acquisition=_text(header, "AcquisitionNumber"),
        instance=_text(header, "InstanceNumber").zfill(12),
        modality=modality,
        person=hash(_text(header, "PatientID") or _text(header, "PatientName")),
        region=any(word in about for word in _HEAD_WORDS)
        or -any(word in about for word in _BODY_WORDS),
        derived=kind.startswith("DERIVED"),
        shape=(int(header.Rows), int(header.Columns)),
        dtype=np.dtype(f"<{'ui'[header.PixelRepresentation]}{header.BitsAllocated // 8}"),
        bits=int(header.get("BitsStored") or header.BitsAllocated),
        padding=int(header.get("PixelPaddingValue") or 0),
        offset=offset,
    )
    shared = _flatten(header.get("SharedFunctionalGroupsSequence") or [])
    per_frame = header.get("PerFrameFunctionalGroupsSequence")
    if per_frame:
        sources = [[*_flatten([groups]), *shared, header] for groups in per_frame[:frames]]
    else:
        sources = [[header]] if frames == 1 else []
    slices = (_slice(image, frame, source) for frame, source in enumerate(sources))
    return [found for found in slices if found]


def _slice(image: Image, frame: int, sources: list[pydicom.Dataset]) -> Slice | None:
    def numbers(keyword: str, *default: float) -> list[float]:
        text = next(filter(None, (_text(source, keyword) for source in sources)), "")
        return [float(n) for n in text.replace(",", ".").split("\\")] if text else list(default)

    origin, axes = numbers("ImagePositionPatient"), numbers("ImageOrientationPatient")
    spacing = numbers("PixelSpacing")
    if not (origin and axes and spacing):
        return None
    # DICOM gives the direction along a row first, but the spacing between rows first.
    steps = np.reshape(axes, (2, 3))[::-1] * np.reshape(spacing, (2, 1))
    (slope,), (intercept,) = numbers("RescaleSlope", 1), numbers("RescaleIntercept", 0)
    if not np.isfinite([*origin, *axes, *spacing, slope, intercept]).all() or min(spacing) <= 0:
        raise ValueError("impossible geometry")
    thickness = numbers("SliceThickness", 0)[0]
    return Slice(image, frame, np.reshape(origin, 3), steps, thickness, slope, intercept)


def _flatten(groups: Any) -> list[pydicom.Dataset]:
    """The items of enhanced DICOM's functional groups, which hold the usual attributes."""
    return [
        item
        for group in groups
        for element in group
        if element.VR == "SQ" and not element.is_private
        for item in element.value
    ]


def _text(dataset: pydicom.Dataset, keyword: str) -> str:
    """A value as it is stored, which is several times faster than pydicom's checked form."""
    element = dataset.get_item(_TAGS[keyword])
    if element is None or not isinstance(element.value, bytes):
        return ""
    return element.value.decode("latin-1").strip(" \0")
