"""The table of tissue depths at a CT's bone landmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.scan import Scan
from facemark.errors import FacemarkError
from facemark.formats.spreadsheet import Cell
from facemark.geometry.depths import measure_depths
from facemark.geometry.fitting import fit_to_scan

HEADER = (
    *("specimen", "landmark", "depth_mm", "status", "shortest_mm"),
    *("skin_x", "skin_y", "skin_z", "bone_x", "bone_y", "bone_z", "frame", "unit", "note"),
)


def landmarks_of(scan: Scan, sets: Sequence[LandmarkSet], *, only_scan: bool) -> LandmarkSet:
    """The set that has the scan's name, in the scan's coordinates. One set and one scan pair up."""
    named = [each for each in sets if each.specimen.casefold() == scan.name.casefold()]
    matches = sets if only_scan and len(sets) == 1 else named
    if len(matches) != 1:
        raise FacemarkError(f"{len(matches)} of the sets in --landmarks are named {scan.name}.")
    fit = fit_to_scan(matches[0], scan)
    return replace(fit.checked, notes=fit.notes)


def depth_rows(scan: Scan, landmarks: LandmarkSet) -> tuple[list[tuple[Cell, ...]], str]:
    """A row for each landmark, and a few sentences on them all."""
    feet, notes = landmarks.observed(landmarks.codes), [*scan.notes, *landmarks.notes]
    found = measure_depths(scan, feet)

    def rows() -> Iterator[tuple[Cell, ...]]:
        for row, (code, blank) in enumerate(zip(landmarks.codes, found.blanks, strict=True)):
            status = Status.MISSING if blank else landmarks.statuses[row]
            yield (
                *(scan.name, code, found.depths_mm[row].round(2), str(status)),
                found.shortest_mm[row].round(2),
                *found.skin[row].round(3),
                *(*feet[row].round(3), scan.frame or "", str(scan.unit)),
                str(blank or " ".join(notes)),
            )

    tally = f"{found.blanks.count(None)} of {len(feet)} landmarks have a depth."
    return list(rows()), " ".join([tally, *notes])
