"""Gathering a case's report from its study."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from facemark.anatomy.surface import Surface
from facemark.app import exports
from facemark.app.cases import read_part
from facemark.app.record import describe_edit, describe_point
from facemark.geometry.off_surface import SurfaceGauge
from facemark.geometry.rays import RayCaster
from facemark.study.annotations import Maker
from facemark.study.case import Case
from facemark.study.log import MAIN


def write_case_report(case: Case, path: Path) -> None:
    """It reads the scan, and refuses one that is lost or has changed."""
    report_writer(case, read_part(case.first_part).surface)(path)


def report_writer(
    case: Case, surface: Surface, observer: str = MAIN, gauge: SurfaceGauge | None = None
) -> Callable[[Path], None]:
    """Reads the study now, and leaves the slow writing to a function that any thread may call.

    `surface` is that of the first part as it is read, and so is `gauge`, if the caller has one.
    """
    points, edits = case.points(observer), case.sheet(observer).log.edits
    origins = Counter(map(describe_point, points.values()))
    origins["not placed"] = len(case.protocol.codes) - len(points)
    fields: dict[str, Any] = {
        "case_id": exports.specimen(case, observer),
        "surface": surface,
        "landmarks": case.landmarks(observer),
        "plane_points": case.plane_landmarks(observer),
        "protocol": case.protocol,
        "readings": exports.readings(case, observer) if case.mm_per_unit else [],
        "scan_checksum": case.first_part.facts.checksum or "",
        "origins": [(count, words) for words, count in origins.most_common() if count],
        "history": [(edit.time, edit.author, describe_edit(edit, case)) for edit in edits],
    }
    if prediction := case.first_part.prediction if observer == MAIN else None:
        fields["model"] = f"{prediction.model}, run by Facemark {prediction.version}"
        fields |= {"model_checksum": prediction.model_checksum, "model_card": prediction.card}
    elif any(point.origin.maker is Maker.MODEL for point in points.values()):
        named = fields["landmarks"].model or "One that the file does not name"
        fields["model"] = f"{named}; its points were imported"
    return partial(_write, fields, gauge)


def _write(fields: dict[str, Any], gauge: SurfaceGauge | None, path: Path) -> None:
    from facemark.reports.case_report import CaseReport, write_report  # slow to import

    gauge = gauge or SurfaceGauge(RayCaster.of(fields["surface"]))
    off_surface = gauge.off_surface(fields["landmarks"], fields["protocol"])
    write_report(CaseReport(**fields, off_surface=off_surface), path)
