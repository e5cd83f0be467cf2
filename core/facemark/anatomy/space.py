"""Coordinate frames and units of length."""

import re
from enum import StrEnum
from math import isclose

Position = tuple[float, float, float]
Direction = tuple[float, float, float]  # in a protocol's frame: +x left, +y back, +z up

_MILLIMETRES = {
    r"nm|nanomet(er|re)s?": 1e-6,
    r"([uµμ]|\\u00b5)m|microns?|micromet(er|re)s?": 1e-3,
    r"mm|millimet(er|re)s?": 1.0,
    r"cm|centimet(er|re)s?": 10.0,
    r"in|inch(es)?": 25.4,
    r"m|met(er|re)s?": 1000.0,
}


class Frame(StrEnum):
    LPS = "LPS"
    RAS = "RAS"


class Unit(StrEnum):
    MM = "mm"
    CM = "cm"
    M = "m"

    @property
    def millimetres(self) -> float:
        return {Unit.MM: 1.0, Unit.CM: 10.0, Unit.M: 1000.0}[self]


def unit_of(millimetres: float | None) -> Unit | None:
    """The one of that length, if there is one."""
    return next((unit for unit in Unit if isclose(unit.millimetres, millimetres or 0)), None)


def millimetres_in(unit: str) -> float | None:
    """The length of a unit as files spell it; None for "pixel" and the like."""
    name = unit.strip().lower()
    return next((size for names, size in _MILLIMETRES.items() if re.fullmatch(names, name)), None)
