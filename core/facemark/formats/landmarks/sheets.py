"""Landmark tables in CSV and XLSX: long (a row a landmark) and wide (a row a specimen)."""

import csv
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice

from facemark.anatomy.landmarks import LandmarkSet
from facemark.formats.landmarks.cells import NOTE_SEPARATOR, TOO_MANY_CELLS, sets_in
from facemark.formats.landmarks.columns import Columns, find_columns
from facemark.formats.landmarks.points import (
    BLANKS,
    MAX_BYTES,
    NUMBER,
    MalformedError,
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
                    return sets_in(rows, *found, name)
    except csv.Error as error:
        raise MalformedError("it is not a table, or a quotation mark is left open") from error
    raise MalformedError(NO_HEADER)


def read_xlsx(data: bytes, name: str) -> list[LandmarkSet]:
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            too_large = sum(member.file_size for member in archive.infolist()) > MAX_BYTES
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            sheets = [] if too_large else list(xlsx_sheets(data))
    except OverflowError as error:
        raise MalformedError(TOO_MANY_CELLS) from error
    except Exception as error:  # openpyxl has no error type of its own for damage
        raise MalformedError("it is not an Excel workbook, or is damaged") from error
    if too_large:
        raise MalformedError(f"it unpacks to more than the limit of {MAX_BYTES // 2**20} MB")
    tables = [(rows, found) for rows in sheets if (found := _headed(rows[:TITLE_ROWS]))]
    if not tables:
        raise MalformedError(NO_HEADER)
    return [each for rows, found in tables for each in sets_in(rows, *found, name)]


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
    if labelled and "." in cells[0] and NUMBER.fullmatch(cells[0][:64]):
        return None  # a fourth number, with no telling which three are coordinates
    triples = [[first, first + 1, first + 2] for first in range(labelled, len(cells), 3)]
    if len(triples) == 1:
        return Columns({"": triples[0]}, {"landmark": 0} if labelled else {}), 0
    if not labelled:  # x,y,z with decimal commas would look the same
        return None
    return Columns({str(n): each for n, each in enumerate(triples, start=1)}, {"specimen": 0}), 0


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
