"""What still needs a person's look, and in which order to go through it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from facemark.anatomy.landmarks import Status
from facemark.study.annotations import Point, Review
from facemark.study.case import Case
from facemark.study.edits import Operation
from facemark.study.log import MAIN

_ARRIVALS = (Operation.AUTO_PLACE, Operation.CARRY, Operation.IMPORT, Operation.MIRROR_SCAN)
_DOUBTS = {Status.DOUBTFUL: 2, Status.PREDICTED: 1}


class Order(Enum):
    DOUBT = "Most doubtful first"
    PROTOCOL = "Protocol order"
    REGION = "By region"


class Route(Enum):
    """Where the review goes on after each landmark."""

    CASE = "Review one &case at a time"
    STUDY = "Review the &worst first, across all cases"
    LANDMARK = "Take one &landmark through every case"


@dataclass(frozen=True, order=True)
class Attention:
    """Counts of a case's landmarks. The greater needs more attention."""

    doubtful: int
    left: int  # all that are not reviewed: also the doubtful, the unfound and the unplaced


def attention(case: Case, observer: str = MAIN) -> Attention:
    """A curve or a patch counts as one."""
    sheet, points = case.sheet(observer), case.points(observer).values()
    doubtful = sum(point.review is Review.DOUBTFUL for point in points)
    left = len(case.protocol.codes) - case.reviewed_count(observer)
    for run in case.protocol.curve_points.values():
        along = filter(None, map(sheet.points.get, run.codes))
        doubtful += any(point.review is Review.DOUBTFUL for point in along)
        left += not all(map(sheet.is_reviewed, run.codes))
    return Attention(doubtful, left)


def by_attention(cases: Sequence[Case], observer: str = MAIN) -> list[Case]:
    """The cases with landmarks, worst first, and then the others."""
    return sorted(
        cases, key=lambda c: (bool(c.points(observer)), attention(c, observer)), reverse=True
    )


def by_doubt(case: Case) -> list[str]:
    """Most doubtful first. It goes by the points as they arrived, so a review keeps the order."""
    arrived: dict[str, Point | None] = {}
    for edit in case.log.undoable:
        if edit.action in _ARRIVALS:
            arrived |= {code: after for code, (_, after) in edit.changes.points.items()}

    def doubt(code: str) -> tuple[int, float]:
        if (point := arrived.get(code)) and point.status in _DOUBTS:
            return _DOUBTS[point.status], point.uncertainty_mm or 0
        return 0, 0

    return sorted(case.protocol.codes, key=doubt, reverse=True)


def ordered_codes(case: Case, order: Order) -> list[str]:
    if order is Order.DOUBT:
        return by_doubt(case)
    landmarks = case.protocol.landmarks
    if order is Order.REGION:
        regions = list(dict.fromkeys(landmark.region for landmark in landmarks))
        landmarks = tuple(sorted(landmarks, key=lambda each: regions.index(each.region)))
    return [landmark.code for landmark in landmarks]


def left_in(case: Case, order: Sequence[str], after: str | None, observer: str) -> list[str]:
    """What is left to review, from the landmark `after` onwards and round again."""
    start = order.index(after) + 1 if after in order else 0
    sheet = case.sheet(observer)
    return [code for code in (*order[start:], *order[:start]) if not sheet.is_reviewed(code)]


def worst_first(
    cases: Sequence[Case], open_case: Case, observer: str
) -> Iterator[tuple[Case, str]]:
    """Every doubtful point before any other. A case's go together, since scans take time."""
    ranked = [case for case in by_attention(cases, observer) if case.points(observer)]
    ranked.sort(key=lambda case: case is not open_case)
    for only_doubtful in (True, False):
        for case in ranked:
            points = case.points(observer)
            for code in left_in(case, by_doubt(case), None, observer):
                if not only_doubtful or (code in points and points[code].review is Review.DOUBTFUL):
                    yield case, code


def same_landmark(
    cases: Sequence[Case], open_case: Case, code: str, observer: str
) -> Iterator[tuple[Case, str]]:
    """The cases after the open one, and round again, in which that landmark is not reviewed."""
    start = cases.index(open_case) + 1
    for case in (*cases[start:], *cases[:start]):
        if code in case.protocol.codes and not case.sheet(observer).is_reviewed(code):
            yield case, code
