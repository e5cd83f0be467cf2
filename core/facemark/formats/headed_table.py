"""A table of one row of headings over rows of text, from a file or from the clipboard."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from facemark.formats.landmarks.points import MalformedError, quoted
from facemark.formats.landmarks.sheets import workbook_rows
from facemark.formats.spreadsheet import SEPARATORS, Row, csv_rows, decoded

TABLE_ENDINGS = (".csv", ".xlsx", ".tsv", ".txt")
SPECIMEN_HEADINGS = ("specimen", "specimenid", "case", "caseid", "id", "individual", "skull")
_MOST_BYTES = 200_000_000
_TITLE_ROWS = 50  # how far down the headings may stand

HeaderTest = Callable[[list[str]], bool]  # is given the `heading_key` of each cell


@dataclass(frozen=True)
class HeadedTable:
    headings: list[str]
    rows: list[Row]  # each as long as the headings

    def column(self, *keys: str) -> int | None:
        """Of the first of these `heading_key`s that it has."""
        own = list(map(heading_key, self.headings))
        found = next((key for key in keys if key in own), None)
        if found and own.count(found) > 1:
            raise MalformedError(f"it has more than one column headed {quoted(found)}")
        return None if found is None else own.index(found)


def heading_key(heading: str) -> str:
    """What `Case ID`, `case_id` and `# CaseID` have in common."""
    return re.sub(r"[\W_]+", "", heading[:200].casefold())


def read_table(path: Path, is_header: HeaderTest, lacking: str) -> HeadedTable:
    """Call it within `reading`. `lacking` says what the headings must hold."""
    if path.stat().st_size > _MOST_BYTES:
        raise MalformedError(f"it is larger than the limit of {_MOST_BYTES // 10**6} MB")
    if path.suffix.lower() != ".xlsx":
        return parse_table(decoded(path.read_bytes()), is_header, lacking)
    for rows in workbook_rows(path.read_bytes()):
        if (start := _header_row(rows, is_header)) is not None:
            return _table(rows[start:])
    raise MalformedError(f"it has no row of headings with {lacking}")


def parse_table(text: str, is_header: HeaderTest, lacking: str) -> HeadedTable:
    if "\0" in text:
        raise MalformedError("it is not a text file")
    try:
        for separator in SEPARATORS:
            start = _header_row(list(islice(csv_rows(text, separator), _TITLE_ROWS)), is_header)
            if start is not None:
                return _table(list(csv_rows(text, separator))[start:])
    except csv.Error as error:
        raise MalformedError("it is not a table, or a quotation mark is left open") from error
    raise MalformedError(f"it has no row of headings with {lacking}")


def _header_row(rows: list[Row], is_header: HeaderTest) -> int | None:
    for row, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        if sum(map(bool, cells)) > 1 and is_header(list(map(heading_key, cells))):
            return row
    return None


def _table(rows: list[Row]) -> HeadedTable:
    """Without comments, and without the headings again where tables were joined."""
    headings, body = rows[0][1], []
    for line, cells in rows[1:]:
        if any(cells[len(headings) :]) and not cells[0].startswith("# "):
            raise MalformedError(f"line {line} has more cells than there are headings")
        if cells != headings and not cells[0].startswith("# "):
            body.append((line, (cells + [""] * len(headings))[: len(headings)]))
    return HeadedTable([" ".join(each.split()) for each in headings], body)
