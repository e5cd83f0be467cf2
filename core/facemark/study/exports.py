"""What leaves a study. Cases go by their ID, and no path is ever part of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.geometry.measurements import Reading, measure
from facemark.geometry.orientation import oriented
from facemark.study.case import Case
from facemark.study.edits import Action, Edit
from facemark.study.sheet import MAIN
from facemark.study.study import Study


class Coordinates(Enum):
    SCAN = "The scan's own, to overlay it"
    MILLIMETRES = "The scan's axes, in millimetres"
    FRANKFORT = "Frankfort frame, in millimetres"


def specimen(case: Case, observer: str) -> str:
    """A blind observer's work must not pass for the case's own."""
    return f"{case.name} by {observer}" if observer else case.name


def exported(case: Case, coordinates: Coordinates, observer: str = MAIN) -> LandmarkSet:
    landmarks = replace(case.landmarks(observer), specimen=specimen(case, observer))
    if coordinates is Coordinates.SCAN:
        return landmarks
    landmarks = replace(landmarks, positions=landmarks.positions * _scale(case), unit=Unit.MM)
    is_level = coordinates is Coordinates.FRANKFORT
    return oriented(landmarks, case.protocol.plane) if is_level else landmarks


def readings(study: Study, case: Case, observer: str = MAIN) -> list[Reading]:
    return measure(case.landmarks(observer), study.measurements_of(case), _scale(case))


def report_writer(
    study: Study, case: Case, surface: Surface, observer: str = MAIN
) -> Callable[[Path], None]:
    """Reads the study now, and leaves the slow writing to a function that any thread may call."""
    prediction = case.prediction if observer == MAIN else None
    scale = case.mm_per_unit
    log = [(edit.time, edit.author, describe(edit, scale)) for edit in case.sheet(observer).log]
    fields: dict[str, Any] = {
        "case_id": specimen(case, observer),
        "landmarks": case.landmarks(observer),
        "protocol": case.protocol,
        "readings": readings(study, case, observer) if scale else [],
        "scan_checksum": case.facts.checksum or "",
        "mm_per_unit": case.scale,
    }
    if prediction:
        fields["model"] = f"{prediction.model}, run by Facemark {prediction.version}"
        fields |= {"model_checksum": prediction.model_checksum, "model_card": prediction.card}

    def write(path: Path) -> None:
        from facemark.study.report import CaseReport, HistoryRow, write_report  # slow to import

        history = [HistoryRow(*row) for row in log]
        write_report(CaseReport(surface=surface, history=history, **fields), path)

    return write


def describe(edit: Edit, mm_per_unit: float | None) -> str:
    """One line of the audit trail, such as "move po_L by 1.2 mm"."""
    return "".join(_phrases(edit, mm_per_unit))


def _phrases(edit: Edit, mm_per_unit: float | None) -> Iterator[str]:
    yield edit.title
    pairs = list(edit.changes.points.values())
    if edit.action in (Action.MOVE, Action.NUDGE):
        before, after = (np.array(point and point.position) for point in pairs[0])
        length = float(np.linalg.norm(after - before))
        yield f" by {length * mm_per_unit:.2f} mm" if mm_per_unit else f" by {length:.3g} units"
    elif pairs and edit.detail and edit.action not in (Action.UNDO, Action.REDO):
        yield f": {edit.detail}"


def _scale(case: Case) -> float:
    if case.mm_per_unit is None:
        raise FacemarkError(f"{case.name} has no unit; set it under Measure, Set the scale.")
    return case.mm_per_unit
