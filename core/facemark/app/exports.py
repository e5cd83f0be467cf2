"""What leaves a study. Cases go by their ID, and no path is ever part of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum
from math import nan
from typing import TypeVar

from msgspec import structs

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.space import Unit
from facemark.errors import FacemarkError
from facemark.formats.measurement_table import MeasuredSpecimen
from facemark.geometry.measurements import Reading, measure, measure_all
from facemark.geometry.orientation import oriented
from facemark.study.case import Case
from facemark.study.log import MAIN
from facemark.study.study import Study

T = TypeVar("T")


class Coordinates(Enum):
    SCAN = "The scan's own, to overlay it"
    MILLIMETRES = "The scan's axes, in millimetres"
    FRANKFORT = "Frankfort frame, in millimetres"


def specimen(case: Case, observer: str) -> str:
    """A blind observer's work must not pass for the case's own."""
    return f"{case.name} by {observer}" if observer else case.name


def landmarked(study: Study, observer: str = MAIN) -> list[Case]:
    """The cases that an export of the whole study holds."""
    return [case for case in study.cases if case.points(observer)]


def exported(
    case: Case, coordinates: Coordinates = Coordinates.SCAN, observer: str = MAIN
) -> LandmarkSet:
    codes, plane = case.protocol.point_codes, case.protocol.plane
    stored = dict.fromkeys([*codes, *case.plane_landmarks(observer).codes])
    landmarks = replace(case.landmarks(observer, list(stored)), specimen=specimen(case, observer))
    if coordinates is Coordinates.SCAN:
        positions = landmarks.positions * case.first_part.handedness
        return replace(landmarks, positions=positions).select(codes)
    positions = landmarks.positions * _scale(case)
    landmarks = replace(landmarks, positions=positions, unit=Unit.MM, scale=None)
    is_level = coordinates is Coordinates.FRANKFORT
    return (oriented(landmarks, plane) if is_level else landmarks).select(codes)


def readings(case: Case, observer: str = MAIN) -> list[Reading]:
    return measure(case.with_semilandmarks(observer), case.measurements, _scale(case))


def measured(case: Case, observer: str = MAIN) -> MeasuredSpecimen:
    """The case's rows of a table of measurements."""
    return specimen(case, observer), readings(case, observer), case.notes(observer)


def live_readings(case: Case, landmarks: LandmarkSet) -> list[Reading]:
    """Of points that may be in mid-drag. Without a unit a length has no value, but has its line."""
    return all_live_readings([(case, landmarks)])[0]


def all_live_readings(cases: Sequence[tuple[Case, LandmarkSet]]) -> list[list[Reading]]:
    """The same for several at once, which is several times as fast."""
    scales = [case.mm_per_unit for case, _ in cases]
    found = measure_all([(each, case.measurements, case.mm_per_unit or 1) for case, each in cases])
    return [
        [each if scale or each.is_angle else structs.replace(each, value=nan) for each in readings]
        for scale, readings in zip(scales, found, strict=True)
    ]


def gather(cases: Iterable[Case], of: Callable[[Case], T]) -> tuple[list[T], list[str]]:
    """The results, and a sentence for each case that has none. One bad case stops no other."""
    results, causes = [], []
    for case in cases:
        try:
            results.append(of(case))
        except FacemarkError as error:
            causes.append(str(error))
    if not results:
        raise FacemarkError(causes[0] if causes else "No case has landmarks yet.")
    return results, causes


def _scale(case: Case) -> float:
    if case.mm_per_unit is None:
        raise FacemarkError(f"{case.name} has no unit; set it under Measure, Set the scale.")
    return case.mm_per_unit
