"""Between a case's coordinates and those of its parts' files, in which annotations are stored."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from facemark.anatomy.motions import moved
from facemark.anatomy.space import Position
from facemark.errors import FacemarkError
from facemark.study.annotations import Annotation, Line, Point, on_parts, parts_of

Locator = Callable[[np.ndarray], np.ndarray]  # the part (N,) that each position (N, 3) lies on
Before = Sequence[Annotation | None]  # what a new annotation takes the place of


class PartFrames:
    """`into_case` gives a part's (4, 4) matrix, from its file to the case's coordinates."""

    def __init__(self, into_case: Callable[[int], np.ndarray]) -> None:
        self._into_case = into_case
        self.locator: Locator | None = None  # while the scans are at hand

    def in_case(self, stored: np.ndarray, parts: Sequence[int]) -> np.ndarray:
        """Positions (N, 3), each from the file of its part."""
        return _each_moved(stored, parts, self._into_case)

    def positions_of(self, annotation: Annotation) -> np.ndarray:
        """(N, 3) in the case's coordinates."""
        stored = [annotation.position] if isinstance(annotation, Point) else annotation.positions
        return self.in_case(np.array(stored, float), parts_of(annotation))

    def placed(
        self, like: Point, positions: Sequence | np.ndarray, before: Before, part: int | None = None
    ) -> list[Point]:
        """A point at each of the case's positions (N, 3)."""
        pairs = zip(*self._stored(positions, before, part), strict=True)
        return [replace(like, position=position, part=on) for position, on in pairs]

    def drawn(
        self, line: Line, positions: np.ndarray, before: Before, part: int | None = None
    ) -> Line:
        """The line through the case's positions (N, 3)."""
        stored, parts = self._stored(positions, before, part)
        return on_parts(replace(line, positions=stored), parts)

    def _stored(
        self, positions: Sequence | np.ndarray, before: Before, part: int | None
    ) -> tuple[tuple[Position, ...], list[int]]:
        """Each position in the coordinates of its part, and that part.

        Where the scans are not at hand, it is the part of the nearest position that was `before`.
        """
        given = np.asarray(positions, float)
        if given.shape[1:] != (3,) or not np.isfinite(given).all():
            raise FacemarkError("A position is three finite numbers.")
        old = [each for each in before if each and (not isinstance(each, Point) or each.position)]
        known = [on for each in old for on in parts_of(each)]
        if part is None and self.locator:
            parts = self.locator(given).tolist()
        elif part is None and len(set(known)) > 1:
            places = np.vstack(list(map(self.positions_of, old)))
            gaps = (places**2).sum(axis=1) - 2 * given @ places.T
            parts = np.take(known, gaps.argmin(axis=1)).tolist()
        else:
            parts = [next(iter(known), 0) if part is None else part] * len(given)
        stored = _each_moved(given, parts, lambda on: np.linalg.inv(self._into_case(on)))
        return tuple(map(tuple, stored.tolist())), parts


def _each_moved(
    points: np.ndarray, parts: Sequence[int], matrix_of: Callable[[int], np.ndarray]
) -> np.ndarray:
    """Points (N, 3), each by the matrix of its part."""
    result, on = np.empty_like(points), np.array(parts)
    for part in set(parts):
        result[on == part] = moved(points[on == part], matrix_of(part))
    return result
