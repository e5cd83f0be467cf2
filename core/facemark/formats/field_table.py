"""A spreadsheet of what is known of each specimen, such as its sex and age."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from facemark.formats.headed_table import (
    SPECIMEN_HEADINGS,
    HeadedTable,
    HeaderTest,
    heading_key,
    parse_table,
    read_table,
)
from facemark.formats.landmarks.points import MalformedError, quoted, reading
from facemark.formats.spreadsheet import plain_text

_USUAL_FIELDS = ("sex", "age", "group", "population", "agencynumber", "notes")
_LACKING = "ID, and the names of the fields"
_MOST_FIELDS = 200


@dataclass(frozen=True)
class FieldTable:
    by_specimen: dict[str, dict[str, str]]  # under the names that were asked for; no empty values
    strangers: list[str]  # the table's other specimens


def read_fields(path: Path, specimens: Sequence[str]) -> FieldTable:
    with reading(path.name):
        return _fields(partial(read_table, path), specimens)


def parse_fields(text: str, specimens: Sequence[str]) -> FieldTable:
    """From cells that were copied in a spreadsheet, with their headings."""
    with reading("The clipboard"):
        text = plain_text(text).replace("\r\n", "\n").replace("\r", "\n")
        return _fields(partial(parse_table, text), specimens)


def _fields(read: Callable[[HeaderTest, str], HeadedTable], specimens: Sequence[str]) -> FieldTable:
    """Rows are matched by name and never by order, which a sort would silently change."""
    table = read(lambda keys: any(k in keys for k in SPECIMEN_HEADINGS + _USUAL_FIELDS), _LACKING)
    if len(table.headings) > _MOST_FIELDS:
        raise MalformedError(f"it has more than {_MOST_FIELDS} columns")
    known = {_folded(name): name for name in specimens}
    headed = table.column(*SPECIMEN_HEADINGS)
    # A column such as `age` or a row number may match numbered IDs by chance.
    candidates = [
        column
        for column, heading in enumerate(table.headings)
        if heading_key(heading) in SPECIMEN_HEADINGS or (headed is None and column == 0)
    ]
    matches = {c: sum(_folded(row[c]) in known for _, row in table.rows) for c in candidates}
    if not matches[named := max(matches, key=matches.__getitem__)]:
        example = f", such as {specimens[0]}" if specimens else ""
        raise MalformedError(f"none of its rows has the ID of a case{example}")
    columns = {c: heading for c, heading in enumerate(table.headings) if heading and c != named}
    names = [heading.casefold() for heading in columns.values()]
    if twice := [name for name in names if names.count(name) > 1]:
        raise MalformedError(f"it has more than one column headed {quoted(twice[0])}")

    found: dict[str, dict[str, str]] = {}
    strangers = []
    for line, row in table.rows:
        values = {heading: row[column] for column, heading in columns.items() if row[column]}
        if (name := known.get(_folded(row[named]))) is None:
            strangers += [row[named]] if row[named] and values else []
        elif found.setdefault(name, values) != values:
            raise MalformedError(f"line {line} gives {name} again, with other values")
    return FieldTable(found, strangers)


def _folded(name: str) -> str:
    return " ".join(plain_text(name).casefold().split())
