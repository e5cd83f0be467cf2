"""Reading measurements: the long or the wide table that Facemark writes, or a person's own."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import zip_longest
from math import isnan, nan
from pathlib import Path

from facemark.anatomy.landmarks import Status
from facemark.anatomy.measured import Measured, MeasurementSet
from facemark.anatomy.space import Unit
from facemark.formats.headed_table import (
    SPECIMEN_HEADINGS,
    HeadedTable,
    heading_key,
    read_table,
)
from facemark.formats.landmarks.points import (
    BLANKS,
    MISSING_CODES,
    MalformedError,
    number,
    quoted,
    reading,
)
from facemark.formats.measurement_table import HEADER, RECONSTRUCTED, WIDE_REMARKS

_CODE_HEADINGS = ("measurement", "code", "variable")
_VALUE_HEADINGS = {"valuemm": 1.0, "value": 1.0, "mm": 1.0, "valuecm": 10.0}
_UNIT_SUFFIX = re.compile(r"[ _]+[(\[]?(mm|cm)[)\]]?$|[(\[](mm|cm)[)\]]$", re.IGNORECASE)
_LACKING = "specimen, measurement and value_mm, or with codes such as GOL"
_NO_SPECIMENS = {"total", "sum", "mean", "average", "sd"}  # what people put under a table
_HOWELLS_OWN = {"NPH": "UFHT", "MDH": "MDH_drop"}


def read_measurement_sets(path: Path, codes: Collection[str]) -> list[MeasurementSet]:
    """`codes` tell a wide table's measurements from its fields, and set their letter case.

    A value of 0 is missing, as in Howells' files. A table with his code NPH is taken to be his
    throughout, so that its MDH is his vertical drop and not FORDISC's chord.
    """
    code_of = {heading_key(code): code for code in (*codes, *_HOWELLS_OWN)}

    def is_header(keys: list[str]) -> bool:
        bare = (key.removesuffix("mm").removesuffix("cm") for key in keys)
        return _is_long(keys) or any(key in code_of for key in (*keys, *bare))

    with reading(path.name):
        table = _with_units_in_headings(read_table(path, is_header, _LACKING))
        is_long = _is_long(list(map(heading_key, table.headings)))
        if not (sets := (_long if is_long else _wide)(table, code_of, path.stem)):
            raise MalformedError("it holds no measurements")
    if any("NPH" in each.values for each in sets):
        return [replace(each, values=_from_howells(each.values)) for each in sets]
    return sets


def _with_units_in_headings(table: HeadedTable) -> HeadedTable:
    """People also put the units in a row of their own, under the headings."""
    units = [heading_key(cell) for cell in table.rows[0][1]] if table.rows else []
    if not set(units) <= {"", "mm", "cm", "deg", "degrees", "years"}:
        return table
    headings = [
        f"{heading} (cm)" if unit == "cm" and not _UNIT_SUFFIX.search(heading) else heading
        for heading, unit in zip_longest(table.headings, units)
    ]
    return HeadedTable(headings, table.rows[1:])


def _is_long(keys: list[str]) -> bool:
    return any(key in keys for key in _CODE_HEADINGS) and any(k in keys for k in _VALUE_HEADINGS)


def _from_howells(values: dict[str, Measured]) -> dict[str, Measured]:
    return {
        code if _HOWELLS_OWN.get(code) in values else _HOWELLS_OWN.get(code, code): each
        for code, each in values.items()
    }


def _long(table: HeadedTable, code_of: dict[str, str], name: str) -> list[MeasurementSet]:
    at = {key: table.column(heading_key(key)) for key in HEADER}
    at["specimen"] = table.column(*SPECIMEN_HEADINGS)
    at["measurement"] = table.column(*_CODE_HEADINGS)
    at["value_mm"] = value_column = table.column(*_VALUE_HEADINGS)
    at["unit"] = table.column("unit", "units")
    factor = _VALUE_HEADINGS[heading_key(table.headings[value_column or 0])]
    if at["specimen"] is None and 0 not in at.values():
        at["specimen"] = 0
    others = [column for column, each in enumerate(table.headings) if column not in at.values()]
    sets: dict[str, MeasurementSet] = {}
    specimen = name
    for line, row in table.rows:
        cells = {key: "" if column is None else row[column] for key, column in at.items()}
        if not cells["measurement"]:
            if cells["value_mm"] and heading_key(cells["specimen"]) not in _NO_SPECIMENS:
                raise MalformedError(f"line {line} has a value, but no measurement")
            continue
        specimen = cells["specimen"] or specimen  # people write a name only once
        code = code_of.get(heading_key(cells["measurement"]), cells["measurement"])
        own = sets.setdefault(specimen, MeasurementSet(specimen, {}))
        if code in own.values:
            raise MalformedError(f"line {line} gives {quoted(code)} of {specimen} again")
        own.fields.update({table.headings[column]: row[column] for column in others if row[column]})
        own.values[code] = _measured(cells, factor, line)
    return list(sets.values())


def _measured(cells: dict[str, str], factor: float, line: int) -> Measured:
    said = {
        key: "" if text.lower() in BLANKS - {"missing"} else text for key, text in cells.items()
    }
    status, unit = said["status"].lower(), said["unit"].lower()
    is_reconstructed = RECONSTRUCTED in f"{status} {said['flag']} {said['reason']}".lower()
    if status not in ("", RECONSTRUCTED, *Status):
        raise MalformedError(f"line {line} has the unknown status {quoted(cells['status'])}")
    if unit in list(Unit) and factor == 1:
        factor = Unit(unit).millimetres
    value = _value(cells["value_mm"], line, factor)
    return Measured(
        _value(cells["value_degrees"], line) if isnan(value) else value,
        Status(status) if status in list(Status) else Status.IMPORTED,
        number(cells["uncertainty_mm"], f"line {line}"),
        tuple(said["landmarks"].split()),
        said["definition"],
        is_reconstructed,
    )


def _wide(table: HeadedTable, code_of: dict[str, str], name: str) -> list[MeasurementSet]:
    measured: dict[str, tuple[int, float]] = {}
    for column, heading in enumerate(table.headings):
        if code := code_of.get(heading_key(_UNIT_SUFFIX.sub("", heading))):
            if code in measured:
                raise MalformedError(f"it has more than one column headed {quoted(code)}")
            measured[code] = column, 10.0 if "cm" in heading.lower()[len(code) :] else 1.0
    remarks = {key: table.column(heading_key(key)) for key in WIDE_REMARKS}
    taken = {column for column, _ in measured.values()} | set(remarks.values())
    named = table.column(*SPECIMEN_HEADINGS)
    if named is None and 0 not in taken and table.column("sex", "group", "population") != 0:
        named = 0
    sets = []
    for line, row in table.rows:
        specimen = row[named] if named is not None else ""
        is_remark = not any(row[1:]) and " " in row[0]
        if is_remark or heading_key(specimen) in _NO_SPECIMENS:
            continue
        lists = {key: "" if at is None else row[at] for key, at in remarks.items()}
        values = {
            code: _remarked(code, _value(row[column], line, factor), lists)
            for code, (column, factor) in measured.items()
        }
        fields = {
            heading: cell
            for column, (heading, cell) in enumerate(zip(table.headings, row, strict=True))
            if cell and column not in taken and column != named
        }
        sets.append(MeasurementSet(specimen or f"{name} line {line}", values, fields))
    return sets


def _remarked(code: str, value: float, lists: dict[str, str]) -> Measured:
    """Each of the `lists` holds codes, or entries such as `GOL=1.5`."""
    entries = {
        key: dict(word.partition("=")[::2] for word in text.split()) for key, text in lists.items()
    }
    status = Status.PREDICTED if code in entries["unreviewed"] else Status.IMPORTED
    points = entries["landmarks"].get(code, "")
    return Measured(
        value,
        Status.DOUBTFUL if code in entries["doubtful"] else status,
        number(entries["uncertainties"].get(code, ""), f"the uncertainty of {code}"),
        tuple(points.split("+")) if points else (),
        reconstructed=code in entries[RECONSTRUCTED],
    )


def _value(cell: str, line: int, factor: float = 1.0) -> float:
    value = number(cell.removesuffix("mm") if factor == 1 else cell, f"line {line}")
    if value < 0 and value not in (-1, -9, -99, *MISSING_CODES):
        raise MalformedError(f"line {line} has {quoted(cell)}, but a length is never below zero")
    return factor * value if value > 0 and value not in (999, *MISSING_CODES) else nan
