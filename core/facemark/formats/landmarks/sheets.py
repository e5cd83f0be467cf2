"""Landmark tables in CSV and XLSX: long (a row a landmark) and wide (a row a specimen)."""

import csv
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from io import BytesIO
from itertools import islice
from typing import TypeVar

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.columns import Columns, find_columns
from facemark.formats.landmarks.points import (
    BLANKS,
    MAX_BYTES,
    NOWHERE,
    NUMBER,
    MalformedError,
    Point,
    landmark_set,
    number,
    point,
    quoted,
)
from facemark.formats.spreadsheet import (
    SEPARATORS,
    Cell,
    Row,
    csv_rows,
    csv_text,
    xlsx_bytes,
    xlsx_sheets,
)

HEADER = ("specimen", "landmark", "x", "y", "z", "status", "uncertainty_mm", "frame", "unit")
TITLE_ROWS = 50  # how far down the header may stand
NO_HEADER = "it has no row of headings with x, y and z"
NOTE_SEPARATOR = " | "
THOUSANDS = {  # by decimal mark
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' \xa0\u202f]\d{3})+(,\d*)?"),
}
Word = TypeVar("Word", bound=StrEnum)


def read_csv(text: str, name: str) -> list[LandmarkSet]:
    try:
        for find in (_headed, _bare):
            for separator in SEPARATORS:
                if found := find(list(islice(csv_rows(text, separator), TITLE_ROWS))):
                    rows = list(csv_rows(text, separator))
                    if not text.endswith("\n") and len(rows[-1][1]) < min(
                        (len(cells) for _, cells in rows[max(found[1] - 1, 0) : -1]), default=0
                    ):
                        raise MalformedError(f"it is cut short in line {rows[-1][0]}")
                    return _sets(rows, *found, name)
    except csv.Error as error:
        raise MalformedError("it is not a table, or a quotation mark is left open") from error
    raise MalformedError(NO_HEADER)


def read_xlsx(data: bytes, name: str) -> list[LandmarkSet]:
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            too_large = sum(member.file_size for member in archive.infolist()) > MAX_BYTES
        sheets = [] if too_large else list(xlsx_sheets(data))
    except Exception as error:  # openpyxl has no error type of its own for damage
        raise MalformedError("it is not an Excel workbook, or is damaged") from error
    if too_large:
        raise MalformedError(f"it unpacks to more than the limit of {MAX_BYTES // 2**20} MB")
    tables = [(rows, found) for rows in sheets if (found := _headed(rows[:TITLE_ROWS]))]
    if not tables:
        raise MalformedError(NO_HEADER)
    return [each for rows, found in tables for each in _sets(rows, *found, name)]


def _headed(rows: list[Row]) -> tuple[Columns, int] | None:
    """The columns, and the row at which the data starts."""
    for row, (_, cells) in enumerate(rows):
        if columns := find_columns(cells):
            return columns, row + 1
    return None


def _bare(rows: list[Row]) -> tuple[Columns, int] | None:
    """Without headings: x y z, label x y z, or MorphoJ's specimen x y z x y z ..."""
    if not rows:
        return None
    cells = rows[0][1]
    labelled = len(cells) % 3
    numbers = [
        cell.replace(",", ".")[:64] for cell in cells[labelled:] if cell.lower() not in BLANKS
    ]
    if labelled > 1 or not numbers or not all(map(NUMBER.fullmatch, numbers)):
        return None
    triples = [[first, first + 1, first + 2] for first in range(labelled, len(cells), 3)]
    if len(triples) == 1:
        return Columns({"": triples[0]}, {"landmark": 0} if labelled else {}), 0
    if not labelled:  # x,y,z with decimal commas would look the same
        return None
    return Columns({str(n): each for n, each in enumerate(triples, start=1)}, {"specimen": 0}), 0


def _sets(rows: list[Row], columns: Columns, start: int, name: str) -> list[LandmarkSet]:
    header = rows[max(start - 1, 0)][1]
    body = [row for row in rows[start:] if not start or row[1] != header]  # pasted tables repeat it
    for line, cells in body:
        if any(cells[len(header) :]):
            raise MalformedError(
                f"line {line} has more cells than the first row; "
                "with decimal commas, separate the cells by semicolons"
            )
        cells.extend([""] * (len(header) - len(cells)))
    table = _Table(columns, body)
    if "" not in columns.triples:
        return [table.wide_set(row, name) for row in body]
    specimens: dict[str, list[Row]] = {}
    specimen = name
    for row in body:
        specimen = table.cell(row, "specimen") or specimen  # often typed in the first row only
        specimens.setdefault(specimen, []).append(row)
    return [table.long_set(specimen, rows) for specimen, rows in specimens.items()]


