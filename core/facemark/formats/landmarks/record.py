"""What a format has no place for, such as doubt and scale, as a comment that other programs skip.

Without it, a doubtful point would come back from a TPS file as good as any other.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import nan
from typing import Annotated
from urllib.parse import quote_plus, unquote_plus

import msgspec
import numpy as np

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.curves import CurvePoints
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import is_numbered
from facemark.anatomy.parts import PartFit
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.points import MalformedError, rows_of

MARK = "facemark:"
DAMAGED = "the comment in which Facemark recorded its points' status is damaged"
EDITED = "The coordinates were changed in another program, so no point counts as reviewed."
_COMMENT = re.compile(rf"{MARK}([^\s,;\"]+)")
_STRINGS = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"')  # of JSON
_UNSAFE = re.compile(r'[^\w.~{}\[\]:", -]+', re.ASCII)
# geomorph and Morpho find a file's sections by these words, wherever they stand. XML forbids "--".
_KEYWORDS = re.compile(
    r"i(?=d|mage|ndividuals)|l(?=m|abel|andmarks)|s(?=cale)|n(?=ames)|g(?=roups)|p(?=oint|olygon)"
    r"|w(?=ireframe)|d(?<!%..)(?=imensions)|c(?<!%..)(?=urves)|-(?=-)"
)
_IN_NAMES = re.compile(
    r"i(?=ndividuals)|l(?=abel|andmarks)|s(?=cale)|n(?=ames)|g(?=roups)|r(?=awpoints)|p(?=olygon)"
    r"|w(?=ireframe)|d(?=imensions)",
    re.IGNORECASE,
)
_DOUBTS = (Status.DOUBTFUL, Status.PREDICTED)  # the weakest first


class Record(msgspec.Struct, omit_defaults=True):
    """The fields of a LandmarkSet. Those of single points hold only for the same coordinates."""

    frame: Frame | None = None
    unit: Unit | None = None
    unit_guessed: bool = False
    mm_per_unit: Annotated[float, msgspec.Meta(gt=0)] | None = None
    model: str = ""
    notes: tuple[str, ...] = ()
    reasons: dict[str, str] = {}
    contacts: dict[str, Contacts] = {}
    specimen: str = ""
    checksum: int | None = None  # of the coordinates; None where the format holds the rest itself
    count: int = 0
    codes: tuple[str, ...] = ()
    rows: dict[Status, list[int]] = {}  # counted from 1; any other point is imported or missing
    uncertainties_mm: list[float | None] = []
    curves: dict[str, CurvePoints] = {}
    parts: dict[str, int] = {}
    fits: dict[int, PartFit] = {}


def of_specimen(landmarks: LandmarkSet) -> Record:
    """For a format that holds each point's name and status."""
    return Record(
        landmarks.frame,
        landmarks.unit,
        landmarks.unit_guessed,
        landmarks.scale and float(landmarks.scale),
        landmarks.model,
        tuple(landmarks.notes),
        landmarks.reasons,
        landmarks.contacts,
        parts=landmarks.parts,
        fits=landmarks.fits,
    )


def of_points(landmarks: LandmarkSet, rows: Sequence[str] = (), *, named: bool = False) -> Record:
    """For a format that holds little more than coordinates. `named` is for `restore_all`.

    `rows` are the set's `rows_of`, where the caller has them: they take most of the time.
    """
    record = of_specimen(landmarks)
    for status in dict.fromkeys(statuses := landmarks.statuses):
        if status not in (Status.IMPORTED, Status.MISSING):
            record.rows[status] = [row for row, each in enumerate(statuses, 1) if each is status]
    if np.isfinite(radii := landmarks.uncertainties_mm).any():
        record.uncertainties_mm = np.where(np.isnan(radii), None, radii.round(4)).tolist()  # type: ignore[call-overload]
    if not (is_numbered(landmarks.codes) and landmarks.codes[0] == "1"):
        record.codes = landmarks.codes
    record.curves = landmarks.curves
    if named and (record != Record() or plain_name(landmarks.specimen) != landmarks.specimen):
        record.specimen = landmarks.specimen.encode(errors="replace").decode()
    if record != Record():
        record.checksum, record.count = _checksum(landmarks, rows), len(landmarks.codes)
    return record


def as_comments(record: Record, width: int | None = None) -> list[str]:
    """JSON without a space, comma or quotation mark, in pieces; none if it has nothing to say."""
    if record == Record():
        return []
    pieces = _STRINGS.split(msgspec.json.encode(record).decode())
    pieces[1::2] = map(_escaped, pieces[1::2])  # most of it is numbers, which are safe
    text = "`".join(pieces).replace(",", "|")
    width = width or len(text)
    return [MARK + text[start : start + width] for start in range(0, len(text), width)]


@lru_cache(4096)  # the same codes and reasons stand in every specimen
def _escaped(string: str) -> str:
    text = _UNSAFE.sub(lambda run: quote_plus(run[0]), string).replace('"', "`").replace(" ", "+")
    for start in reversed([found.start() for found in _KEYWORDS.finditer(text.lower())]):
        text = f"{text[:start]}%{ord(text[start]):02X}{text[start + 1 :]}"
    return text


