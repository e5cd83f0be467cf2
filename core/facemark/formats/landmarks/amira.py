"""Amira's and Avizo's landmark sets (.landmarkAscii). A paired set is a second specimen."""

import re

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.formats.landmarks.points import (
    Line,
    MalformedError,
    landmark_set,
    lines_of,
    point_rows,
    stated_unit,
)

MARKERS = re.compile(r"(?:define +Markers|nMarkers) +(\d{1,9})", re.IGNORECASE)
DECLARATION = re.compile(r"float\[3\] +Coordinates\d? *\} *=? *(@\d+)", re.IGNORECASE)
UNIT = re.compile(r'Coordinates\s+"(\w+)"', re.IGNORECASE)


def recognises(start: str) -> bool:
    return bool(re.match(r"(?i)#\s*(AmiraMesh|HyperMesh|Avizo)\b", start))


def read(text: str, name: str) -> list[LandmarkSet]:
    markers, declared = MARKERS.search(text), dict.fromkeys(DECLARATION.findall(text))
    if not markers or not declared:
        raise MalformedError("it is not an Amira landmark set in text form")
    unit, scale = stated_unit(match[1].lower() if (match := UNIT.search(text)) else None)
    sections: dict[str, list[Line]] = {}
    current: list[Line] = []
    for line, content in lines_of(text):
        if content.startswith("@"):
            current = sections.setdefault(content, [])
        elif not content.startswith("#"):
            current.append((line, content))
    return [
        landmark_set(
            name if index == 1 else f"{name}-{index}",
            np.array(point_rows(sections.get(section, []), int(markers[1]))) * scale,
            unit=unit,
        )
        for index, section in enumerate(declared, start=1)
    ]
