"""Rows of cells to and from CSV and XLSX, with users' text kept as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from math import isnan
from pathlib import Path
from unicodedata import normalize

from facemark.errors import FacemarkError
from facemark.files import atomic_write

Cell = str | float  # NaN is an empty cell
Row = tuple[int, list[str]]  # number, counted from 1, and cells

ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # for text without a byte-order mark
MAX_CELLS = 50_000_000
MAX_XLSX_ROWS = 2**20  # Excel's own limit
NOTE_SEPARATOR = " | "  # between the sentences in one cell
SEPARATORS = ("\t", ";", ",", "|", " ")
FORMULA = re.compile(r"'*\s*[=+\-@]")


def check_table_ending(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise FacemarkError(f"{path.name} must end in .csv or .xlsx.")


def write_table(rows: Iterable[Sequence[Cell]], path: Path, title: str) -> None:
    """As CSV, or as an Excel sheet of that title."""
    check_table_ending(path)
    is_csv = path.suffix.lower() == ".csv"
    data = csv_text(rows).encode(errors="replace") if is_csv else xlsx_bytes(rows, title)
    with atomic_write(path) as draft:
        draft.write_bytes(data)


def plain_text(text: str) -> str:
    """So that names that look the same are the same, whichever system typed them."""
    return normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def decoded(data: bytes) -> str:
    """A file's `plain_text`, whose lines end in line feeds."""
    from bs4 import UnicodeDammit  # slow to import, and writing does without

    text = plain_text(UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or "")
    # Beside line feeds a carriage return ends no line: real fcsv files have them mid-row.
    return text.replace("\r", "" if "\n" in text else "\n")


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text and FORMULA.match(text) else text


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def digits(value: float, blank: str = "") -> str:
    """Ten significant digits: finer than any scan, in any unit."""
    return blank if isnan(value) else f"{value + 0.0:.10g}"  # adding zero turns -0 into 0


def csv_text(rows: Iterable[Sequence[Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [as_text(cell) if isinstance(cell, str) else digits(cell) for cell in row] for row in rows
    )
    return text.getvalue()


def csv_rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold something, their cells stripped. Raises csv.Error."""
    lines = map(str.rstrip, _lines(text)) if separator == " " else _lines(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    has_apostrophes = "'" in text
    for cells in reader:
        if any(stripped := list(map(str.strip, cells))):
            yield reader.line_num, list(map(from_text, stripped)) if has_apostrophes else stripped


def _lines(text: str) -> Iterator[str]:
    """One by one, so that a look at a large table's first rows copies none of the rest."""
    return (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))


def xlsx_bytes(rows: Iterable[Sequence[Cell]], title: str) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    rows = list(rows)
    if len(rows) > MAX_XLSX_ROWS:
        raise FacemarkError(f"An Excel sheet cannot hold {len(rows):,} rows; write .csv instead.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"

    def typed(value: Cell) -> object:
        if not isinstance(value, str):
            return None if isnan(value) else value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type, cell.number_format = "s", "@"  # or a leading = would make it a formula
        return cell if value else None

    for row in rows:
        sheet.append([typed(value) for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def xlsx_sheets(data: bytes) -> Iterator[list[Row]]:
    """The rows that hold something, for each sheet. Raises OverflowError past MAX_CELLS."""
    from python_calamine import CalamineError, CalamineWorkbook  # twenty times as fast as openpyxl

    book, spanned = CalamineWorkbook.from_filelike(io.BytesIO(data)), 0
    for name in book.sheet_names:
        try:
            sheet = book.get_sheet_by_name(name)
        except CalamineError as error:
            raise OverflowError if "limit" in str(error) else error from None
        last_row, last_column = sheet.end or (-1, -1)
        if (spanned := spanned + (last_row + 1) * (last_column + 1)) > MAX_CELLS:
            raise OverflowError  # a few bytes can put a cell in the far corner
        rows = (list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False))
        yield [(number, cells) for number, cells in enumerate(rows, start=1) if any(cells)]


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")  # a workbook has no whole numbers of its own
    return plain_text(str(value)).strip() if value != "" else ""
