"""One observer's annotations on one case. Positions given and taken are in the case's coordinates.

Every method that changes the sheet is one edit of its log, and returns that Edit, or None if there
was nothing to change.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.curves import Form
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError
from facemark.study.annotations import (
    Annotation,
    Curve,
    Maker,
    Mark,
    MarkKind,
    Origin,
    Point,
    Review,
    definition_keys,
)
from facemark.study.edits import Edit, Operation
from facemark.study.frames import PartFrames
from facemark.study.log import Log

REDEFINED = "its definition has changed"
LEFT_BEHIND = "its curve could not follow the landmark that it is anchored to"
_UNPLACED = Point(Origin(Maker.UNKNOWN), Review.PENDING)


class Tracing(NamedTuple):
    """A curve or a patch, in the case's coordinates."""

    line: np.ndarray  # (N, 3)
    clicks: tuple[int, ...]  # rows of the line
    semilandmarks: np.ndarray  # (count, 3)


class Sheet:
    def __init__(self, log: Log, protocol: Callable[[], Protocol], frames: PartFrames) -> None:
        self.log, self._protocol, self._frames = log, protocol, frames
        self._points: tuple[int, Protocol | None, dict[str, Point]] = (0, None, {})

    @property
    def protocol(self) -> Protocol:
        return self._protocol()

    @property
    def points(self) -> dict[str, Point]:
        """All that are stored, also of landmarks that only an earlier protocol had.

        One that was placed or reviewed under another definition is doubtful.
        """
        count, protocol = len(self.log.edits), self.protocol
        if self._points[0] != count or self._points[1] is not protocol:
            keys, points = definition_keys(self.protocol), dict(self.log.state.points)
            for code, point in points.items():
                if point.definition and point.definition != (keys.get(code) or point.definition):
                    points[code] = point.doubted(REDEFINED)
            self._points = count, protocol, points
        return self._points[2]

    @property
    def curves(self) -> Mapping[str, Curve]:
        return self.log.state.curves

    @property
    def marks(self) -> Mapping[str, Mark]:
        return self.log.state.marks

    def is_settled(self, code: str) -> bool:
        return (point := self.points.get(code)) is not None and point.is_settled

    def is_reviewed(self, code: str) -> bool:
        return (point := self.points.get(code)) is not None and point.is_reviewed

    def position(self, code: str) -> np.ndarray | None:
        point = self.points.get(code)
        return self.positions_of(point)[0] if point and point.position else None

    def positions_of(self, annotation: Annotation) -> np.ndarray:
        """(N, 3)"""
        return self._frames.positions_of(annotation)

    def landmarks(self, codes: tuple[str, ...]) -> LandmarkSet:
        """The bare points. A landmark that nobody has placed counts as missing."""
        known = self.points
        points = [known.get(code, _UNPLACED) for code in codes]
        positions = np.array([point.position or (np.nan,) * 3 for point in points]).reshape(-1, 3)
        positions = self._frames.in_case(positions, [point.part for point in points])
        return LandmarkSet(
            "",
            codes,
            positions,
            tuple(point.status for point in points),
            np.array([point.uncertainty_mm for point in points], float),
            reasons={code: p.reason for code, p in zip(codes, points, strict=True) if p.reason},
            parts={code: p.part for code, p in zip(codes, points, strict=True) if p.part},
            contacts=dict(self.log.state.contacts),
        )

    def place(
        self,
        code: str,
        position: Sequence[float] | np.ndarray,
        *,
        part: int | None = None,
        nudged: bool = False,
        following: Mapping[str, np.ndarray] | None = None,
        contacts: Mapping[str, Contacts] | None = None,
        curves: Mapping[str, Tracing | None] | None = None,
    ) -> Edit | None:
        """An estimate stays one when moved. `following` are constructed points that rest on it.

        `curves` are those anchored to it. One that could not follow is None, and comes into doubt.
        """
        old = self.points.get(code, _UNPLACED)
        action = Operation.NUDGE if nudged else Operation.MOVE if old.position else Operation.PLACE
        maker = Maker.MIRRORING if old.status is Status.ESTIMATED else Maker.PERSON
        points = {code: self._own(code, maker, position, part)}
        for other, place in (following or {}).items():
            was = self.points[other]
            review = Review.PENDING if was.is_reviewed else was.review
            constructed = replace(was, origin=Origin(Maker.CONSTRUCTION), review=review)
            (points[other],) = self._frames.placed(constructed, [place], [was])
        lines: dict[str, Curve | None] = {}
        for name, tracing in (curves or {}).items():
            if tracing:
                lines[name], along = self._traced(name, tracing, is_own=False)
            else:
                lines[name], along = None, self._doubted(self._semilandmarks(name), LEFT_BEHIND)
            points |= along
        return self.log.change(action, points=points, curves=lines, contacts=dict(contacts or {}))

    def estimate(self, code: str, position: np.ndarray, part: int | None = None) -> Edit | None:
        point = self._own(code, Maker.MIRRORING, position, part)
        return self.log.change(Operation.MIRROR, points={code: point})

    def mark_missing(self, code: str) -> Edit | None:
        point = self._own(code, Maker.PERSON, None, None)
        return self.log.change(Operation.MARK_MISSING, points={code: point})

    def confirm(self, code: str) -> Edit | None:
        """A landmark, or a whole curve or patch."""
        codes = self._semilandmarks(code) or [code]
        return self.log.change(Operation.CONFIRM, points=self._accepted(codes, Review.ACCEPTED))

    def confirm_all(self) -> Edit | None:
        """Accept, as one bulk action, all that is not in doubt.

        That a model did not find a point is no proof that it is absent, so a person must look.
        """
        points, sure = self.points, (Status.PREDICTED, Status.IMPORTED)
        codes = [c for c in self.protocol.point_codes if points.get(c, _UNPLACED).status in sure]
        accepted = self._accepted(codes, Review.ACCEPTED_IN_BULK)
        return self.log.change(Operation.CONFIRM_ALL, "bulk action", points=accepted)

    def trace_curve(self, code: str, tracing: Tracing, *, is_own: bool = True) -> Edit | None:
        """Unless the person has drawn it, it keeps the origin that its semilandmarks had."""
        curve, points = self._traced(code, tracing, is_own=is_own)
        return self.log.change(Operation.DRAW, code, curves={code: curve}, points=points)

    def draw_mark(
        self,
        title: str,
        kind: MarkKind,
        positions: np.ndarray,
        text: str = "",
        part: int | None = None,
    ) -> Edit | None:
        mark = self._frames.drawn(Mark(self._person, MarkKind(kind), (), text), positions, (), part)
        return self.log.change(Operation.DRAW, title, marks={title: mark})

    def change_mark(
        self, title: str, *, positions: np.ndarray | None = None, text: str | None = None
    ) -> Edit | None:
        mark = self.marks[title]
        if positions is not None:
            mark = self._frames.drawn(replace(mark, origin=self._person), positions, [mark])
        mark = mark if text is None else replace(mark, text=text)
        return self.log.change(Operation.CHANGE, title, marks={title: mark})

    def erase_curve(self, code: str) -> Edit | None:
        points = dict.fromkeys(self._semilandmarks(code))
        return self.log.change(Operation.ERASE, code, curves={code: None}, points=points)

    def erase_mark(self, title: str) -> Edit | None:
        return self.log.change(Operation.ERASE, title, marks={title: None})

    def undo(self) -> Edit | None:
        return self.log.undo()

    def redo(self) -> Edit | None:
        return self.log.redo()

    @property
    def _person(self) -> Origin:
        return Origin(Maker.PERSON, self.log.author)

    def _semilandmarks(self, code: str) -> tuple[str, ...]:
        run = self.protocol.curve_points.get(code)
        return run.codes if run else ()

    def _traced(
        self, code: str, tracing: Tracing, *, is_own: bool
    ) -> tuple[Curve, dict[str, Point]]:
        run, stored = self.protocol.curve_points[code], self.log.state.points
        old = [] if is_own else [stored[each] for each in run.codes if each in stored]
        like = min(old, key=lambda point: point.review is not Review.DOUBTFUL, default=None)
        like = like or Point(self._person, Review.ACCEPTED)
        if like.origin.maker is not Maker.PERSON and like.is_reviewed:
            like = replace(like, review=Review.PENDING)  # nobody has seen it where it now lies
        like = replace(like, definition=definition_keys(self.protocol)[run.codes[0]])
        before = [self.curves[code]] if code in self.curves else list(map(stored.get, run.codes))
        points = self._frames.placed(like, tracing.semilandmarks, before)
        curve = Curve(like.origin, like.review, (), run.form is not Form.OPEN, 0, tracing.clicks)
        return self._frames.drawn(curve, tracing.line, before), dict(
            zip(run.codes, points, strict=True)
        )

    def _doubted(self, codes: Iterable[str], reason: str) -> dict[str, Point]:
        return {c: p.doubted(reason) for c in codes if (p := self.points.get(c)) and p.position}

    def _own(
        self,
        code: str,
        maker: Maker,
        position: Sequence[float] | np.ndarray | None,
        part: int | None,
    ) -> Point:
        if (key := definition_keys(self.protocol).get(code)) is None:
            raise FacemarkError(f"The protocol {self.protocol.name} has no landmark {code}.")
        point = Point(Origin(maker, self.log.author), Review.ACCEPTED, definition=key)
        if position is None:
            return point
        return self._frames.placed(point, [position], [self.points.get(code)], part)[0]

    def _accepted(self, codes: Iterable[str], review: Review) -> dict[str, Point]:
        keys, points = definition_keys(self.protocol), self.points
        return {
            code: replace(points[code], review=review, reason="", definition=keys.get(code, ""))
            for code in codes
            if code in points
        }
