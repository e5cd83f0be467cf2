"""What Slicer's two formats share: frames, and our status in a point's description."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, isclose, isfinite, nan

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.points import (
    NUMBER,
    MalformedError,
    Point,
    landmark_set,
    quoted,
    rows_of,
)
from facemark.formats.landmarks.record import Record, of_specimen
from facemark.formats.spreadsheet import digits

FRAMES = {"LPS": Frame.LPS, "1": Frame.LPS, "RAS": Frame.RAS, "0": Frame.RAS}
REMARK = re.compile(
    rf"(?P<status>{'|'.join(Status)})(?: within (?P<radius>\d{{1,12}}\.\d+) mm)?"
    r" at (?P<position>\S+ \S+ [^\s;]+)"
    rf"(?:; 1 unit is (?P<scale>\S+) mm|; the unit (?P<guess>{'|'.join(Unit)}) is a guess)?"
)


def slicer_frame(word: object) -> Frame:
    if (key := str(word).strip().upper()) not in FRAMES:
        raise MalformedError(f"its coordinate system {quoted(word)} is neither LPS nor RAS")
    return FRAMES[key]


def remarks(landmarks: LandmarkSet) -> Iterator[str]:
    """Each point's status, with the position that it holds for, since Slicer can move points.

    They also state the scale, because they are all that Slicer keeps when it saves the file again.
    """
    size = ""
    if landmarks.scale:
        size = f"; 1 unit is {digits(landmarks.scale)} mm"
    elif landmarks.unit_guessed and landmarks.unit:
        size = f"; the unit {landmarks.unit} is a guess"
    rows = zip(landmarks.statuses, landmarks.uncertainties_mm, rows_of(landmarks), strict=True)
    for status, radius, position in rows:
        within = f" within {radius:.4f} mm" if isfinite(radius) else ""
        yield "" if status is Status.MISSING else f"{status}{within} at {position}{size}"


def slicer_record(landmarks: LandmarkSet) -> Record:
    """What neither the file's own fields nor `remarks` hold."""
    return of_specimen(replace(landmarks, frame=None, scale=None, unit_guessed=False))


def slicer_set(
    name: str, points: Sequence[Point], labels: Sequence[str], descriptions: Sequence[str]
) -> LandmarkSet:
    """With what `remarks` left in the descriptions, and those that a person wrote."""
    found = [REMARK.fullmatch(text.strip()[:300]) for text in descriptions]
    unmoved = list(map(_is_unmoved, found, points))
    # A person moves single points. Where all have moved, a program has, and settled no doubt.
    lasting = {Status.ESTIMATED}
    if not any(unmoved):
        lasting |= {Status.DOUBTFUL, Status.PREDICTED}
    statuses = [
        (Status(remark["status"]), float(remark["radius"] or nan))
        if remark and (holds or remark["status"] in lasting)
        else (Status.IMPORTED, nan)
        for remark, holds in zip(found, unmoved, strict=True)
    ]
    landmarks = landmark_set(name, points, labels, statuses)
    texts = zip(landmarks.codes, map(str.strip, descriptions), found, strict=True)
    landmarks = replace(
        landmarks, descriptions={c: text for c, text, ours in texts if text and not ours}
    )
    for remark in filter(None, found):
        if remark["guess"]:
            return replace(landmarks, unit=Unit(remark["guess"]), unit_guessed=True)
        if NUMBER.fullmatch(scale := remark["scale"] or "") and 0 < float(scale) < inf:
            scaled = replace(landmarks, scale=float(scale))
            return scaled if any(unmoved) else replace(scaled.in_unit(Unit.MM), unit_guessed=True)
    return landmarks


def _is_unmoved(remark: re.Match[str] | None, position: Point) -> bool:
    if not remark or not all(map(NUMBER.fullmatch, words := remark["position"].split())):
        return False
    pairs = zip(map(float, words), position, strict=True)
    return all(isclose(then, now, rel_tol=1e-5, abs_tol=1e-9) for then, now in pairs)
