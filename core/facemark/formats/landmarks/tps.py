"""Rohlf's TPS. It has no landmark names, so order is everything."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import isclose
from pathlib import PureWindowsPath

import numpy as np

from facemark.anatomy.curves import CurvePoints
from facemark.anatomy.landmarks import LandmarkSet
from facemark.formats.landmarks import record
from facemark.formats.landmarks.points import (
    Line,
    MalformedError,
    count,
    landmark_set,
    lines_of,
    number,
    one_line,
    point_rows,
    quoted,
    rows_of,
)
from facemark.formats.spreadsheet import digits

KEY = re.compile(r"([a-z][a-z0-9]*)\s*=\s*(.*)", re.IGNORECASE)


def recognises(start: str) -> bool:
    return bool(re.search(r"(?im)^[ \t]*LM3?[ \t]*=[ \t]*\d+(\s|$)", start))


def read(text: str, name: str) -> list[LandmarkSet]:
    blocks: list[list[Line]] = []
    for line in lines_of(text):
        if (key := KEY.match(line[1])) and key[1].upper() in ("LM", "LM3"):
            blocks.append([])
        if blocks:
            blocks[-1].append(line)
        elif key or line[1][0] in "-0123456789":
            raise MalformedError(f"line {line[0]} stands before the first LM3= line")
    return [
        _specimen(block, name if len(blocks) == 1 else f"{name}-{index}")
        for index, block in enumerate(blocks, start=1)
    ]


def _specimen(block: list[Line], fallback_name: str) -> LandmarkSet:
    first_line, opening = block[0]
    announced, *title = opening.partition("=")[2].split(maxsplit=1) or [""]
    expected = count(announced, f"line {first_line}")
    fields: dict[str, Line] = {}
    rows, bounds = [], [expected]
    for line, text in block[1:]:
        if key := KEY.match(text):
            fields[key[1].upper()] = (line, key[2])
            if key[1].upper() == "POINTS":  # a curve's points follow the landmarks
                expected += count(key[2], f"line {line}")
                bounds.append(expected)
        else:
            rows.append((line, text))
    if rows and all(len(text.split()) == 2 for _, text in rows):
        raise MalformedError("its landmarks are two-dimensional, and Facemark needs x, y and z")
    points = np.array(point_rows(rows, expected)).reshape(-1, 3)
    points[(points == -1).all(axis=1)] = np.nan  # tpsDig's code; other negatives are coordinates

    line, word = fields.get("SCALE", (0, "1"))
    if not (scale := number(word, f"line {line}")) > 0:
        raise MalformedError(f"line {line} has the scale {quoted(word)}, not a number above zero")
    image = PureWindowsPath(fields.get("IMAGE", (0, ""))[1]).stem
    name = fields.get("ID", (0, ""))[1] or "".join(title) or image or fallback_name
    recorded = record.in_comments("\n".join(text for _, text in block if "COMMENT" in text.upper()))
    is_ours = name == record.without_keywords(one_line(recorded.specimen)).strip()
    bare = landmark_set(recorded.specimen if is_ours else name, points)
    runs = [CurvePoints(bare.codes[start:end]) for start, end in pairwise(bounds) if end > start]
    curves = {f"curve {place}": run for place, run in enumerate(runs, start=1)}
    landmarks = record.restore(replace(bare, curves=curves), recorded)
    if "SCALE" not in fields or isclose(scale, landmarks.mm_per_unit or 0, rel_tol=1e-8):
        return landmarks  # the coordinates of our own files go on overlaying their scan
    return replace(landmarks, positions=landmarks.positions * scale, unit=None, scale=None)


def write(sets: Sequence[LandmarkSet]) -> str:
    is_scaled = any(each.scale for each in sets)  # geomorph wants a SCALE for all or for none
    lines = []
    for each in sets:
        rows, fixed = rows_of(each), each.without_curves().codes
        row_of = dict(zip(each.codes, rows, strict=True))
        lines += [f"LM3={len(fixed)}", *map(row_of.__getitem__, fixed)]
        lines += [f"CURVES={len(each.curves)}"] * bool(each.curves)
        for run in each.curves.values():
            lines += [f"POINTS={len(run.codes)}", *map(row_of.__getitem__, run.codes)]
        name = record.without_keywords(one_line(each.specimen))
        lines.append(f"ID={name}")
        if is_scaled:
            lines.append(f"SCALE={digits(each.mm_per_unit or 1)}")
        recorded = record.of_points(each, rows, named=name != each.specimen)
        lines += [f"COMMENT={comment}" for comment in record.as_comments(recorded)]
    return "\n".join(lines) + "\n"
