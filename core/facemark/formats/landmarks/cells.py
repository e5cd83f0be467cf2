"""From the cells of a landmark table, as people fill them in, to its specimens."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import accumulate, chain, groupby, pairwise, starmap
from math import nan
from typing import TypeVar

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit
from facemark.formats.landmarks.columns import Columns
from facemark.formats.landmarks.numbers import numbers_in, points_in
from facemark.formats.landmarks.own_columns import OWN_ROLES, OwnColumns
from facemark.formats.landmarks.points import (
    BLANKS,
    MalformedError,
    codes_of,
    quoted,
)
from facemark.formats.spreadsheet import MAX_CELLS, Row

TOO_MANY_CELLS = f"it spans more than the limit of {MAX_CELLS:,} cells"
_MISSING = np.array(Status.MISSING, object)  # or NumPy would make plain text of it
Word = TypeVar("Word", bound=StrEnum)


def sets_in(rows: list[Row], columns: Columns, start: int, name: str) -> list[LandmarkSet]:
    """The specimens in `rows` from `start` on. `name` serves where no column gives one."""
    header = rows[max(start - 1, 0)][1]
    for line, cells in rows[start:]:
        if any(cells[len(header) :]):
            raise MalformedError(
                f"line {line} has more cells than the first row; "
                "with decimal commas, separate the cells by semicolons"
            )
    _check_size(len(rows) - start, len(header))
    columns, body = _without_trimmings(columns, rows[start:], header, is_headed=bool(start))
    by_column = list(zip(*(cells for _, cells in body), strict=False))
    return _CellReader(columns, by_column, [line for line, _ in body]).sets(name) if body else []


def sets_in_blocks(
    blocks: Iterator[list[list[str]]], header: list[str], columns: Columns, name: str
) -> list[LandmarkSet]:
    """As `sets_in`, for a large table's columns, a few specimens at a time.

    It raises ValueError where that could give another result, as when a specimen's rows lie apart.
    Its other errors do not know their line.
    """
    if (named_by := columns.roles.get("specimen")) is None:
        raise ValueError("No column names the specimens.")
    sets: list[LandmarkSet] = []
    held: list[list[str]] = [[] for _ in header]
    count = 0
    for block in chain(blocks, [None]):
        for column, more in zip(held, block or (), strict=False):
            column += more
        names = held[named_by]
        end = names.index(next(filter(None, reversed(names)), "")) if block else len(names)
        cells, held = [column[:end] for column in held], [column[end:] for column in held]
        _check_size(count := count + end, len(header))
        if end:
            _check_plain(cells, header, columns)
            sets += _CellReader(columns, cells, range(end)).sets(name)
    if len({each.specimen for each in sets}) < len(sets):
        raise ValueError("A specimen's rows lie apart.")
    return sets


def _check_plain(cells: list[list[str]], header: list[str], columns: Columns) -> None:
    unusual = [
        (row, [column[row] for column in cells])
        for row, cell in enumerate(cells[columns.coordinates[0]])
        if not cell[-1:].isdecimal()
    ]
    if (
        _without_trimmings(columns, unusual, header, is_headed=True)[1] != unusual
        or not all(any(row) for _, row in unusual)
        or "total" in map(str.lower, set(cells[0]))
        or any("," in "".join(cells[column]) for column in columns.coordinates)
    ):
        raise ValueError("It has rows that are not data, or commas in its numbers.")


def _check_size(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise MalformedError(TOO_MANY_CELLS)


def _without_trimmings(
    columns: Columns, body: list[Row], header: list[str], *, is_headed: bool
) -> tuple[Columns, list[Row]]:
    """The rows of data at full width, without a row of units, totals or a line of remarks."""
    data, first, width = [], columns.coordinates[0], len(header)
    named_by = columns.roles.get("specimen" if columns.is_wide else "landmark")
    for line, written in body:
        if is_headed and written == header:  # pasted tables repeat it
            continue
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


def _with_specimen_column(columns: Columns, cells: Sequence[Sequence[str]]) -> Columns:
    """Where landmarks repeat, the first column names the specimen under any heading."""
    roles = columns.roles
    if (
        "specimen" in roles
        or "landmark" not in roles
        or 0 in (*roles.values(), *columns.coordinates)
    ):
        return columns
    if all(len(set(cells[column])) < len(cells[0]) for column in (roles["landmark"], 0)):
        return replace(columns, roles=roles | {"specimen": 0})
    return columns


class _CellReader:
    """Reads a whole table's cells by their role. A specimen is a slice of its rows."""

    def __init__(
        self, columns: Columns, cells: Sequence[Sequence[str]], lines: Sequence[int]
    ) -> None:
        self.columns, self.cells, self.lines = _with_specimen_column(columns, cells), cells, lines
        self.filled = {role: at for role, at in self.columns.roles.items() if any(cells[at])}

    def sets(self, name: str) -> list[LandmarkSet]:
        if self.columns.is_wide:
            names = self.column("specimen") or [""] * len(self.lines)
            specimens = [(each or name, slice(row, row + 1)) for row, each in enumerate(names)]
        else:
            specimens = self._gathered(name)
        self.frames, self.units = self.words("frame", Frame), self.words("unit", Unit)
        points, statuses = self.points().reshape(-1, 3), np.array([Status.IMPORTED], object)
        radii, is_long = np.full(len(points), nan), not self.columns.is_wide
        if is_long and "status" in self.filled:
            meant = {cell: w or Status.IMPORTED for cell, w in self.words("status", Status).items()}
            statuses = np.fromiter(map(meant.get, self.column("status")), object)
        if is_long and "uncertainty" in self.filled:
            radii = numbers_in(self.column("uncertainty"), self.lines)
        missing = np.isnan(points[:, 0]) | (statuses == _MISSING)
        points[missing], radii[missing] = nan, nan
        words = tuple(np.where(missing, _MISSING, statuses).tolist())
        each_row, own_roles, sets = len(self.columns.triples), OWN_ROLES & self.filled.keys(), []
        for specimen, rows in specimens:
            own = slice(rows.start * each_row, rows.stop * each_row)
            codes, (frame, unit) = self._codes(specimen, rows), self.space(rows)
            cells = {role: self.column(role, rows) for role in own_roles}
            said = OwnColumns(cells, codes, self.lines[rows.start])
            more = said.size() | (said.remarks() if is_long else {})
            sets.append(
                LandmarkSet(
                    specimen, codes, points[own], words[own], radii[own], frame, unit, **more
                )
            )
        return sets

    def _gathered(self, name: str) -> list[tuple[str, slice]]:
        """Each specimen with its rows, after sorting the table if they lie apart."""
        runs: dict[str, list[range]] = {}
        start = 0
        for cell, run in groupby(self.column("specimen") or [""] * len(self.lines)):
            name = cell or name  # often typed in the first row only
            runs.setdefault(name, []).append(range(start, start := start + len(list(run))))
        ordered = [run for own in runs.values() for run in own]
        if any(first.stop != second.start for first, second in pairwise(ordered)):
            order = [row for run in ordered for row in run]
            self.cells = [[column[row] for row in order] for column in self.cells]
            self.lines = [self.lines[row] for row in order]
        ends = accumulate((sum(map(len, own)) for own in runs.values()), initial=0)
        return list(zip(runs, starmap(slice, pairwise(ends)), strict=True))

    def column(self, role: str, rows: slice = slice(None)) -> Sequence[str]:
        """Empty if the table has nothing in that role."""
        return self.cells[self.filled[role]][rows] if role in self.filled else ()

    def words(self, role: str, choices: type[Word]) -> dict[str, Word | None]:
        """What each of the column's cells means."""
        cells, members = self.column(role), choices.__members__  # named after their words
        meanings = {cell: members.get(cell.upper()) for cell in dict.fromkeys(cells)}
        for cell, meaning in meanings.items():
            if meaning is None and cell.casefold() not in BLANKS:
                raise MalformedError(
                    f"line {self.lines[cells.index(cell)]} has the {role} "
                    f"{quoted(cell.casefold())}, not one of {', '.join(choices)}"
                )
        return meanings

    def points(self) -> np.ndarray:
        """(rows, points to a row, 3)"""
        undefined = [
            row for row, cell in enumerate(self.column("defined")) if cell.lower() in ("0", "false")
        ]
        return points_in([self.cells[at] for at in self.columns.coordinates], self.lines, undefined)

    def space(self, rows: slice) -> tuple[Frame | None, Unit | None]:
        frames = {*map(self.frames.get, set(self.column("frame", rows))), self.columns.frame}
        units = {*map(self.units.get, set(self.column("unit", rows))), self.columns.unit}
        if len(frames - {None}) > 1 or len(units - {None}) > 1:
            line = self.lines[rows.start]
            raise MalformedError(f"the specimen from line {line} mixes frames or units")
        return next(filter(None, frames), None), next(filter(None, units), None)

    def _codes(self, specimen: str, rows: slice) -> tuple[str, ...]:
        if self.columns.is_wide:
            return codes_of(tuple(self.columns.triples))
        labels = tuple(self.column("landmark", rows)) or ("",) * (rows.stop - rows.start)
        if (codes := codes_of(labels)) != labels:
            seen = set()
            for line, label in zip(self.lines[rows], labels, strict=True):
                if label and label in seen:
                    raise MalformedError(f"line {line} gives {quoted(label)} of {specimen} again")
                seen.add(label)
        return codes
