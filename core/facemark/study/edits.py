"""The entries of a study's log: what changed, from what, to what, by whom and when."""

import json
import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Self

from facemark.anatomy.landmarks import LandmarkSet, Status

Position = tuple[float, float, float]


@dataclass(frozen=True)
class Point:
    """The state of one landmark. A landmark that nobody has dealt with has no Point."""

    status: Status
    position: Position | None = None  # in the scan's coordinates; None if missing
    uncertainty_mm: float | None = None
    settled: bool = False  # a person set, confirmed or imported it, so no model may change it

    @classmethod
    def from_json(cls, fields: dict) -> Self:
        position = fields["position"] and tuple(fields["position"])
        return cls(Status(fields["status"]), position, fields["uncertainty_mm"], fields["settled"])


def points_of(landmarks: LandmarkSet) -> dict[str, Point]:
    points = {}
    for row, (code, status) in enumerate(zip(landmarks.codes, landmarks.statuses, strict=True)):
        if status is Status.MISSING:
            points[code] = Point(status)
        else:
            x, y, z = landmarks.positions[row].tolist()
            radius = float(landmarks.uncertainties_mm[row])
            points[code] = Point(status, (x, y, z), radius if math.isfinite(radius) else None)
    return points


def imported_points(landmarks: LandmarkSet, off_surface: Collection[str]) -> dict[str, Point]:
    """A file's placed points. Those off the surface become doubtful, to be reviewed."""
    return {
        code: replace(point, status=Status.DOUBTFUL)
        if code in off_surface and point.status is not Status.ESTIMATED
        else point
        for code, point in points_of(landmarks).items()
        if point.position
    }


class Action(StrEnum):
    AUTO_PLACE = "auto-place"
    PLACE = "place"
    MOVE = "move"
    NUDGE = "nudge"
    CONFIRM = "confirm"
    CONFIRM_ALL = "confirm all"
    MARK_MISSING = "mark missing"
    MIRROR = "mirror"
    IMPORT = "import"
    SCALE = "set scale"
    THRESHOLD = "set threshold"
    UNDO = "undo"
    REDO = "redo"


class Setting(StrEnum):
    SCALE = "mm_per_unit"
    THRESHOLD = "threshold"


@dataclass(frozen=True)
class Changes:
    """Pairs of (before, after), where None stands for "not set"."""

    points: dict[str, tuple[Point | None, Point | None]] = field(default_factory=dict)
    settings: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)

    def reversed(self) -> "Changes":
        return Changes(
            {code: (after, before) for code, (before, after) in self.points.items()},
            {name: (after, before) for name, (before, after) in self.settings.items()},
        )

    def to_text(self) -> str:
        return json.dumps(asdict(self), allow_nan=False)

    @classmethod
    def from_text(cls, text: str) -> Self:
        fields = json.loads(text)
        points = {
            code: (before and Point.from_json(before), after and Point.from_json(after))
            for code, (before, after) in fields["points"].items()
        }
        return cls(points, {name: tuple(pair) for name, pair in fields["settings"].items()})


@dataclass(frozen=True)
class Edit:
    author: str
    time: str  # ISO 8601, UTC
    action: Action
    changes: Changes
    detail: str = ""  # never a file's name or path
    prediction: int | None = None  # the stored prediction that an auto-place applied

    @property
    def title(self) -> str:
        """A few words for a menu or a list, such as "move po_L"."""
        codes = list(self.changes.points)
        if self.action in (Action.UNDO, Action.REDO) or not codes:
            return f"{self.action} {self.detail}".strip()
        subject = codes[0] if len(codes) == 1 else f"({len(codes)} landmarks)"
        return f"{self.action} {subject}"
