"""The PDF report of one case. It takes plain data, and needs no Qt, screen or OpenGL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from math import isnan
from pathlib import Path
from typing import NamedTuple

from reportlab.platypus import CondPageBreak, Flowable, Image, PageBreak

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.surface import Surface
from facemark.files import atomic_write
from facemark.formats.measurement_table import flag
from facemark.geometry.measurements import Reading
from facemark.study import report_layout as layout
from facemark.study.report_views import views_figure

STATUS_MEANINGS = {
    Status.PREDICTED: "placed by the model and not reviewed",
    Status.DOUBTFUL: "placed by the model with doubt and not reviewed",
    Status.CONFIRMED: "accepted by a person",
    Status.MANUAL: "placed or moved by a person",
    Status.IMPORTED: "from a file that does not say who placed them",
    Status.ESTIMATED: "mirrored onto absent bone and never measured",
    Status.MISSING: "not on this scan, or not placed",
}


class HistoryRow(NamedTuple):
    time: str  # ISO 8601, UTC
    author: str
    change: str  # such as "move po_L by 1.2 mm"


@dataclass(frozen=True, eq=False)
class CaseReport:
    """All text is printed as given, so none may hold a path or a patient's details."""

    case_id: str
    surface: Surface
    landmarks: LandmarkSet  # in the surface's coordinates
    protocol: Protocol
    readings: Sequence[Reading]
    scan_checksum: str  # SHA-256
    model: str = ""  # name and version; empty if no model was used
    model_checksum: str = ""
    history: Sequence[HistoryRow] = ()
    mm_per_unit: float | None = None  # where a person scaled the scan; else the landmarks' unit
    model_card: str = ""  # plain text, with the model's data, terms and limits


def write_report(report: CaseReport, path: Path) -> None:
    story = [*_summary(report), *_measurements(report), *_views(report), *_landmarks(report)]
    story += _history(report)
    if report.model_card:
        story += [*_section("Model"), *map(layout.text, report.model_card.split("\n\n"))]
    with atomic_write(path) as draft:
        layout.build(story, f"Case {report.case_id}", draft)


def _section(title: str) -> list[Flowable]:
    return [CondPageBreak(120), layout.heading(title)]


def _summary(report: CaseReport) -> Iterator[Flowable]:
    landmarks = report.landmarks
    unit = f"{report.mm_per_unit:.6g} mm a unit" if report.mm_per_unit else landmarks.unit
    counts = [(landmarks.statuses.count(status), status) for status in Status]
    facts = {
        "Written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC by Facemark {version('facemark')}",
        "Scan SHA-256": report.scan_checksum,
        "Coordinates": f"{landmarks.frame or 'Those of the scan file'}, {unit or 'unit unknown'}",
        "Protocol": f"{report.protocol.name}, {len(landmarks.codes)} landmarks",
        "Model": report.model or "None was used",
        "Model SHA-256": report.model_checksum,
        "Landmarks": "\n".join(f"{n} {s}: {STATUS_MEANINGS[s]}" for n, s in counts if n),
        "Notes": "\n".join(dict.fromkeys(landmarks.notes)),
    }
    yield layout.title(f"Case {report.case_id}")
    yield layout.table(None, [row for row in facts.items() if row[1]], (1, 5))


def _views(report: CaseReport) -> Iterator[Flowable]:
    unit = report.landmarks.unit
    mm_per_unit = report.mm_per_unit or (unit.millimetres if unit else None)
    figure = views_figure(report.surface, report.landmarks, mm_per_unit, 2, report.protocol.plane)
    figure.savefig(picture := BytesIO(), format="png", dpi=220)
    yield PageBreak()
    yield Image(picture, layout.WIDTH, layout.HEIGHT, kind="proportional")
    yield PageBreak()


def _measurements(report: CaseReport) -> Iterator[Flowable]:
    if not report.readings:
        return
    rows = [
        (
            each.measurement.code,
            each.text,
            f"{each.status}{', UNREVIEWED' * each.unreviewed}\n{flag(each)}".strip(),
            ": ".join(filter(None, [each.measurement.name, each.measurement.definition])),
        )
        for each in report.readings
    ]
    yield from _section("Measurements")
    yield layout.text(
        f"The status is that of the least trustworthy end point. {report.protocol.range_source}"
    )
    yield layout.table(
        ("Code", "Value", "Status", "Definition"), rows, (1, 1.3, 2.7, 7), right=(1,)
    )


def _landmarks(report: CaseReport) -> Iterator[Flowable]:
    each = report.landmarks
    names = {landmark.code: landmark.name for landmark in report.protocol.landmarks}
    mm_per_unit = report.mm_per_unit or (each.unit.millimetres if each.unit else 1000)
    decimals = 2 + sum(mm_per_unit > limit for limit in (1, 10, 100))  # to 0.01 mm or finer
    rows = [
        (
            *(code, names.get(code, "")),
            *("" if isnan(value) else f"{value:.{decimals}f}" for value in position),
            *("" if isnan(radius) else f"{radius:.1f}", status),
        )
        for code, position, radius, status in zip(
            each.codes, each.positions, each.uncertainties_mm, each.statuses, strict=True
        )
    ]
    yield from _section("Landmarks")
    yield layout.text(
        "The uncertainty is the radius within which the model expects the true point nine times "
        "in ten."
    )
    header = ("Code", "Name", "x", "y", "z", "Uncertainty (mm)", "Status")
    yield layout.table(header, rows, (1.1, 3.4, 1.2, 1.2, 1.2, 2.1, 1.3), right=(2, 3, 4, 5))


def _history(report: CaseReport) -> Iterator[Flowable]:
    yield from _section("Who changed what")
    if report.history:
        yield layout.table(("Time (UTC)", "Who", "Change"), report.history, (3, 2, 6))
    else:
        yield layout.text("No change is recorded.")
