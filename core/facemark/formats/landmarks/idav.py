"""IDAV Landmark Editor's points (.pts)."""

import re

from facemark.anatomy.landmarks import LandmarkSet
from facemark.formats.landmarks.points import (
    MalformedError,
    check_count,
    count,
    landmark_set,
    lines_of,
    point,
)


def recognises(start: str) -> bool:
    return bool(re.match(r"(?i)version 1\S*\s*\n\s*\d+\s*\n", start))


def read(text: str, name: str) -> list[LandmarkSet]:
    lines = lines_of(text)
    if len(lines) < 2 or not lines[0][1].lower().startswith("version 1"):
        raise MalformedError("it does not open with 'Version 1.0', as IDAV's .pts files do")
    rows = [(f"line {line}", content.rsplit(maxsplit=3)) for line, content in lines[2:]]
    check_count(len(rows), count(lines[1][1], f"line {lines[1][0]}"), "points")
    points = [point(words[1:], where) for where, words in rows]
    return [landmark_set(name, points, [words[0].strip('"') for _, words in rows])]