class _Table:
    """Reads cells by their role, with the one decimal mark that the whole table uses."""

    def __init__(self, columns: Columns, body: list[Row]) -> None:
        self.columns = columns
        numeric = [column for triple in columns.triples.values() for column in triple]
        cells = [(line, row[column]) for line, row in body for column in numeric]
        marked = {
            mark: [(line, cell) for line, cell in cells if cell.rfind(mark) > cell.rfind(other)]
            for mark, other in (".,", ",.")
        }
        if marked["."] and marked[","]:
            line, cell = min(marked.values(), key=len)[0]
            raise MalformedError(
                f"it mixes decimal points and commas, so {quoted(cell)} in line {line} is ambiguous"
            )
        self.mark = "," if marked[","] else "."

    def cell(self, row: Row, role: str) -> str:
        return row[1][self.columns.roles[role]] if role in self.columns.roles else ""

    def word(self, row: Row, role: str, choices: type[Word]) -> Word | None:
        cell = self.cell(row, role).casefold()
        choice = next((choice for choice in choices if choice.casefold() == cell), None)
        if choice is None and cell not in BLANKS:
            raise MalformedError(
                f"line {row[0]} has the {role} {quoted(cell)}, not one of {', '.join(choices)}"
            )
        return choice

    def point(self, row: Row, triple: list[int]) -> Point:
        if self.cell(row, "defined").lower() in ("0", "false"):
            return NOWHERE
        return point([self._ungrouped(row[1][column]) for column in triple], f"line {row[0]}")

    def _ungrouped(self, cell: str) -> str:
        grouped = THOUSANDS[self.mark].fullmatch(cell)
        return cell.replace(grouped[1][0], "") if grouped else cell

    def space(self, rows: list[Row]) -> tuple[Frame | None, Unit | None]:
        frames = {self.word(row, "frame", Frame) for row in rows} | {self.columns.frame}
        units = {self.word(row, "unit", Unit) for row in rows} | {self.columns.unit}
        if len(frames - {None}) > 1 or len(units - {None}) > 1:
            raise MalformedError(f"the specimen from line {rows[0][0]} mixes frames or units")
        return next(filter(None, frames), None), next(filter(None, units), None)

    def wide_set(self, row: Row, name: str) -> LandmarkSet:
        triples = self.columns.triples
        points = [self.point(row, triple) for triple in triples.values()]
        specimen = self.cell(row, "specimen") or name
        return landmark_set(specimen, points, list(triples), (), *self.space([row]))

    def long_set(self, specimen: str, rows: list[Row]) -> LandmarkSet:
        labels = [self.cell(row, "landmark") for row in rows]
        seen = set()
        for (line, _), label in zip(rows, labels, strict=True):
            if label and label in seen:
                raise MalformedError(f"line {line} gives {quoted(label)} of {specimen} again")
            seen.add(label)
        remarks = [
            (
                self.word(row, "status", Status) or Status.IMPORTED,
                number(self.cell(row, "uncertainty"), f"line {row[0]}"),
            )
            for row in rows
        ]
        points = [self.point(row, self.columns.triples[""]) for row in rows]
        landmarks = landmark_set(specimen, points, labels, remarks, *self.space(rows))
        notes = [note for row in rows for note in self.cell(row, "notes").split(NOTE_SEPARATOR)]
        return replace(
            landmarks, model=self.cell(rows[0], "model"), notes=tuple(filter(None, notes))
        )


def _long_rows(sets: Sequence[LandmarkSet]) -> Iterator[Sequence[Cell]]:
    yield (*HEADER, "model", "notes")
    for each in sets:
        for row, code in enumerate(each.codes):
            yield (
                *(each.specimen, code, *each.positions[row].tolist(), str(each.statuses[row])),
                round(float(each.uncertainties_mm[row]), 4),
                *(str(each.frame or ""), str(each.unit or ""), each.model),
                NOTE_SEPARATOR.join(each.notes) if row == 0 else "",
            )


def write_long(sets: Sequence[LandmarkSet]) -> str:
    return csv_text(_long_rows(sets))


def write_xlsx(sets: Sequence[LandmarkSet]) -> bytes:
    return xlsx_bytes(_long_rows(sets), "Landmarks")


def write_wide(sets: Sequence[LandmarkSet]) -> str:
    """Exactly one column before the coordinates, as MorphoJ requires."""
    header = ["specimen", *(f"{code}_{axis}" for code in sets[0].codes for axis in "xyz")]
    return csv_text([header, *([each.specimen, *each.positions.ravel().tolist()] for each in sets)])
