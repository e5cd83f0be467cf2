"""Coordinate frames and units of length."""

from enum import StrEnum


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
