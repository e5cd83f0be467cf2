"""A study's cases as the rows of one table: listing, filtering, sorting and filling it in."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan, nan

from facemark.anatomy.landmarks import LandmarkSet
from facemark.app import exports
from facemark.app.review import attention
from facemark.geometry.measurements import Reading
from facemark.study.case import Case
from facemark.study.study import Study

ID, TO_REVIEW = "ID", "To review"
_TERM = re.compile(r'(?:("[^"]+"|[^\s<>=!"]+)\s*(<=|>=|!=|<|>|=)\s*)?("[^"]*"|[^\s<>=!"]+|$)')
_BATCH_CASES = 25  # about a screenful
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

Fields = Mapping[str, Mapping[str, str]]  # by the case's ID, and then by the field's name


@dataclass(eq=False)
class _Batch:
    """Cases that are measured together, as soon as one of them is asked for."""

    cases: list[Case]

    @cached_property
    def readings(self) -> dict[Case, dict[str, Reading]]:
        marked = [(case, case.with_semilandmarks()) for case in self.cases if case.points()]
        return {
            case: {each.measurement.code: each for each in found if not isnan(each.value)}
            for (case, _), found in zip(marked, exports.all_live_readings(marked), strict=True)
        }


class CaseRow:
    """A case as it was at one `revision`. What is slow is worked out when it is first asked for."""

    def __init__(self, case: Case, revision: object, batch: _Batch) -> None:
        self.case, self.revision, self._batch = case, revision, batch

    @property
    def readings(self) -> dict[str, Reading]:
        """Those that have a value, by code."""
        return self._batch.readings.get(self.case, {})

    @cached_property
    def shape(self) -> LandmarkSet:
        return shape_of(self.case)

    @cached_property
    def to_review(self) -> int:
        return attention(self.case).left

    def value(self, column: str) -> str | float:
        """Of a column, whatever its letter case. Empty if it has none."""
        key = column.casefold()
        if key in (ID.casefold(), TO_REVIEW.casefold()):
            return self.case.name if key == ID.casefold() else self.to_review
        for name, text in self.case.fields.items():
            if name.casefold() == key:
                return text
        codes = (each.code for each in self.case.measurements if each.code.casefold() == key)
        code = next(codes, None)
        return self.readings[code].value if code and code in self.readings else ""


def current_rows(study: Study, known: Sequence[CaseRow] = ()) -> list[CaseRow]:
    """One for each case. Those of the `known` rows that still hold are used again."""
    old, rows = {row.case: row for row in known}, []
    batch = _Batch([])
    for case in study.cases:
        revision = len(case.log.edits), len(study.log.edits), case.mm_per_unit
        if not (row := old.get(case)) or row.revision != revision:
            batch = batch if len(batch.cases) < _BATCH_CASES else _Batch([])
            batch.cases.append(case)
            row = CaseRow(case, revision, batch)
        rows.append(row)
    return rows


def measurement_codes(rows: Sequence[CaseRow]) -> list[str]:
    one_of_each = {id(row.case.protocol): row.case for row in rows}.values()
    return list(dict.fromkeys(each.code for case in one_of_each for each in case.measurements))


def filtered(rows: Sequence[CaseRow], query: str) -> list[CaseRow]:
    """Those that meet every term, such as `north`, `sex=F`, `GOL>180` or `"agency number"=`."""
    terms = [[part.strip('"') for part in found] for found in _TERM.findall(query) if any(found)]
    tests = [_test(*term) for term in terms]
    return [row for row in rows if all(test(row) for test in tests)]


def ordered(rows: Sequence[CaseRow], column: str, *, descending: bool) -> list[CaseRow]:
    """Numbers go by their size, also within names. Empty cells come last either way."""
    values = {row: row.value(column) for row in rows}
    filled = [row for row in rows if values[row] != ""]
    filled.sort(key=lambda row: _sort_key(values[row]), reverse=descending)
    return filled + [row for row in rows if values[row] == ""]


def shape_of(case: Case) -> LandmarkSet:
    """Its default export, but with a mirrored scan put right."""
    landmarks = exports.exported(case)
    return replace(landmarks, positions=landmarks.positions * case.first_part.handedness)


def replaced_count(study: Study, fields: Fields) -> int:
    """How many values that the cases have would give way to others."""
    cases, count = {case.name: case for case in study.cases}, 0
    for name, values in fields.items():
        old = {field.casefold(): text for field, text in cases[name].fields.items()}
        count += sum(old.get(field.casefold(), text) != text for field, text in values.items())
    return count


def take_fields(study: Study, fields: Fields) -> None:
    """Each case logs its own change. A heading takes the spelling that the study already has."""
    cases = {case.name: case for case in study.cases}
    known = {name.casefold(): name for name in study.field_names}
    with study.announcing_once():
        for name, values in fields.items():
            cases[name].set_fields({known.get(k.casefold(), k): v for k, v in values.items()})


def _test(column: str, sign: str, wanted: str) -> Callable[[CaseRow], bool]:
    wanted = wanted.casefold()

    def contains(row: CaseRow) -> bool:
        return any(wanted in text.casefold() for text in (row.case.name, *row.case.fields.values()))

    def compares(row: CaseRow) -> bool:
        value = row.value(column)
        if sign in _COMPARISONS:
            return _COMPARISONS[sign](_number(value), _number(wanted))
        is_same = str(value).casefold() == wanted or round(_number(value), 1) == _number(wanted)
        return is_same == (sign == "=")

    return compares if sign else contains


def _number(value: str | float) -> float:
    try:
        return float(value.replace(",", ".") if isinstance(value, str) else value)
    except ValueError:
        return nan


def _sort_key(value: str | float) -> tuple[int, object]:
    if not isnan(number := _number(value)):
        return 0, number
    return 1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(value).casefold())
