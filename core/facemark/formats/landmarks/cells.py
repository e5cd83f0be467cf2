"""From the cells of a landmark table, as people fill them in, to its specimens."""

import re
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.columns import Columns
from facemark.formats.landmarks.points import (
    BLANKS,
    NOWHERE,
    MalformedError,
    Point,
    landmark_set,
    number,
    point,
    quoted,
)
from facemark.formats.spreadsheet import MAX_CELLS, Row

TOO_MANY_CELLS = f"it spans more than the limit of {MAX_CELLS:,} cells"
NOTE_SEPARATOR = " | "
THOUSANDS = {  # by decimal mark
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' \u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' \u202f]\d{3})+(,\d*)?"),
}
Word = TypeVar("Word", bound=StrEnum)


def sets_in(rows: list[Row], columns: Columns, start: int, name: str) -> list[LandmarkSet]:
    """The specimens in `rows` from `start` on. `name` serves where no column gives one."""
    header = rows[max(start - 1, 0)][1]
    body = [row for row in rows[start:] if not start or row[1] != header]  # pasted tables repeat it
    for line, cells in body:
        if any(cells[len(header) :]):
            raise MalformedError(
                f"line {line} has more cells than the first row; "
                "with decimal commas, separate the cells by semicolons"
            )
    if len(body) * len(header) > MAX_CELLS:
        raise MalformedError(TOO_MANY_CELLS)
    columns, body = _without_trimmings(columns, body, len(header))
    table = _Table(_with_specimen_column(columns, body), body)
    if columns.is_wide:
        return [table.wide_set(row, name) for row in body]
    specimens: dict[str, list[Row]] = {}
    specimen = name
    for row in body:
        specimen = table.cell(row, "specimen") or specimen  # often typed in the first row only
        specimens.setdefault(specimen, []).append(row)
    return [table.long_set(specimen, rows) for specimen, rows in specimens.items()]


def _without_trimmings(columns: Columns, body: list[Row], width: int) -> tuple[Columns, list[Row]]:
    """The rows of data at full width, without a row of units, totals or a line of remarks."""
    data = []
    named_by = columns.roles.get("specimen" if columns.is_wide else "landmark")
    for line, written in body:
        cells = written + [""] * (width - len(written))
        values = {cells[column].strip("()[]").lower() for column in columns.coordinates}
        unnamed = named_by is not None and not cells[named_by]
        if len(values) == 1 and values <= set(Unit):
            columns = replace(columns, unit=Unit(values.pop()))
        elif not (
            (cells[0].lower() == "total" and (unnamed or named_by == 0))
            or (values <= BLANKS and (unnamed or (columns.is_wide and len(written) == 1)))
        ):
            data.append((line, cells))
    return columns, data


def _with_specimen_column(columns: Columns, body: list[Row]) -> Columns:
    """Where landmarks repeat, the first column names the specimen under any heading."""
    roles = columns.roles
    if (
        "specimen" in roles
        or "landmark" not in roles
        or 0 in (*roles.values(), *columns.coordinates)
    ):
        return columns
    labels, firsts = ({cells[column] for _, cells in body} for column in (roles["landmark"], 0))
    if len(labels) < len(body) and len(firsts) < len(body):
        return replace(columns, roles=roles | {"specimen": 0})
    return columns


class _Table:
    """Reads cells by their role, with the one decimal mark that the whole table uses."""

    def __init__(self, columns: Columns, body: list[Row]) -> None:
        self.columns = columns
        cells = [(line, row[column]) for line, row in body for column in columns.coordinates]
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
        if whole and marked[","] and all(THOUSANDS["."].fullmatch(c) for _, c in marked[","]):
            line, cell = marked[","][0]
            raise MalformedError(
                f"the comma of {quoted(cell)} in line {line} could mark decimals or thousands; "
                "save the numbers with a decimal point"
            )
        self.mark = "," if marked[","] else "."

    def cell(self, row: Row, role: str) -> str:
        return row[1][self.columns.roles[role]] if role in self.columns.roles else ""

    def word(self, row: Row, role: str, choices: type[Word]) -> Word | None:
        cell = self.cell(row, role).casefold()
        choice = choices.__members__.get(cell.upper())  # members are named after their words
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
