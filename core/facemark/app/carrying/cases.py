"""Carrying within a study. The slow part takes and gives plain data, so any process can do it.

A case's anchors are its landmarks as they stand, with every correction. Only what its model does
not place is carried, and only from where a person has put it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.motions import moved
from facemark.anatomy.protocol import Protocol
from facemark.app.carrying.example import codes_on_example, marked_example
from facemark.app.parts.specimen import (
    PartSource,
    Specimen,
    grouped,
    is_same_layout,
    layout_of,
    read_layout,
)
from facemark.app.scan_cache import ScanCache
from facemark.errors import FacemarkError
from facemark.faults import cause_of
from facemark.placing.carrying.anchored import Anchors
from facemark.placing.carrying.combination import carry
from facemark.placing.carrying.marked import MarkedScan, prepare_marked
from facemark.progress import Progress
from facemark.study import intake
from facemark.study.annotations import Maker, Origin, Review, definition_keys, points_of
from facemark.study.case import Case
from facemark.study.edits import Edit
from facemark.words import counted
from facemark.workers.messages import Channel

ENOUGH_MARKED = 7  # for each point; on mice, more gain little
Group = tuple[PartSource, ...]


@dataclass(frozen=True, eq=False)
class PartPoints:
    """A case's assembled parts, or one loose part, with points in the case's coordinates."""

    case_key: int
    name: str
    layout: Group
    protocol: Protocol
    anchors: LandmarkSet
    own_codes: frozenset[str]  # the protocol's points that its model does not place
    marks: LandmarkSet | None = None


@dataclass(frozen=True, eq=False)
class CarryingPlan:
    marked: tuple[PartPoints, ...]
    targets: tuple[PartPoints, ...]
    on_example: frozenset[str]  # the codes to take from the example skull
    definitions: dict[str, str]  # by code: the key of the words under which each was marked


@dataclass(frozen=True, eq=False)
class CarryingResult:
    """The points for one scan, or else the cause why a scan, marked or not, could not be used."""

    of: PartPoints
    landmarks: LandmarkSet | None = None
    sources: str = ""
    failure: str = ""


def plan_carrying(marked: Sequence[Case], targets: Sequence[Case]) -> CarryingPlan:
    """Of cases that follow one protocol. A case may be among both."""
    wanted = {case: codes for case in targets if case.points() and (codes := _open_codes(case))}
    if not wanted:
        raise FacemarkError(
            "There is nothing to carry: no case with landmarks lacks a point or curve of your own."
        )
    protocol = max((case.protocol for case in wanted), key=lambda each: len(each.point_codes))
    keys = definition_keys(protocol)
    lacking = dict.fromkeys(set().union(*wanted.values()), ENOUGH_MARKED)
    offers = [
        (case, part, _marked_codes(case, part, keys)) for case in marked for part in _groups(case)
    ]
    chosen = []
    for case, part, offered in sorted(offers, key=lambda offer: -len(offer[2])):
        if taken := [code for code in offered if lacking.get(code)]:
            chosen.append(_part_points(case, part, set(taken)))
            lacking |= {code: lacking[code] - 1 for code in taken}
    on_example = frozenset(codes_on_example(protocol) & set(lacking))
    known = on_example | {code for code, left in lacking.items() if left < ENOUGH_MARKED}
    if not known:
        raise FacemarkError("No case has a point of your own yet. Place it on one case first.")
    cases = [case for case, codes in wanted.items() if codes & known]
    parts = tuple(_part_points(case, part) for case in cases for part in _groups(case))
    return CarryingPlan(tuple(chosen), parts, on_example, keys)


def run_plan(
    plan: CarryingPlan,
    progress: Progress,
    report: Callable[[CarryingResult], object],
    scans: ScanCache | None = None,
) -> None:
    def specimen_of(each: PartPoints, step: int) -> Specimen:
        progress(step / (len(plan.marked) + len(plan.targets)), each.name)
        return read_layout(each.layout, scans)[0]

    marked: list[MarkedScan] = []
    for step, each in enumerate(plan.marked):
        assert each.marks
        try:
            anchors = Anchors.of(each.anchors, each.protocol, each.own_codes)
            surface = specimen_of(each, step).scan.surface
            marked.append(prepare_marked(surface, anchors, each.marks, each.protocol.rules))
        except Exception as error:
            report(CarryingResult(each, failure=cause_of(error)))
    sources = [counted(len(marked), "marked case")] * bool(marked)
    if plan.on_example:
        marked.append(marked_example(plan.on_example))
        sources.append("the example skull")
    for step, each in enumerate(plan.targets if marked else (), len(plan.marked)):
        try:
            specimen = specimen_of(each, step)
            found = carry(marked, specimen.scan.surface, each.anchors, each.protocol)
            found = specimen.shared_out(found)
            alike = definition_keys(each.protocol).items() & plan.definitions.items()
            found = found.select(sorted({code for code, _ in alike}.intersection(found.codes)))
            result = CarryingResult(each, found, " and ".join(sources))
        except Exception as error:
            result = CarryingResult(each, failure=cause_of(error))
        report(result)


def carry_in_worker(plan: CarryingPlan, scans: ScanCache, channel: Channel) -> None:
    run_plan(plan, channel, channel.interim, scans)


def awaits_example(case: Case) -> bool:
    """Whether its protocol has points that are marked on the example skull, and it has not."""
    return not codes_on_example(case.protocol) <= case.sheet().points.keys()


def take_carried(case: Case, result: CarryingResult) -> Edit | None:
    """A person's work is never replaced. Refuses points for a case that has since been changed."""
    asked, found = result.of, result.landmarks
    if found is None:
        raise FacemarkError(result.failure)
    if not any(_is_same(asked, _part_points(case, group)) for group in _groups(case)):
        raise FacemarkError("It was changed while points were being carried; carry them again.")
    origin, codes = Origin(Maker.CARRYING, result.sources), _open_codes(case)
    into_file = {each.number: np.linalg.inv(case.into_case(each.number)) for each in asked.layout}
    points, stored = {}, case.sheet().points
    for code, point in points_of(found).items():
        if code in codes and point.position:
            part = found.parts.get(code, 0)
            position = tuple(moved(np.array(point.position), into_file[part]).tolist())
            points[code] = structs.replace(point, origin=origin, position=position, part=part)
        elif code in codes:  # absent from these parts, whichever of them it was on
            was = stored[code].part if code in stored else None
            part = was if was in into_file else asked.layout[0].number
            points[code] = structs.replace(point, origin=origin, part=part)
    return intake.take_carried(case.sheet(), points, f"from {result.sources}")


