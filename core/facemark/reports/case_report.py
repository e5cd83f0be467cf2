"""The PDF report of one case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from math import isnan
from pathlib import Path

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.parts import loose_parts
from facemark.build import build_name
from facemark.formats.measurement_table import flag
from facemark.geometry.measurements import Reading
from facemark.reports.contents import CaseReport
from facemark.reports.document import (
    Block,
    Entry,
    Figures,
    Heading,
    Paragraph,
    Signatures,
    TextTable,
    Title,
    picture_svg,
    write_pdf,
)
from facemark.reports.profile_report import profile_blocks
from facemark.reports.views import standard_views

_TALLEST_PICTURE = 0.5  # in widths of the page, so that no page is left half empty before one
_VIEW_SHARE = 0.47  # so that all six can share a page
_ON_JOINS = "A reconstructed value reaches across parts, and its uncertainty includes the joins'. "


def write_report(report: CaseReport, path: Path) -> None:
    sections = (_summary, _measurements, _profile, _views, _marks, _landmarks, _method, _history)
    blocks = [block for section in sections for block in section(report)]
    blocks += [Heading("Signatures"), Signatures([("Examiner", report.examiner), ("Reviewer", "")])]
    name = f"Case {report.case_id}"
    footer = " · ".join(filter(None, [name[:70], report.agency_number[:40]]))
    write_pdf(blocks, name, f"{footer} · Facemark {build_name()}", path)


def _lines(*lines: str | None) -> str:
    return "\n".join(filter(None, lines))


def _summary(report: CaseReport) -> Iterator[Block]:
    statuses = report.landmarks.statuses
    unreviewed = statuses.count(Status.PREDICTED) + statuses.count(Status.DOUBTFUL)
    always = {  # an empty one is a line to fill in by hand
        "Agency number": report.agency_number,
        "Examiner": report.examiner,
        "Laboratory": report.laboratory,
        "Written": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC by Facemark {build_name()}",
        "Notes": report.notes,
    }
    findings: dict[str, str | Entry] = {
        "Review": Entry(f"{unreviewed} points are UNREVIEWED.", strong=True) if unreviewed else "",
        "Parts": _on_parts(report.landmarks),
        "Landmarks": _lines(*(f"{count} {words}" for count, words in report.origins)),
        "Confirmed in bulk": ", ".join(report.in_bulk),
        "Off the surface": _lines(*(f"{c}: {words}" for c, words in report.off_surface.items())),
        "Cautions": _lines(*dict.fromkeys(report.landmarks.notes)),
    }
    yield Title(f"Case {report.case_id}")
    yield TextTable((), [*always.items(), *(row for row in findings.items() if row[1])], (1, 5))


def _on_parts(landmarks: LandmarkSet) -> str:
    count, loose = len(landmarks.fits), len(loose_parts(landmarks.fits))
    return f"It is in {count} parts, with {count - loose} of them in place." * bool(count)


def _measurements(report: CaseReport) -> Iterator[Block]:
    if not report.readings:
        return
    yield Heading("Measurements")
    if taken := [each for each in report.readings if each.text]:
        yield Paragraph(
            "The true value is expected within the uncertainty nine times in ten; that has not "
            "been checked against calipers. The status is that of "
            f"the least trustworthy end point. {_ON_JOINS * any(r.reconstructed for r in taken)}"
            f"{report.protocol.range_source}",
            leads=True,
        )
        headings = ("Code", "Value", "Uncertainty", "Reference range", "Status", "Definition")
        rows = [_measurement(each, report.off_surface) for each in taken]
        yield TextTable(headings, rows, (1.55, 1.45, 1.5, 1.4, 3, 5.6), right=(1, 2, 3))
    codes_by_cause: dict[str, list[str]] = {}
    for each in report.readings:
        if not each.text:
            cause = each.reason or "a landmark is missing or only estimated"
            codes_by_cause.setdefault(cause, []).append(each.measurement.code)
    for cause, codes in codes_by_cause.items():
        yield Paragraph(f"No value for {', '.join(codes)}: {cause}.")


def _measurement(reading: Reading, off_surface: Mapping[str, str]) -> Sequence[str | Entry]:
    what, limits = reading.measurement, reading.usual_range_mm
    unit = "°" if reading.is_angle else " mm"
    off = (f"{code} is {off_surface[code]}" for code in what.points if code in off_surface)
    status = _lines(f"{reading.status}{', UNREVIEWED' * reading.unreviewed}", flag(reading), *off)
    return (
        what.code,
        Entry(reading.text, strong=True),
        "" if isnan(reading.uncertainty) else f"± {reading.uncertainty:.1f}{unit}",
        f"{limits[0]:.0f} to {limits[1]:.0f}" if limits else "",
        Entry(status, reading.reason),
        Entry(what.name, what.definition),
    )


def _profile(report: CaseReport) -> Iterator[Block]:
    if report.profile is None:
        return
    yield Heading("Profile")
    if isinstance(report.profile, str):
        yield Paragraph(f"None is given. {report.profile}")
    else:
        yield from profile_blocks(report.profile)


def _views(report: CaseReport) -> Iterator[Block]:
    """A loose part has views of its own, if anything is marked on it."""
    every, loose = report.landmarks, sorted(loose_parts(report.landmarks.fits))
    groups = {"Standard views": set(report.surfaces).difference(loose)}
    groups |= {f"Part {number + 1}, which is loose": {number} for number in loose}
    for title, parts in groups.items():
        own, lines = every.on_parts(parts), report.mark_lines.items()
        marks = {t: line for t, line in lines if parts.issuperset(report.mark_parts.get(t, ()))}
        is_loose, is_marked = not parts.isdisjoint(loose), marks or np.isfinite(own.positions).any()
        if not parts or (is_loose and not is_marked):
            continue
        if is_loose:  # no side of it faces the scanner's front any longer
            own = replace(own, frame=None)
        surfaces = {number: report.surfaces[number] for number in sorted(parts)}
        level = report.plane_points and report.plane_points.on_parts(parts)
        views, legend = standard_views(surfaces, own, report.protocol.plane, level, marks)
        yield Heading(title)
        yield Figures([legend], [1], leads=True)
        yield from (Figures(views[first : first + 2], [_VIEW_SHARE] * 2) for first in (0, 2, 4))


def _marks(report: CaseReport) -> Iterator[Block]:
    if report.marks:
        yield Heading("Marks")
        yield TextTable(("Mark", "Size", "Note"), report.marks, (1, 3, 4))
    if report.pictures:
        yield Heading("The examiner's views")
    for number, (png, caption) in enumerate(report.pictures, start=1):
        svg, aspect = picture_svg(png)
        words = f"View {number}. {caption}".strip()
        yield Figures([svg], [min(1, _TALLEST_PICTURE * aspect)], words)


def _landmarks(report: CaseReport) -> Iterator[Block]:
    each = report.landmarks.without_curves()
    names = {landmark.code: landmark.name for landmark in report.protocol.landmarks}
    mm_per_unit = each.mm_per_unit or 1000
    decimals = 2 + sum(mm_per_unit > limit for limit in (1, 10, 100))  # to 0.01 mm or finer
    unit = f"{each.scale:.6g} mm a unit" if each.scale else each.unit or "unit unknown"
    rows: list[Sequence[str | Entry]] = []
    missing = []
    for code, position, radius, status in zip(
        each.codes, each.positions, each.uncertainties_mm, each.statuses, strict=True
    ):
        if status is Status.MISSING:
            missing.append(code)
            continue
        part = f", on part {each.parts.get(code, 0) + 1}" * bool(each.fits)
        how = f"{status}{' in bulk' * (code in report.in_bulk)}{part}"
        said = _lines(how, report.off_surface.get(code))
        figures = [f"{value:.{decimals}f}" for value in position]
        figures.append("" if isnan(radius) else f"{radius:.1f} mm")
        rows.append((code, names.get(code, ""), *figures, Entry(said, each.reasons.get(code, ""))))
    yield Heading("Landmarks")
    yield Paragraph(
        f"Coordinates: {each.frame or 'those of the scan file'}, {unit}. The uncertainty is the "
        "radius within which the model expects the true point nine times in ten."
        + f" Missing: {', '.join(missing)}."
        * bool(missing),
        leads=True,
    )
    if rows:
        headings = ("Code", "Name", "x", "y", "z", "Uncertainty", "Status")
        yield TextTable(headings, rows, (1, 3.2, 1.1, 1.1, 1.1, 1.4, 4), right=(2, 3, 4, 5))
    observed = report.landmarks.observed
    counts = [
        f"{name} {np.isfinite(observed(run.codes)[:, 0]).sum()} of {len(run.codes)}"
        for name, run in report.landmarks.curves.items()
    ]
    if counts:
        yield Paragraph(f"Semilandmarks that are placed, and not listed here: {', '.join(counts)}.")


def _method(report: CaseReport) -> Iterator[Block]:
    protocol = f"{report.protocol.name}, {len(report.protocol.codes)} landmarks"
    rows = [("Program", f"Facemark {build_name()}"), ("Protocol", protocol), *report.method]
    yield Heading("How to repeat the work")
    yield TextTable((), rows, (1, 5))
    if report.model_card:
        name, *sections = report.model_card.split("\n\n")
        yield Heading("The model")
        yield TextTable((), [("Name", name), *(_titled(each) for each in sections)], (1, 5))


def _titled(section: str) -> tuple[str, str]:
    title, colon, words = section.partition(": ")
    return (title, words) if colon and title.isalpha() else ("", section)


def _history(report: CaseReport) -> Iterator[Block]:
    yield Heading("Who changed what")
    if report.history:
        rows = [(time[:19].replace("T", " "), *rest) for time, *rest in report.history]
        yield TextTable(("Time (UTC)", "Who", "Change"), rows, (2, 2, 7))
    else:
        yield Paragraph("No change is recorded.")
