"""From the cells of a landmark table, as people fill them in, to its specimens."""

import re
from dataclasses import replace
from enum import StrEnum
from itertools import chain
from math import nan
from operator import itemgetter
from typing import TypeVar

import msgspec
import numpy as np

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.curves import CurvePoints, Form
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.columns import Columns
from facemark.formats.landmarks.points import (
    BLANKS,
    MAX_COORDINATE,
    MISSING_CODES,
    NOWHERE,
    MalformedError,
    Point,
    landmark_set,
    number,
    point,
    quoted,
)
from facemark.formats.spreadsheet import MAX_CELLS, NOTE_SEPARATOR, Row

TOO_MANY_CELLS = f"it spans more than the limit of {MAX_CELLS:,} cells"
THOUSANDS = {  # by decimal mark
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' \u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' \u202f]\d{3})+(,\d*)?"),
}
PLAIN_DIGITS = re.compile(r"[-+.0-9eE]*")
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
    table = _CellReader(_with_specimen_column(columns, body), body)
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
    data, first = [], columns.coordinates[0]
    named_by = columns.roles.get("specimen" if columns.is_wide else "landmark")
    for line, written in body:
        cells = written if len(written) >= width else written + [""] * (width - len(written))
        if cells[first][-1:].isdecimal() and cells[0].lower() != "total":  # nearly every row
            data.append((line, cells))
            continue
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


