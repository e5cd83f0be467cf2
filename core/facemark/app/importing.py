"""Bringing a file's landmarks onto a case."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec import structs

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import in_point_codes
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.app.parts.specimen import PartSource, Specimen
from facemark.errors import FacemarkError
from facemark.geometry.calipers import take_contacts
from facemark.geometry.fitting import Fit, fit_to_scan
from facemark.geometry.measurements import measure
from facemark.study.annotations import Point, points_of
from facemark.study.case import Case
from facemark.study.intake import take_import
from facemark.study.source import Source, checksum

_MOST_ASTRAY = 0.25  # of a part's points; a few may be off the surface for reasons of their own


@dataclass(frozen=True, eq=False)
class FittedFile:
    fit: Fit
    points: dict[str, Point]  # that the file names, each in the coordinates of its part's file
    scale: float | None  # millimetres to a unit of the scan, if the landmark file tells
    part: int  # whose scan that is


def likeliest(sets: Sequence[LandmarkSet], case: Case, scan: Scan) -> int | None:
    """Which of a file's specimens is the case, if its name tells."""
    names = [each.specimen for each in sets]
    if len(sets) == 1:
        return 0
    return next((names.index(name) for name in (case.name, scan.name) if name in names), None)


def fit_file(
    path: Path,
    landmarks: LandmarkSet,
    specimen: Specimen,
    layout: Sequence[PartSource],
    protocol: Protocol,
) -> FittedFile:
    """The slow part, for any thread. Each point goes to the part that it lies on.

    A file overlays the parts where they lie now, or else one scan's file, even if that is mirrored.
    """
    sources = {each.number: each.source for each in layout}
    factors = {each.number: each.factor for each in specimen.parts}
    named = set(in_point_codes(landmarks, protocol, by_order=True)[0].codes)
    digest, fitted, refusals = checksum(path), [], []
    for overlaid in (specimen, *_as_scanned(specimen, sources)):
        first = overlaid.parts[0].number
        scan = overlaid.scan.mirrored() if sources[first].mirrored else overlaid.scan
        try:
            fit = _with_contacts(fit_to_scan(landmarks, scan, protocol), scan, protocol)
        except FacemarkError as error:
            refusals.append(error)
            continue
        points = {c: p for c, p in points_of(fit.landmarks, digest).items() if c in named}
        misfit = 0.0
        for code, point in points.items():
            if point.position:
                place = sources[first].handedness * point.position
                own = (part := overlaid.part_at(place)).own(place)
                misfit += factors[part.number] * part.rays.gaps(own[None])[0] if layout[1:] else 0
                x, y, z = (own * sources[part.number].handedness).tolist()
                points[code] = structs.replace(point, position=(x, y, z), part=part.number)
        scale = None if scan.unit else fit.landmarks.scale
        fitted.append((misfit, FittedFile(fit, points, scale, first)))
    if not fitted:
        raise refusals[0]
    return min(fitted, key=lambda each: each[0])[1]


def take_file(case: Case, fitted: FittedFile) -> list[str]:
    """Points that do not fit become doubtful, whoever placed them. Gives sentences to show.

    A point that the file gives as missing stays, if it lies on a part of which the file has none.
    """
    fit, sheet, points, part = fitted.fit, case.sheet(), {}, case.part(fitted.part)
    doubts = _on_moved_parts(fit) | fit.doubts
    marked = {each.part for each in fitted.points.values() if each.position}
    for code, point in fitted.points.items():
        if code in doubts and point.status is not Status.ESTIMATED:
            point = point.doubted(doubts[code])
        old = sheet.points.get(code)
        if point.position or not (old and old.position and old.part not in marked):
            points[code] = point
    kept = sum(map(sheet.is_reviewed, points))
    parts = part.scaled(fitted.scale) if fitted.scale and not part.state.scale else {}
    take_import(sheet, points, parts, fit.landmarks.contacts)
    notes = [f"Imported {len(points) - kept} landmarks onto {case.name}.", *fit.notes]
    return notes + [f"{kept} that were already reviewed here are unchanged."] * bool(kept)


def _as_scanned(specimen: Specimen, sources: Mapping[int, Source]) -> Iterator[Specimen]:
    """For each scan of which a piece has moved, its pieces as its file has them."""
    for path in dict.fromkeys(each.path for each in sources.values()):
        pieces = [each for each in specimen.parts if sources[each.number].path == path]
        if not all(np.allclose(each.matrix, np.eye(4)) for each in pieces):
            yield Specimen(tuple(replace(each, matrix=np.eye(4)) for each in pieces))


def _on_moved_parts(fit: Fit) -> dict[str, str]:
    """Of a part that lay elsewhere for the file, some points still meet bone by chance."""
    found, doubts = fit.landmarks, dict[str, str]()
    for part in found.fits:
        own = found.on_parts([part])
        codes = list(compress(own.codes, np.isfinite(own.positions[:, 0])))
        if len(set(fit.off_surface).intersection(codes)) > _MOST_ASTRAY * len(codes):
            doubts |= dict.fromkeys(codes, "its part lay elsewhere when the file was written")
    return doubts


def _with_contacts(fit: Fit, scan: Scan, protocol: Protocol) -> Fit:
    """The file's own stand, so that every route gives one value, unless they are stale."""
    found = fit.landmarks
    readings = measure(found, [each for each in protocol.measurements if each.instrument], 1)
    if not (lacking := [each.measurement for each in readings if each.status is Status.MISSING]):
        return fit
    sized = replace(found, unit=found.unit or Unit.MM)
    taken = take_contacts(replace(protocol, measurements=tuple(lacking)), sized, scan.surface)
    return replace(fit, landmarks=replace(found, contacts=found.contacts | taken))
