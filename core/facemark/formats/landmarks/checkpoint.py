"""Stratovan Checkpoint (.ckpt). Only its landmarks are read, and nothing of the patient."""

import re

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.formats.landmarks.points import (
    NOWHERE,
    MalformedError,
    check_count,
    count,
    landmark_set,
    lines_of,
    point,
    stated_unit,
)

# A number, perhaps a letter for the status, flags, the position, its normal, and the name.
_ROW = re.compile(r'(?:\d+\s+)?(?:(\w)\s+)?0x\w+\s+(\S+)\s+(\S+)\s+(\S+)[^"]*"(.*)"[^"]*')


def recognises(start: str) -> bool:
    return "Stratovan Checkpoint" in start[:200] and start.startswith("Version")


def read(text: str, name: str) -> list[LandmarkSet]:
    section, settings, points, labels = "", {}, [], []
    for line, content in lines_of(text):
        key, _, value = (part.strip() for part in content.partition(":"))
        if content.startswith("["):
            section = content.lower()
        elif section == "[landmarks]" and not key.isdecimal():
            settings[key.lower()] = value
        elif section == "[landmarks]":
            if not (row := _ROW.fullmatch(value[:2000])):
                raise MalformedError(f"line {line} is not a Checkpoint landmark, or is cut short")
            points.append(NOWHERE if row[1] == "M" else point(row.groups()[1:4], f"line {line}"))
            labels.append(row[5])
    if "numberofpoints" not in settings:
        raise MalformedError("it has no [Landmarks] section, as Checkpoint's files do")
    check_count(len(points), count(settings["numberofpoints"], "NumberOfPoints"), "points")
    unit, scale = stated_unit(settings.get("units"))
    return [landmark_set(name, np.array(points) * scale, labels, unit=unit)]