class _CellReader:
    """Reads cells by their role, with the one decimal mark that the whole table uses."""

    def __init__(self, columns: Columns, body: list[Row]) -> None:
        self.columns = columns
        self.mark, self._triples = ".", itemgetter(*columns.coordinates)
        if not any("," in "".join(self._triples(row)) for _, row in body):
            return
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

    def column(self, rows: list[Row], role: str) -> list[str]:
        place = self.columns.roles.get(role)
        return [""] * len(rows) if place is None else [cells[place] for _, cells in rows]

    def words(self, rows: list[Row], role: str, choices: type[Word]) -> list[Word | None]:
        cells = self.column(rows, role)
        meanings = {
            cell: self.word(rows[cells.index(cell)], role, choices) for cell in dict.fromkeys(cells)
        }
        return [meanings[cell] for cell in cells]

    def numbers(self, rows: list[Row], role: str) -> list[float]:
        cells = self.column(rows, role)
        if (plain := _plain_numbers(cells)) is not None:
            return list(plain.tolist())
        return [number(cell, f"line {row[0]}") for cell, row in zip(cells, rows, strict=True)]

    def points(self, rows: list[Row]) -> np.ndarray:
        """All the points (N, 3) of the rows. Only odd cells are looked at one by one."""
        cells = list(chain.from_iterable(self._triples(cells) for _, cells in rows))
        plain = _plain_numbers(cells) if self.mark == "." else None
        if plain is not None and "defined" not in self.columns.roles:
            points = plain.reshape(-1, 3)
            blank = np.isnan(points)
            if (blank == blank[:, :1]).all() and not set(MISSING_CODES) & set(
                points[:, 0].tolist()
            ):
                return points
        triples = self.columns.triples.values()
        return np.array([self.point(row, triple) for row in rows for triple in triples])

    def point(self, row: Row, triple: list[int]) -> Point:
        if self.cell(row, "defined").lower() in ("0", "false"):
            return NOWHERE
        return point([self._ungrouped(row[1][column]) for column in triple], f"line {row[0]}")

    def _ungrouped(self, cell: str) -> str:
        grouped = THOUSANDS[self.mark].fullmatch(cell)
        return cell.replace(grouped[1][0], "") if grouped else cell

    def space(self, rows: list[Row]) -> tuple[Frame | None, Unit | None]:
        frames = {*self.words(rows, "frame", Frame), self.columns.frame}
        units = {*self.words(rows, "unit", Unit), self.columns.unit}
        if len(frames - {None}) > 1 or len(units - {None}) > 1:
            raise MalformedError(f"the specimen from line {rows[0][0]} mixes frames or units")
        return next(filter(None, frames), None), next(filter(None, units), None)

    def wide_set(self, row: Row, name: str) -> LandmarkSet:
        specimen, labels = self.cell(row, "specimen") or name, list(self.columns.triples)
        landmarks = landmark_set(specimen, self.points([row]), labels, (), *self.space([row]))
        return self._with_size(landmarks, [row])

    def long_set(self, specimen: str, rows: list[Row]) -> LandmarkSet:
        labels = self.column(rows, "landmark")
        seen = set()
        for (line, _), label in zip(rows, labels, strict=True):
            if label and label in seen:
                raise MalformedError(f"line {line} gives {quoted(label)} of {specimen} again")
            seen.add(label)
        statuses = [status or Status.IMPORTED for status in self.words(rows, "status", Status)]
        remarks = list(zip(statuses, self.numbers(rows, "uncertainty"), strict=True))
        landmarks = landmark_set(specimen, self.points(rows), labels, remarks, *self.space(rows))
        notes = NOTE_SEPARATOR.join(self._stated(rows, "notes")).split(NOTE_SEPARATOR)
        return replace(
            self._with_size(landmarks, rows),
            model=next(iter(self._stated(rows, "model")), ""),
            notes=tuple(filter(None, notes)),
            reasons=self._by_code(landmarks, rows, "reason"),
            contacts=self._contacts(rows),
            curves=self._curves(landmarks, rows),
            parts=self._parts(landmarks, rows),
        )

    def _parts(self, landmarks: LandmarkSet, rows: list[Row]) -> dict[str, int]:
        """The table counts them from 1."""
        cells, where = (
            self._by_code(landmarks, rows, "part"),
            f"the specimen from line {rows[0][0]}",
        )
        numbers = {code: number(cell, where) for code, cell in cells.items()}
        return {code: int(each) - 1 for code, each in numbers.items() if each > 1}

    def _curves(self, landmarks: LandmarkSet, rows: list[Row]) -> dict[str, CurvePoints]:
        along: dict[str, list[str]] = {}
        for code, curve in self._by_code(landmarks, rows, "curve").items():
            along.setdefault(curve, []).append(code)
        if not along:
            return {}
        forms, starts, ends = (self._by_code(landmarks, rows, r) for r in ("form", "start", "end"))
        if unknown := set(forms.values()) - set(Form):
            raise MalformedError(f"{quoted(min(unknown))} is not one of {', '.join(Form)}")
        return {
            name: CurvePoints(
                (first, *rest),
                Form(forms.get(first, Form.OPEN)),
                starts.get(first, ""),
                ends.get(first, ""),
            )
            for name, (first, *rest) in along.items()
        }

    def _stated(self, rows: list[Row], role: str) -> list[str]:
        """The different things that a column says. R writes NA where it read an empty cell."""
        return [cell for cell in dict.fromkeys(self.column(rows, role)) if cell not in ("", "NA")]

    def _by_code(self, landmarks: LandmarkSet, rows: list[Row], role: str) -> dict[str, str]:
        cells = zip(landmarks.codes, self.column(rows, role), strict=True)
        return {code: cell for code, cell in cells if cell and cell != "NA"}

    def _with_size(self, landmarks: LandmarkSet, rows: list[Row]) -> LandmarkSet:
        where = f"the specimen from line {rows[0][0]}"
        scales = {
            number(cell, where)
            for cell in self._stated(rows, "scale")
            if cell.lower() not in BLANKS
        }
        if len(scales) > 1 or min(scales, default=1) <= 0:
            raise MalformedError(f"{where} does not have one mm_per_unit, above zero")
        guessed = {cell.lower() for cell in self._stated(rows, "guessed")} - {
            "no",
            "false",
            "0",
            *BLANKS,
        }
        if not scales and not guessed:
            return landmarks
        return replace(landmarks, scale=min(scales, default=None), unit_guessed=bool(guessed))

    def _contacts(self, rows: list[Row]) -> dict[str, Contacts]:
        """Other tables may have a column of that name, and what rests on these is only missing."""
        try:
            cell = next(iter(self._stated(rows, "contacts")), "{}")
            return msgspec.json.decode(cell, type=dict[str, Contacts])
        except ValueError:
            return {}


def _plain_numbers(cells: list[str]) -> np.ndarray | None:
    """The numbers (N,), if every cell is empty or holds one as programs write it."""
    if not PLAIN_DIGITS.fullmatch("".join(cells)):
        return None
    try:
        values = np.array([float(cell) if cell else nan for cell in cells])
    except ValueError:
        return None
    return None if (abs(values) > MAX_COORDINATE).any() else values
