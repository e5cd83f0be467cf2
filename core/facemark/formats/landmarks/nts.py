"""NTSYS matrices (.nts, and IDAV's .dta): a row a specimen, or one specimen as x y z rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote, unquote

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.formats.landmarks import record
from facemark.formats.landmarks.points import (
    NOWHERE,
    MalformedError,
    check_count,
    landmark_set,
    lines_of,
    number,
    point,
    rows_of,
)

HEADER = re.compile(
    r"1\s+(?P<rows>\d{1,9})(?P<row_labels>L?)\s+(?P<columns>\d{1,9})(?P<column_labels>L?)"
    r"\s+(?:0|1\s+(?P<missing>\S+))(?:\s+0)?(?:\s+dim\s*=\s*(?P<dimensions>\d))?",
    re.IGNORECASE | re.ASCII,
)
NAMES = '"landmarks '  # our comment, which other readers skip


def recognises(start: str) -> bool:
    first = next((content for _, content in lines_of(start) if content[0] not in "\"'"), "")
    header = HEADER.fullmatch(first)
    # Four bare numbers may as well be a numbered point.
    is_plain = header and not re.search("[a-z]", first, re.IGNORECASE) and start[0] not in "\"'"
    return (bool(header) and not is_plain) or start.startswith(NAMES)


def read(text: str, name: str) -> list[LandmarkSet]:
    lines = lines_of(text)
    data = [(line, content) for line, content in lines if content[0] not in "\"'"]
    if not data or not (header := HEADER.fullmatch(data[0][1])):
        raise MalformedError("it lacks a header such as '1 10L 234 0 DIM=3'")
    rows, columns = int(header["rows"]), int(header["columns"])
    if header["dimensions"] not in (None, "3") or columns % 3:
        raise MalformedError("its landmarks are not three-dimensional")
    if not rows * columns:
        return []
    words = [(line, word) for line, content in data[1:] for word in content.split()]
    labelled = rows if header["row_labels"] else 0
    skipped = labelled + (columns if header["column_labels"] else 0)
    if labelled and len(words) > skipped + rows * columns:  # then each name has a line of its own
        words = data[1 : 1 + rows] + [
            (n, word) for n, each in data[1 + rows :] for word in each.split()
        ]
    check_count(len(words), skipped + rows * columns, "labels and numbers")
    labels = [word for _, word in words[:labelled]]
    code = number(header["missing"] or "", "the header")

    points = []
    for first in range(skipped, len(words), 3):
        found = point([word for _, word in words[first : first + 3]], f"line {words[first][0]}")
        points.append(NOWHERE if found == (code, code, code) else found)
        if code in points[-1] and abs(code) >= 999:  # a small code, such as 0, can be a coordinate
            points[-1] = NOWHERE

    comment = next((content for _, content in lines if content.startswith(NAMES)), "")
    codes = [unquote(word) for word in comment.split()[1:]]
    if columns == 3 and not codes:
        return [landmark_set(name, points, labels)]
    names = labels or [f"{name}-{row + 1}" if rows > 1 else name for row in range(rows)]
    sets = [
        landmark_set(specimen, block, codes if len(codes) == len(block) else ())
        for specimen, block in zip(names, np.reshape(points, (rows, -1, 3)), strict=True)
    ]
    return record.restore_all(sets, record.in_lines(text))


def write(sets: Sequence[LandmarkSet]) -> str:
    """With NA for missing, since geomorph would take 19999.5 for a missing code of 9999."""
    return _matrix(sets, flag="0", blank="NA")


def write_dta(sets: Sequence[LandmarkSet]) -> str:
    """With the header that readers of IDAV's files insist on."""
    return _matrix(sets, flag="1 9999", blank="9999")


def _record(landmarks: LandmarkSet) -> record.Record:
    """Without the landmarks' names, which stand once for all specimens."""
    numbers = tuple(str(row + 1) for row in range(len(landmarks.codes)))
    return record.of_points(replace(landmarks, codes=numbers), named=True)


def _matrix(sets: Sequence[LandmarkSet], flag: str, blank: str) -> str:
    codes = sets[0].codes
    lines = [
        NAMES + " ".join(quote(code, safe="") for code in codes),
        *(f'"{comment}' for each in sets for comment in record.as_comments(_record(each))),
        f"1 {len(sets)}L {3 * len(codes)} {flag} DIM=3",
        *(record.plain_name(each.specimen) for each in sets),
    ]
    for each in sets:
        lines += ["", *rows_of(each, blank)]
    return "\n".join(lines) + "\n"
