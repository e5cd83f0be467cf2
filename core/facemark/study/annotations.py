"""What is marked on a part. Positions are in the coordinates of that part's own scan file."""

import hashlib
import math
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from typing import TypeVar

from msgspec import Struct, structs

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.space import Position

UNRECORDED = "unrecorded"  # in place of the checksum of a file that is not known


class Maker(StrEnum):
    MODEL = "model"
    PERSON = "person"
    UNKNOWN = "unknown"  # a file that does not say who placed the point
    MIRRORING = "mirroring"  # from the other side, onto absent bone
    CONSTRUCTION = "construction"  # by its definition, from other points
    CARRYING = "carrying"  # from where it is marked on other scans


AUTOMATIC = (Maker.MODEL, Maker.CONSTRUCTION, Maker.CARRYING)


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where an annotation comes from. Reviewing it never changes that."""

    maker: Maker
    name: str = ""  # of the model or the person, where known
    file: str = ""  # the SHA-256 of the file that it was imported from; never the file's name


class Review(StrEnum):
    PENDING = "pending"
    DOUBTFUL = "doubtful"
    ACCEPTED = "accepted"
    ACCEPTED_IN_BULK = "accepted in bulk"


class Point(Struct, frozen=True, omit_defaults=True):
    """One landmark. A landmark that nobody has dealt with has no Point."""

    origin: Origin
    review: Review
    position: Position | None = None  # None if it is not on the scan
    part: int = 0
    uncertainty_mm: float | None = None
    reason: str = ""  # why it is doubtful
    definition: str = ""  # the `definition_key` under which it was placed or reviewed, if known

    @property
    def is_reviewed(self) -> bool:
        return self.review in (Review.ACCEPTED, Review.ACCEPTED_IN_BULK)

    @property
    def is_settled(self) -> bool:
        """Whether it may hold a person's work, which no model replaces."""
        return self.is_reviewed or self.origin.maker not in AUTOMATIC

    @property
    def status(self) -> Status:
        """Origin and review in the one word that exports have for both."""
        if self.position is None:
            return Status.MISSING
        if self.origin.maker is Maker.MIRRORING:
            return Status.ESTIMATED
        if self.review is Review.DOUBTFUL:
            return Status.DOUBTFUL
        if self.origin.maker is Maker.PERSON:
            return Status.MANUAL
        if self.is_reviewed:
            return Status.CONFIRMED
        return Status.IMPORTED if self.origin.maker is Maker.UNKNOWN else Status.PREDICTED

    def doubted(self, reason: str) -> "Point":
        return structs.replace(self, review=Review.DOUBTFUL, reason=reason)


class Curve(Struct, frozen=True, omit_defaults=True):
    """The line of a curve, or a patch's outline. Its semilandmarks are Points."""

    origin: Origin
    review: Review
    positions: tuple[Position, ...]
    closed: bool = False
    part: int = 0
    clicks: tuple[int, ...] = ()  # the rows of `positions` that it was traced between
    parts: tuple[int, ...] = ()  # of each position, in place of `part`, if it crosses a join


class MarkKind(StrEnum):
    RULER = "ruler"
    ANGLE = "angle"
    OUTLINE = "outline"
    NOTE = "note"


class Mark(Struct, frozen=True, omit_defaults=True):
    """A finding that belongs to no protocol, such as the outline of a defect."""

    origin: Origin
    kind: MarkKind
    positions: tuple[Position, ...]
    text: str = ""
    part: int = 0
    parts: tuple[int, ...] = ()  # of each position, in place of `part`, if it crosses a join


Annotation = Point | Curve | Mark
Line = TypeVar("Line", Curve, Mark)


def parts_of(annotation: Annotation) -> tuple[int, ...]:
    """The part that each of its positions lies on."""
    if isinstance(annotation, Point):
        return (annotation.part,)
    return annotation.parts or (annotation.part,) * len(annotation.positions)


def on_parts(annotation: Line, parts: Sequence[int]) -> Line:
    several = tuple(parts) if len(set(parts)) > 1 else ()
    return structs.replace(annotation, part=parts[0], parts=several)


def definition_key(landmark: Landmark) -> str:
    """Differs once a landmark is defined in other words. Empty if it has only its code."""
    return _key_of(landmark.definition or landmark.name)


def definition_keys(protocol: Protocol) -> dict[str, str]:
    """By code. A semilandmark is defined by its curve's words, form, ends and count."""
    keys = {landmark.code: definition_key(landmark) for landmark in protocol.landmarks}
    for each in protocol.curves:
        words = each.definition or each.name, each.form, each.start, each.end, str(each.count)
        keys |= dict.fromkeys(each.points.codes, _key_of(" | ".join(words)))
    return keys


@cache
def _key_of(text: str) -> str:
    words = text.casefold().split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:8] if words else ""


def points_of(landmarks: LandmarkSet, file: str = "") -> dict[str, Point]:
    """A model's or a file's landmarks, each with what its status tells of who placed it."""
    points = {}
    for row, (code, status) in enumerate(zip(landmarks.codes, landmarks.statuses, strict=True)):
        x, y, z = landmarks.positions[row].tolist()
        radius = float(landmarks.uncertainties_mm[row])
        is_there, has_radius = status is not Status.MISSING, math.isfinite(radius)
        maker = maker_of(status, by_model=has_radius or not file)
        points[code] = Point(
            Origin(maker, landmarks.model if maker is Maker.MODEL else "", file),
            review_of(status),
            (x, y, z) if is_there else None,
            uncertainty_mm=radius if is_there and has_radius else None,
            reason=landmarks.reasons.get(code, ""),
        )
    return points


def maker_of(status: Status, *, by_model: bool) -> Maker:
    """`by_model` settles it where the status does not: anybody's point may be doubted."""
    return {
        Status.PREDICTED: Maker.MODEL,
        Status.MANUAL: Maker.PERSON,
        Status.IMPORTED: Maker.UNKNOWN,
        Status.ESTIMATED: Maker.MIRRORING,
    }.get(status, Maker.MODEL if by_model else Maker.UNKNOWN)


def review_of(status: Status) -> Review:
    if status in (Status.CONFIRMED, Status.MANUAL, Status.ESTIMATED):
        return Review.ACCEPTED
    return Review.DOUBTFUL if status is Status.DOUBTFUL else Review.PENDING
