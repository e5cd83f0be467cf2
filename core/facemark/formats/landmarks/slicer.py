"""What Slicer's two formats share: frames, and our status in a point's description."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isclose, isfinite, nan

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame
from facemark.formats.landmarks.points import NUMBER, MalformedError, Point, quoted, rows_of

FRAMES = {"LPS": Frame.LPS, "1": Frame.LPS, "RAS": Frame.RAS, "0": Frame.RAS}
REMARK = re.compile(rf"({'|'.join(Status)})(?: within (\d{{1,12}}\.\d+) mm)? at (\S+) (\S+) (\S+)")


def slicer_frame(word: object) -> Frame:
    if (key := str(word).strip().upper()) not in FRAMES:
        raise MalformedError(f"its coordinate system {quoted(word)} is neither LPS nor RAS")
    return FRAMES[key]


def remarks(landmarks: LandmarkSet) -> Iterator[str]:
    """Each point's status, with the position that it holds for, since Slicer can move points."""
    rows = zip(landmarks.statuses, landmarks.uncertainties_mm, rows_of(landmarks), strict=True)
    for status, radius, position in rows:
        within = f" within {radius:.4f} mm" if isfinite(radius) else ""
        yield "" if status is Status.MISSING else f"{status}{within} at {position}"


def described(landmarks: LandmarkSet, descriptions: Sequence[str]) -> LandmarkSet:
    """With the descriptions that a person wrote, as opposed to `remarks`."""
    texts = zip(landmarks.codes, map(str.strip, descriptions), strict=True)
    own = {code: text for code, text in texts if text and not REMARK.fullmatch(text[:200])}
    return replace(landmarks, descriptions=own)


def read_remark(description: str, position: Point) -> tuple[Status, float]:
    """The status and uncertainty that `remarks` left, unless the point has moved since."""
    match = REMARK.fullmatch(description.strip()[:200])
    if match and all(map(NUMBER.fullmatch, words := match.groups()[2:])):
        pairs = zip(map(float, words), position, strict=True)
        unmoved = all(isclose(then, now, rel_tol=1e-5) for then, now in pairs)
        if unmoved or match[1] == Status.ESTIMATED:  # moved or not, its bone is absent
            return Status(match[1]), float(match[2] or nan)
    return Status.IMPORTED, nan