def _is_same(then: PartPoints, now: PartPoints) -> bool:
    return (
        is_same_layout(then.layout, now.layout)
        and then.protocol == now.protocol
        and then.anchors.codes == now.anchors.codes
        and np.array_equal(then.anchors.positions, now.anchors.positions, equal_nan=True)
    )


def _groups(case: Case) -> list[Group]:
    """A loose part without a landmark has nothing to anchor a fit."""
    used = {point.part for point in case.points().values() if point.position}
    groups = grouped(layout_of(case))
    return [each for each in groups if used.intersection(p.number for p in each)] or groups[:1]


def _own_codes(case: Case) -> set[str]:
    placed = (code for part in case.parts if part.prediction for code in part.prediction.points)
    return set(case.protocol.point_codes).difference(placed)


def _open_codes(case: Case) -> set[str]:
    """Its own points that no person has dealt with. A curve is dealt with as a whole."""
    sheet = case.sheet()
    groups: list[tuple[str, ...]] = [(code,) for code in case.protocol.codes]
    groups += [curve.points.codes for curve in case.protocol.curves]
    untouched = {code for each in groups if not any(map(sheet.is_settled, each)) for code in each}
    return untouched & _own_codes(case)


def _marked_codes(case: Case, group: Group, keys: dict[str, str]) -> list[str]:
    """A carried point that was merely confirmed says nothing new, so it is not carried on."""
    points, own, words = case.sheet().points, _own_codes(case), definition_keys(case.protocol)
    numbers = {part.number for part in group}
    return [
        code
        for code, key in keys.items()
        if code in own and words[code] == key and (point := points.get(code))
        if point.position and point.part in numbers and point.review is not Review.DOUBTFUL
        if point.origin.maker in (Maker.PERSON, Maker.UNKNOWN)
    ]


def _part_points(case: Case, group: Group, marks: Collection[str] = ()) -> PartPoints:
    protocol, own = case.protocol, _own_codes(case)

    def on_part(codes: list[str]) -> LandmarkSet:
        found = case.landmarks(codes=codes).on_parts({part.number for part in group})
        return replace(found, unit=None, scale=case.mm_per_unit)

    anchors = on_part([c for c in protocol.codes if c not in own or case.sheet().is_settled(c)])
    ends = {c for each in protocol.curves if each.points.codes[0] in marks for c in each.anchors}
    marked = [code for code in protocol.point_codes if code in marks or code in ends]
    points = on_part(marked) if marks else None
    return PartPoints(case.key, case.name, group, protocol, anchors, frozenset(own), points)