def in_comments(text: str) -> Record:
    """The one record that `as_comments` left in the text, or else an empty one."""
    if not (joined := "".join(_COMMENT.findall(text))).startswith("{"):
        return Record()
    try:
        plain = unquote_plus(joined.replace("`", '"').replace("|", ","))
        return msgspec.json.decode(plain, type=Record)
    except ValueError:
        raise MalformedError(DAMAGED) from None


def restore(landmarks: LandmarkSet, record: Record) -> LandmarkSet:
    """The set as it was written. After a change elsewhere it keeps its doubt, not its review."""
    if record == Record():
        return landmarks
    landmarks = replace(
        landmarks,
        frame=landmarks.frame or record.frame,
        unit=record.unit or landmarks.unit,
        unit_guessed=record.unit_guessed or landmarks.unit_guessed,
        scale=record.mm_per_unit or landmarks.scale,
        model=record.model,
        notes=(*record.notes, *landmarks.notes),
        reasons=record.reasons,
        parts=record.parts,
        fits=record.fits,
        contacts=record.contacts,
    )
    if record.checksum is None:
        return landmarks
    count = len(landmarks.codes)
    if record.count != count or record.checksum != _checksum(landmarks):
        return _after_edit(landmarks, record)
    by_row = {row: status for status, rows in record.rows.items() for row in rows}
    statuses = [by_row.get(row, Status.IMPORTED) for row in range(1, count + 1)]
    codes, radii = record.codes or landmarks.codes, record.uncertainties_mm or [nan] * count
    if not len(set(codes)) == len(codes) == len(radii) == count:
        raise MalformedError(DAMAGED)
    landmarks = _with_statuses(replace(landmarks, codes=codes, curves={}), statuses)
    return replace(landmarks, uncertainties_mm=np.array(radii, float)).with_curves(record.curves)


def restore_all(sets: list[LandmarkSet], records: Sequence[Record]) -> list[LandmarkSet]:
    """Each set with its own record, though another program may have sorted or renamed them."""
    by_name = {plain_name(each.specimen): each for each in records}
    by_checksum = {each.checksum: each for each in records}
    restored = []
    for each in sets if records else ():
        own = by_name.get(plain_name(each.specimen))
        checksum = _checksum(each)
        if own is None or own.checksum != checksum:
            own = by_checksum.get(checksum, own) or Record()
        is_renamed = plain_name(own.specimen) != plain_name(each.specimen)
        restored.append(
            restore(replace(each, specimen=each.specimen if is_renamed else own.specimen), own)
        )
    return restored or sets


def in_lines(text: str) -> list[Record]:
    """The records of a file that has one a line."""
    return [in_comments(line) for line in text.split("\n") if MARK in line]


def as_json(sets: Sequence[LandmarkSet]) -> bytes:
    return msgspec.json.encode([of_points(each, named=True) for each in sets]) + b"\n"


def in_json(data: bytes) -> list[Record]:
    try:
        return msgspec.json.decode(data, type=list[Record])
    except ValueError:
        raise MalformedError("the record of its points' status, beside it, is damaged") from None


def plain_name(specimen: str) -> str:
    """The name as it can stand in any format: one word, which begins no comment or section."""
    return re.sub(r"[\s\"']|^\[", "_", without_keywords(specimen))


def without_keywords(specimen: str) -> str:
    """geomorph would take the name `unlabelled 4` for a section, so it becomes `unl_abelled 4`."""
    return _IN_NAMES.sub(r"\g<0>_", specimen.replace("=", "_"))


def _after_edit(landmarks: LandmarkSet, record: Record) -> LandmarkSet:
    """Points may have been reordered or scaled, so each takes the deepest doubt that any had."""
    status = next((each for each in _DOUBTS if each in record.rows), Status.IMPORTED)
    estimates = record.rows.get(Status.ESTIMATED, [])
    status = Status.DOUBTFUL if estimates else status
    if landmarks.scale:
        landmarks = replace(landmarks.in_unit(Unit.MM), unit_guessed=True)
    landmarks = replace(landmarks, notes=(*landmarks.notes, EDITED))
    rows = range(1, len(landmarks.codes) + 1)
    return _with_statuses(
        landmarks, [Status.ESTIMATED if row in estimates else status for row in rows]
    )


def _with_statuses(landmarks: LandmarkSet, statuses: list[Status]) -> LandmarkSet:
    if Status.MISSING in statuses:
        raise MalformedError(DAMAGED)
    pairs = zip(landmarks.statuses, statuses, strict=True)
    return replace(
        landmarks, statuses=tuple(old if old is Status.MISSING else new for old, new in pairs)
    )


def _checksum(landmarks: LandmarkSet, rows: Sequence[str] = ()) -> int:
    return zlib.crc32(" ".join(rows or rows_of(landmarks)).encode())
