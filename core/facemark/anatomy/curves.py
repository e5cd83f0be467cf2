"""Curves and patches, which are measured by semilandmarks: points that may slide along them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

MOST_SEMILANDMARKS = 5000  # in one protocol


class Form(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    PATCH = "patch"  # a region within a closed outline


class Guide(StrEnum):
    """What a curve follows from one click to the next."""

    SURFACE = "surface"  # the shortest way over it
    RIDGE = "ridge"
    SUTURE = "suture"  # a groove, or in a CT a line of low density


@dataclass(frozen=True)
class CurvePoints:
    """The semilandmarks of one curve or patch, in order."""

    codes: tuple[str, ...]
    form: Form = Form.OPEN
    start: str = ""  # the landmark that it begins at, if any, which is no semilandmark
    end: str = ""

    def chain(self, known: Sequence[str]) -> list[str]:
        """The codes along it, with those of its two anchors that are `known`."""
        start, end = ([code] if code in known else [] for code in (self.start, self.end))
        return [*start, *self.codes, *end]


@dataclass(frozen=True)
class CurveDefinition:
    """A curve or a patch of a protocol."""

    code: str  # the subject's left and right end in _L and _R
    count: int  # of semilandmarks
    form: Form = Form.OPEN
    start: str = ""  # a landmark that it is anchored to
    end: str = ""  # only an open curve has one
    name: str = ""
    definition: str = ""
    guide: Guide = Guide.SURFACE

    @cached_property
    def points(self) -> CurvePoints:
        """Such as `profile.3`. The side stays last, as in `orbit.3_L`, so that each has a pair."""
        side = self.code[-2:] if self.code.endswith(("_L", "_R")) else ""
        stem = self.code.removesuffix(side)
        codes = tuple(f"{stem}.{number}{side}" for number in range(1, self.count + 1))
        return CurvePoints(codes, self.form, self.start, self.end)

    @property
    def anchors(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.start, self.end)))


def sliders(codes: Sequence[str], curves: Mapping[str, CurvePoints]) -> np.ndarray:
    """Rows (S, 3) of `codes`: each point that slides along a curve, between its two neighbours.

    An open curve's first and last points stay where they are, as an anchor does.
    """
    row_of, table = {code: row for row, code in enumerate(codes)}, []
    for curve in curves.values():
        chain = curve.chain(codes) if curve.form is not Form.PATCH else []
        if curve.form is Form.CLOSED and len(chain) > 2:
            chain = [chain[-1], *chain, chain[0]]
        triples = zip(chain, chain[1:], chain[2:], strict=False)
        table += [[row_of[code] for code in each] for each in triples if each[1] != curve.start]
    return np.array(table, int).reshape(-1, 3)


def surface_sliders(codes: Sequence[str], curves: Mapping[str, CurvePoints]) -> np.ndarray:
    """Rows (P,) of `codes` that slide in any direction over the surface."""
    spread = {code for each in curves.values() if each.form is Form.PATCH for code in each.codes}
    return np.flatnonzero([code in spread for code in codes])
