"""Gathering a case's report from its study."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facemark.anatomy.surface import Layer
from facemark.app import exports
from facemark.app.marks import described_marks
from facemark.app.parts.describing import describe_join, describe_part
from facemark.app.parts.specimen import PartScan, Specimen, read_specimen
from facemark.app.record import describe_edit, describe_point
from facemark.errors import FacemarkError
from facemark.files import make_folder
from facemark.formats.landmarks.table import file_stems
from facemark.geometry.cropping import Crop
from facemark.geometry.off_surface import SurfaceGauge
from facemark.reports.contents import CaseReport
from facemark.study.annotations import Maker, Mark, MarkKind, Review, parts_of
from facemark.study.arranging import joins_of
from facemark.study.case import Case
from facemark.study.edits import PartState
from facemark.study.log import MAIN
from facemark.study.sheet import Sheet
from facemark.study.source import Source

if TYPE_CHECKING:  # the window imports this module as it starts
    from facemark.analysis.profile.findings import CranialProfile
    from facemark.anatomy.measured import MeasurementSet

_MOST_CORNERS = 12  # of a crop's outline, that are printed


@dataclass(frozen=True)
class Letterhead:
    """What a report says that is no part of the case. Its fields of the same names come first."""

    examiner: str = ""
    laboratory: str = ""
    with_profile: bool = True
    reference: Path | None = None  # a laboratory's own, in place of Howells'


@dataclass(frozen=True, eq=False)
class _PartFacts:
    source: Source
    state: PartState
    seating: str  # in words


def write_case_report(case: Case, path: Path, letterhead: Letterhead | None = None) -> None:
    """It reads the scans, and refuses one that is lost or has changed."""
    report_writer(case, read_specimen(case), letterhead)(path)


def report_writer(
    case: Case, specimen: Specimen, letterhead: Letterhead | None = None, observer: str = MAIN
) -> Callable[[Path], None]:
    """Reads the study now, and leaves the slow writing to a function that any thread may call."""
    from facemark.app.profiling import measurement_set

    letterhead = letterhead or Letterhead()
    sheet, points, is_own = case.sheet(observer), case.points(observer), observer == MAIN
    origins = Counter(map(describe_point, points.values()))
    origins["not placed"] = len(case.protocol.codes) - len(points)
    stated = {name.casefold(): text for name, text in case.fields.items()}
    cards = (part.prediction.card for part in case.parts if part.prediction and is_own)
    report = CaseReport(
        exports.specimen(case, observer),
        case.with_semilandmarks(observer),
        case.protocol,
        plane_points=case.plane_landmarks(observer),
        readings=exports.readings(case, observer) if case.mm_per_unit else [],
        examiner=stated.get("examiner", letterhead.examiner),
        laboratory=stated.get("laboratory", letterhead.laboratory),
        agency_number=stated.get("agency number", ""),
        notes=stated.get("notes", "") if is_own else "",
        origins=[(count, words) for words, count in origins.most_common() if count],
        in_bulk=[c for c, point in points.items() if point.review is Review.ACCEPTED_IN_BULK],
        marks=described_marks(case, observer),
        mark_lines={title: _line_of(mark, sheet) for title, mark in sheet.marks.items()},
        mark_parts={title: parts_of(mark) for title, mark in sheet.marks.items()},
        pictures=[(case.picture(n), caption) for n, caption in case.captions.items() if is_own],
        method=[*_on_joins(case), *_on_models(case, observer)],
        history=[(e.time, e.author, describe_edit(e, case)) for e in sheet.log.edits],
        model_card=next(cards, ""),
    )
    is_profiled = letterhead.with_profile and case.protocol.layer is Layer.BONE
    cranium = measurement_set(case.name, report.readings, case.fields) if is_profiled else None
    parts = [_PartFacts(part.source, part.state, describe_part(part)) for part in case.parts]
    return partial(_write, report, parts, specimen, cranium, letterhead.reference)


def write_profile_pages(profiles: Sequence["CranialProfile"], folder: Path) -> None:
    from facemark.reports.profile_report import write_profile

    make_folder(folder)
    stems = file_stems([each.specimen for each in profiles])
    for profile, stem in zip(profiles, stems, strict=True):
        write_profile(profile, folder / f"{stem} profile.pdf")


def _line_of(mark: Mark, sheet: Sheet) -> np.ndarray:
    line = sheet.positions_of(mark)
    return np.vstack([line, line[:1]]) if mark.kind is MarkKind.OUTLINE else line


def _write(
    report: CaseReport,
    parts: Sequence[_PartFacts],
    specimen: Specimen,
    cranium: "MeasurementSet | None",
    reference: Path | None,
    path: Path,
) -> None:
    from facemark.reports.case_report import write_report  # slow to import

    method, off_surface = [], dict[str, str]()
    for facts, part in zip(parts, specimen.parts, strict=True):
        own = report.landmarks.on_parts([part.number])
        scale = own.mm_per_unit and own.mm_per_unit * part.factor
        own = replace(own, positions=part.own(own.positions), scale=scale)
        off_surface |= SurfaceGauge(part.rays).off_surface(own, report.protocol)
        rows = [*_on_part(facts, part), *(_on_seat(facts, part) if parts[1:] else ())]
        prefix = f"Part {part.number + 1}: " if parts[1:] else ""
        method += [(prefix + title, words) for title, words in rows]
    report = replace(
        report,
        surfaces={part.number: part.surface for part in specimen.parts},
        off_surface=off_surface,
        profile=_profile(cranium, reference) if cranium else None,
        method=[*method, *report.method],
    )
    write_report(report, path)


def _profile(cranium: "MeasurementSet", table: Path | None) -> "CranialProfile | str | None":
    """None for a specimen that has no measurement in common with the reference, as a mouse."""
    from facemark.analysis.profile.findings import profile_of
    from facemark.analysis.profile.reference import howells
    from facemark.app.profiling import read_reference

    reference = read_reference(table, cranium.values) if table else howells()
    if set(cranium.values).isdisjoint(reference.codes):
        return None
    try:
        return profile_of(cranium, reference)
    except FacemarkError as error:
        return str(error)


def _on_part(facts: _PartFacts, part: PartScan) -> Iterator[tuple[str, str]]:
    source, state, scan, surface = facts.source, facts.state, part.scan, part.scan.surface
    kind = "volume" if scan.volume else "mask" if scan.from_voxels else "mesh"
    size = f"{len(surface.vertices):,} vertices and {len(surface.triangles):,} triangles"
    yield "Scan", f"A {kind}. Its surface has {size}."
    yield "Scan SHA-256", source.checksum or ""
    if source.series:
        yield "Series", f"The one whose UID has the SHA-256 {source.series}"
    if scan.voxel_size:
        who = ", as a person stated it" * bool(state.voxel_size)
        yield "Voxel size", f"{' x '.join(f'{each:.4g}' for each in scan.voxel_size)} mm{who}."
    if scan.threshold is not None:
        who = "chosen by Facemark" if state.threshold is None else "set by a person"
        yield "Threshold", f"{scan.threshold:.6g} for the {source.layer}, {who}."
    if state.scale:
        yield "Scale", f"One unit is {state.scale:.8g} mm, as a person set it."
    if state.mirrored:
        yield "Mirrored", "The file holds a mirror image, so x was negated."
    yield "Crop", "\n".join(map(_on_crop, state.crops)) or "None."


def _on_seat(facts: _PartFacts, part: PartScan) -> Iterator[tuple[str, str]]:
    for piece in facts.state.pieces:
        how = f"loose piece {piece.side + 1} of {piece.split.count}"
        if piece.split.outline:
            how = f"what lies {'within' if piece.side else 'outside'} a line that a person drew"
        yield "Split", f"It is {how}."
    rows = "; ".join(" ".join(f"{value:.6f}" for value in row) for row in part.matrix[:3])
    carried = f" Carried onto part 1 by the 3 x 4 matrix {rows}." * bool(part.number)
    yield "Assembly", facts.seating + carried


def _on_joins(case: Case) -> Iterator[tuple[str, str]]:
    for join in joins_of(case):
        first, second = sorted(number + 1 for number in join.parts)
        yield "Join", f"Parts {first} and {second} meet with {describe_join(join)}."


def _on_crop(crop: Crop) -> str:
    right, up, eye = (f"({', '.join(f'{each:.4f}' for each in axis)})" for axis in crop.axes)
    words = f"Seen from {eye}, the surface was hidden"
    if crop.floor is not None:
        words += f" from {crop.floor:.6g} on"
    if len(crop.outline) > _MOST_CORNERS:
        (left, bottom), (far, top) = np.min(crop.outline, axis=0), np.max(crop.outline, axis=0)
        words += (
            f" within an outline of {len(crop.outline)} corners, which the study keeps; it spans "
            f"{left:.5g} to {far:.5g} along {right} and {bottom:.5g} to {top:.5g} along {up}"
        )
    elif crop.outline:
        corners = " ".join(f"({across:.5g}, {high:.5g})" for across, high in crop.outline)
        words += f" within the outline {corners}, along {right} and {up}"
    return f"{words}."


def _on_models(case: Case, observer: str) -> Iterator[tuple[str, str]]:
    predictions = [part.prediction for part in case.parts if part.prediction and observer == MAIN]
    runs = dict.fromkeys((each.model, each.version, each.model_checksum) for each in predictions)
    for model, version, checksum in runs:
        yield "Model", f"{model}, run by Facemark {version}"
        yield "Model SHA-256", checksum
    if runs:
        return
    if any(point.origin.maker is Maker.MODEL for point in case.points(observer).values()):
        named = case.landmarks(observer).model or "One that the file does not name"
        yield "Model", f"{named}; its points were imported"
    else:
        yield "Model", "None was used"
