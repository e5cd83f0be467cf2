"""The PDF report of one case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from math import isnan
from pathlib import Path

from reportlab.platypus import CondPageBreak, Flowable, Image, PageBreak

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.surface import Surface
from facemark.files import atomic_write
from facemark.formats.measurement_table import flag
from facemark.geometry.measurements import Reading
from facemark.reports import layout
from facemark.reports.views import views_figure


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
    history: Sequence[tuple[str, str, str]] = ()  # ISO 8601 time in UTC, author, and the change
    model_card: str = ""  # plain text, with the model's data, terms and limits
    origins: Sequence[tuple[int, str]] = ()  # how many points were made and reviewed in each way
    off_surface: Mapping[str, str] = field(default_factory=dict)  # by code, a few words
    plane_points: LandmarkSet | None = None  # where `landmarks` may lack them


def write_report(report: CaseReport, path: Path) -> None:
    story = [*_summary(report), *_measurements(report), *_views(report), *_landmarks(report)]
    story += _history(report)
    if report.model_card:
        story += [*_section("Model"), *map(layout.text, report.model_card.split("\n\n"))]
    with atomic_write(path) as draft:
        layout.build(story, f"Case {report.case_id}", draft)


def _section(title: str) -> list[Flowable]:
    return [CondPageBreak(120), layout.heading(title)]


def _lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))


def _summary(report: CaseReport) -> Iterator[Flowable]:
    landmarks = report.landmarks
    unit = f"{landmarks.scale:.6g} mm a unit" if landmarks.scale else landmarks.unit
    facts = {
        "Written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC by Facemark {version('facemark')}",
        "Scan SHA-256": report.scan_checksum,
        "Coordinates": f"{landmarks.frame or 'Those of the scan file'}, {unit or 'unit unknown'}",
        "Protocol": f"{report.protocol.name}, {len(landmarks.codes)} landmarks",
        "Model": report.model or "None was used",
        "Model SHA-256": report.model_checksum,
        "Landmarks": "\n".join(f"{count} {words}" for count, words in report.origins),
        "Off the surface": "\n".join(f"{c}: {words}" for c, words in report.off_surface.items()),
        "Notes": "\n".join(dict.fromkeys(landmarks.notes)),
    }
    yield layout.title(f"Case {report.case_id}")
    yield layout.table(None, [row for row in facts.items() if row[1]], (1, 5))


def _views(report: CaseReport) -> Iterator[Flowable]:
    plane = report.protocol.plane
    figure = views_figure(report.surface, report.landmarks, 2, plane, report.plane_points)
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
            _lines(
                f"{each.status}{', UNREVIEWED' * each.unreviewed}",
                flag(each),
                *(
                    f"{c} is {w}"
                    for c, w in report.off_surface.items()
                    if c in each.measurement.points
                ),
            ),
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
    mm_per_unit = each.mm_per_unit or 1000
    decimals = 2 + sum(mm_per_unit > limit for limit in (1, 10, 100))  # to 0.01 mm or finer
    rows = [
        (
            *(code, names.get(code, "")),
            *("" if isnan(value) else f"{value:.{decimals}f}" for value in position),
            "" if isnan(radius) else f"{radius:.1f}",
            _lines(status, each.reasons.get(code), report.off_surface.get(code)),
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
    yield layout.table(header, rows, (1.1, 3, 1.2, 1.2, 1.2, 1.6, 3), right=(2, 3, 4, 5))


def _history(report: CaseReport) -> Iterator[Flowable]:
    yield from _section("Who changed what")
    if report.history:
        yield layout.table(("Time (UTC)", "Who", "Change"), report.history, (3, 2, 6))
    else:
        yield layout.text("No change is recorded.")
