"""The numbers in a table's columns. `lines` say where each row stands in its file.

Columns as programs write them are read at once, and only odd cells are looked at one by one.
"""

import re
from collections.abc import Sequence
from itertools import takewhile
from math import nan

import numpy as np

from facemark.formats.landmarks.points import (
    MAX_COORDINATE,
    MISSING_CODES,
    MalformedError,
    number,
    point,
    quoted,
)

_THOUSANDS = {  # by decimal mark
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' \u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' \u202f]\d{3})+(,\d*)?"),
}
_PLAIN_LETTERS = b"-+.0123456789eE"
_NO_NUMBER = {"": "nan", "NA": "nan"}


def numbers_in(cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
    """(rows,) of one column; NaN where it has no value."""
    if (plain := _plain_numbers(cells)) is not None:
        return plain
    return np.array([number(cell, f"line {line}") for cell, line in zip(cells, lines, strict=True)])


def points_in(
    columns: list[Sequence[str]], lines: Sequence[int], undefined: list[int]
) -> np.ndarray:
    """(rows, points to a row, 3) from columns of x, y and z. `undefined` rows count as empty."""
    points = np.full((len(lines), len(columns) // 3, 3), nan)
    odd, mark = np.ones(points.shape[:2], bool), "."
    plain = list(takewhile(lambda each: each is not None, map(_plain_numbers, columns)))
    if len(plain) == len(columns):
        points = np.array(plain).T.reshape(points.shape).copy()
        x, y, z = np.isnan(points).transpose(2, 0, 1)
        odd = (x != y) | (x != z) | np.isin(points[..., 0], MISSING_CODES)
    else:
        mark = _decimal_mark(columns, lines)
    points[undefined], odd[undefined] = nan, False
    for row, place in np.argwhere(odd).tolist():
        cells = [_ungrouped(each[row], mark) for each in columns[3 * place : 3 * place + 3]]
        points[row, place] = point(cells, f"line {lines[row]}")
    return points


def _decimal_mark(columns: list[Sequence[str]], lines: Sequence[int]) -> str:
    """The one that all of these coordinates use."""
    if not any("," in "".join(column) for column in columns):
        return "."
    cells = [(line, cell) for line, *row in zip(lines, *columns, strict=True) for cell in row]
    marked = {
        mark: [(line, cell) for line, cell in cells if cell.rfind(mark) > cell.rfind(other)]
        for mark, other in (".,", ",.")
    }
    if marked["."] and marked[","]:
        line, cell = min(marked.values(), key=len)[0]
        raise MalformedError(
            f"it mixes decimal points and commas, so {quoted(cell)} in line {line} is ambiguous"
        )
    whole = any(cell.lstrip("-").isdigit() and cell.strip("-0") for _, cell in cells)
    if whole and marked[","] and all(_THOUSANDS["."].fullmatch(c) for _, c in marked[","]):
        line, cell = marked[","][0]
        raise MalformedError(
            f"the comma of {quoted(cell)} in line {line} could mark decimals or thousands; "
            "save the numbers with a decimal point"
        )
    return "," if marked[","] else "."


def _ungrouped(cell: str, mark: str) -> str:
    grouped = _THOUSANDS[mark].fullmatch(cell)
    return cell.replace(grouped[1][0], "") if grouped else cell


def _plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """The numbers (N,), if every cell is empty, R's NA, or holds one as programs write it."""
    joined = "".join(cells)
    if joined.encode(errors="replace").translate(None, _PLAIN_LETTERS).replace(b"NA", b""):
        return None
    try:
        words = map(_NO_NUMBER.get, cells, cells) if "" in cells or "N" in joined else cells
        values = np.fromiter(map(float, words), float, len(cells))
    except ValueError:
        return None
    return None if (abs(values) > MAX_COORDINATE).any() else values
