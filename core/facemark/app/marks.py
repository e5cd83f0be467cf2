"""Free marks: a ruler, an angle, an outline or a note, which belong to one case alone."""

import math
from collections.abc import Collection
from itertools import count

import numpy as np

from facemark.anatomy.parts import PartStatus, span_of
from facemark.anatomy.protocol import Kind
from facemark.errors import FacemarkError
from facemark.geometry.craniometry import construct
from facemark.geometry.outlines import outline_size
from facemark.study.annotations import MarkKind, parts_of
from facemark.study.case import Case
from facemark.study.edits import Edit
from facemark.study.log import MAIN

MOST_POINTS = 500  # of an outline
POINT_COUNTS = {
    MarkKind.RULER: (2, 2),
    MarkKind.ANGLE: (3, 3),
    MarkKind.OUTLINE: (3, MOST_POINTS),
    MarkKind.NOTE: (1, 1),
}


def add_mark(
    case: Case, kind: MarkKind, positions: np.ndarray, text: str = "", observer: str = MAIN
) -> Edit | None:
    """Under the next free title, such as "Ruler 2". Positions (N, 3) are the case's."""
    fewest, most = POINT_COUNTS[kind]
    if not fewest <= len(positions) <= most:
        wanted = f"from {fewest} to {most}" if most > fewest else most
        raise FacemarkError(f"That mark takes {wanted} points, not {len(positions)}.")
    sheet = case.sheet(observer)
    titles = (f"{kind.capitalize()} {number}" for number in count(1))
    return sheet.draw_mark(next(t for t in titles if t not in sheet.marks), kind, positions, text)


def mark_value(case: Case, kind: MarkKind, positions: np.ndarray, parts: Collection[int]) -> str:
    """Such as "51.2 mm". Empty for a note, and while there are too few points."""
    if kind is MarkKind.NOTE or len(positions) < POINT_COUNTS[kind][0]:
        return ""
    if len(set(parts)) < 2:
        return _size(case, kind, positions)
    span = span_of(set(parts), case.fits)
    if span.status is PartStatus.LOOSE:
        return span.reason
    joins = span.reason or f"the joins are good to {span.uncertainty_mm:.1f} mm"
    return f"{_size(case, kind, positions)}, reconstructed ({joins})"


def _size(case: Case, kind: MarkKind, positions: np.ndarray) -> str:
    if kind is MarkKind.ANGLE:
        (angle,), _ = construct(Kind.ANGLE, positions[None])
        return "no angle" if math.isnan(angle) else f"{angle:.1f}°"
    if not (scale := case.mm_per_unit):
        return "no unit yet"
    doubt = ", if the guessed unit is right" * any(each.unit_guessed for each in case.parts)
    if kind is MarkKind.RULER:
        return f"{scale * np.linalg.norm(positions[1] - positions[0]):.1f} mm{doubt}"
    size = outline_size(scale * positions)
    area = "crosses itself" if math.isnan(size.area) else f"{size.area:.0f} mm²"
    return f"{size.length:.1f} x {size.width:.1f} mm, {area}, {size.perimeter:.1f} mm around{doubt}"


def described_marks(case: Case, observer: str = MAIN) -> list[tuple[str, str, str]]:
    """The title, the value and the user's words of each."""
    sheet = case.sheet(observer)
    return [
        (title, mark_value(case, mark.kind, sheet.positions_of(mark), parts_of(mark)), mark.text)
        for title, mark in sheet.marks.items()
    ]
