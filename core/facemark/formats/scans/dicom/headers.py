"""What Facemark takes from a DICOM header: geometry and pixel layout, nothing of the patient."""

import io
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom.tag import Tag
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from facemark.formats.scans.dicom.files import Opener, looks_like_dicom
from facemark.formats.scans.faults import MOST_FILES, UnreadableError, check_limit, check_voxels

_KEYWORDS = """
    SeriesInstanceUID SeriesNumber AcquisitionNumber Modality ImageType PatientID PatientName
    BodyPartExamined SeriesDescription SliceThickness ImagePositionPatient ImageOrientationPatient
    PixelSpacing Rows Columns NumberOfFrames SamplesPerPixel BitsAllocated BitsStored
    PixelRepresentation PixelPaddingValue RescaleSlope RescaleIntercept
    InstanceNumber SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
    SOPInstanceUID SpacingBetweenSlices SliceLocation GridFrameOffsetVector AcquisitionDate
    AcquisitionTime AcquisitionDateTime FrameAcquisitionDateTime
"""
# What stays the same within a pass, and may differ in the next.
_SETTINGS = (
    "AcquisitionNumber", "KVP", "ImageType", "FrameType", "MonoenergeticEnergyEquivalent",
    "ConvolutionKernel", "TemporalPositionIdentifier", "TemporalPositionIndex", "StackID",
    "EchoNumbers", "NominalPercentageOfCardiacPhase", "ContrastBolusAgent",
)  # fmt: skip
_KEYWORD_OF = {int(Tag(keyword)): keyword for keyword in (*_KEYWORDS.split(), *_SETTINGS)}
_TAGS = list(map(Tag, _KEYWORD_OF))
_Texts = defaultdict[str, str]  # by keyword; empty where the header says nothing
_AXIAL = (1, 0, 0, 0, 1, 0)
_PIXEL_DATA = b"\xe0\x7f\x10\x00"
_USUAL_HEADER_BYTES = 2**15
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
    uid: str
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
    settings: tuple[str, ...]  # the values of `_SETTINGS`
    time: str  # sorts as the slices were taken
    oriented: bool  # False where the file leaves its axes or the direction of its slices open
    sized: bool  # False where it states no voxel size; then a voxel counts as 1

    @property
    def normal(self) -> np.ndarray:
        normal = np.cross(self.steps[1], self.steps[0])
        return normal / (np.linalg.norm(normal) or 1)

    @property
    def order(self) -> tuple[str, str, int, tuple[str, ...]]:
        return self.time, self.image.instance, self.frame, self.settings

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for two copies of a file. An anonymiser may give all files one UID."""
        return self.image.uid, self.order, self.origin.tobytes(), self.intercept


def read_slices(open_file: Opener) -> list[Slice]:
    """The slices of a file: none for a localizer, a report or a file that is not DICOM."""
    with open_file() as file:
        if not looks_like_dicom(file.read(132)):
            return []
        series = ""
        try:
            header, start, element = _read_header(file)
            series = (texts := _texts(header))["SeriesInstanceUID"]
            syntax = header.file_meta.get("TransferSyntaxUID", ImplicitVRLittleEndian)
            if not element and not syntax.is_deflated:
                kind = header.file_meta.get("MediaStorageSOPClassUID") or ""
                if any(known.startswith(kind) for known in _STACKED_CLASSES):  # it may be cut too
                    raise DamagedFileError(series)
                return []  # an index, a report or the like, which never had pixels
            offset = None
            if element.startswith(_PIXEL_DATA) and syntax == ExplicitVRLittleEndian:
                offset = start + 12
            elif element.startswith(_PIXEL_DATA) and syntax == ImplicitVRLittleEndian:
                offset = start + 8
            return _slices(header, texts, open_file, offset)
        except (UnreadableError, MemoryError):
            raise
        except Exception:  # pydicom raises many kinds, and may quote the header in them
            raise DamagedFileError(series) from None


def _read_header(file: BinaryIO) -> tuple[pydicom.FileDataset, int, bytes]:
    """The header, where it ends, and the first bytes of what follows.

    pydicom asks for its place in the file at each element, which is slow. So it gets a copy of the
    beginning, and the file itself only if the pixels start further on.
    """

    def parse(content: BinaryIO) -> tuple[pydicom.FileDataset, int, bytes]:
        content.seek(0)
        header = pydicom.dcmread(content, stop_before_pixels=True, force=True, specific_tags=_TAGS)
        return header, content.tell(), content.read(12)

    file.seek(0)
    with suppress(Exception):  # the file itself will show whether it is damaged
        if (found := parse(io.BytesIO(file.read(_USUAL_HEADER_BYTES))))[2].startswith(_PIXEL_DATA):
            return found
    return parse(file)


def _slices(
    header: pydicom.Dataset, texts: _Texts, open_file: Opener, offset: int | None
) -> list[Slice]:
    kind = texts["ImageType"].upper()
    if "LOCALIZER" in kind or header.get("SamplesPerPixel", 1) != 1:
        return []
    frames = int(texts["NumberOfFrames"] or 1)
    modality = texts["Modality"].upper()
    if modality in _OTHER_MODALITIES or "Rows" not in header:
        return []
    shape, allocated = (int(header.Rows), int(header.Columns)), header.BitsAllocated
    check_voxels(frames, *shape)
    check_limit(frames, MOST_FILES, "frames")
    about = (texts["BodyPartExamined"] + texts["SeriesDescription"]).upper()
    number = texts["SeriesNumber"]
    image = Image(
        open_file,
        uid=texts["SOPInstanceUID"],
        series=texts["SeriesInstanceUID"],
        number=number if number.isdecimal() else "",
        acquisition=texts["AcquisitionNumber"],
        instance=texts["InstanceNumber"].zfill(12),
        modality=modality,
        person=hash(texts["PatientID"] or texts["PatientName"]),
        region=any(word in about for word in _HEAD_WORDS)
        or -any(word in about for word in _BODY_WORDS),
        derived=kind.startswith("DERIVED"),
        shape=shape,
        dtype=np.dtype(f"<{'ui'[header.PixelRepresentation]}{allocated // 8}"),
        bits=int(header.get("BitsStored") or allocated),
        padding=int(header.get("PixelPaddingValue") or 0),
        offset=offset,
    )
    shared = texts | _stated(_flatten(header.get("SharedFunctionalGroupsSequence") or []))
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or []
    own = [_stated(_flatten([groups])) for groups in per_frame[:frames]] or [{}] * frames
    return [_slice(image, frame, frames, each, shared) for frame, each in enumerate(own)]


def _slice(image: Image, frame: int, frames: int, own: dict[str, str], shared: _Texts) -> Slice:
    """`own` is what the file says of this frame alone."""
    texts = shared | own

    def numbers(keyword: str, *default: float) -> list[float]:
        value = texts[keyword]
        return [float(n) for n in value.replace(",", ".").split("\\")] if value else list(default)

    position, axes = numbers("ImagePositionPatient"), numbers("ImageOrientationPatient")
    spacing, thickness = numbers("PixelSpacing"), numbers("SliceThickness", 0)[0]
    origin, directions = np.reshape(position or [0.0] * 3, 3), np.reshape(axes or _AXIAL, (2, 3))
    oriented, sized = bool(position and axes), bool(spacing)
    if not position or (frames > 1 and "ImagePositionPatient" not in own):
        # Dental scanners and micro-CT state at most where the first slice lies.
        offsets = numbers("GridFrameOffsetVector")
        gap = numbers("SpacingBetweenSlices", 0)[0] or thickness
        if len(offsets) == frames > 1:
            height = offsets[frame] - offsets[0]
        elif frames == 1 and texts["SliceLocation"]:
            height = numbers("SliceLocation")[0]
        else:
            count = frame if frames > 1 or not image.instance.isdecimal() else int(image.instance)
            height, oriented, sized = count * (gap or 1), False, sized and bool(gap)
        origin = origin + height * np.cross(*directions)
    # DICOM gives the direction along a row first, but the spacing between rows first.
    steps = directions[::-1] * np.reshape(spacing or [1.0, 1.0], (2, 1))
    (slope,), (intercept,) = numbers("RescaleSlope", 1), numbers("RescaleIntercept", 0)
    stated = [*origin, *axes, *spacing, slope, intercept]
    if not np.isfinite(stated).all() or min(spacing, default=1) <= 0:
        raise ValueError("impossible geometry")
    settings = tuple(texts[keyword] for keyword in _SETTINGS)
    time = texts["FrameAcquisitionDateTime"] or texts["AcquisitionDateTime"]
    time = time or texts["AcquisitionDate"] + texts["AcquisitionTime"]
    return Slice(
        image, frame, origin, steps, thickness, slope, intercept, settings, time, oriented, sized
    )


def every_tag(image: Image) -> dict[int, int]:
    """A hash of each plain value in a file's header."""
    try:
        with image.open() as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    except Exception:  # pydicom raises many kinds, and may quote the header in them
        return {}
    return {each.tag: hash(each.value) for each in header.values() if isinstance(each.value, bytes)}


def _flatten(groups: Any) -> list[pydicom.Dataset]:
    """The items of enhanced DICOM's functional groups, which hold the usual attributes."""
    return [
        item
        for group in groups
        for element in group
        if element.VR == "SQ" and not element.is_private
        for item in element.value
    ]


def _stated(items: list[pydicom.Dataset]) -> dict[str, str]:
    """For each keyword, the first value that any of the items gives it."""
    return {key: text for item in items[::-1] for key, text in _texts(item).items() if text}


def _texts(dataset: pydicom.Dataset) -> _Texts:
    """The values as they are stored, which is several times faster than pydicom's checked form."""
    texts = defaultdict(str)
    for element in dataset.values():
        if (keyword := _KEYWORD_OF.get(int(element.tag))) and isinstance(element.value, bytes):
            texts[keyword] = element.value.decode("latin-1").strip(" \0")
    return texts
