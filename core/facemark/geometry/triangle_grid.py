"""A mesh's triangles sorted into cubes, so that work on a small part never passes over the rest."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.geometry.centred import CentredSurface
from facemark.geometry.sampling import area_vectors, lengths
from facemark.threads import blocks

# A run of triangles is one int64: its cube, its first row, and its length less one.
_CELLS, _ROW_BITS, _LENGTH_BITS = 2**16, 31, 16  # in a head, a cube is then 6 mm wide
_BLOCK = 2**_LENGTH_BITS
_SURVEYED = 8000  # triangles, enough to tell a mesh's winding and how fine it is

# How far (N,) points lie outside a region, or less than that, from their offsets (3, N) float32.
Region = Callable[[np.ndarray], np.ndarray]


class TriangleGrid:
    """A triangle belongs to the cube that holds its first corner.

    Each answer is in float32 offsets from a `centre` (3,) in the surface's coordinates.
    """

    def __init__(self, surface: Surface | CentredSurface) -> None:
        self._centred = CentredSurface(surface) if isinstance(surface, Surface) else surface
        self.surface, columns = self._centred.surface, self._centred.columns
        low = columns.min(1, keepdims=True)
        extents = (columns.max(1) - low[:, 0]).astype(float)
        cell = float(max(extents.max(), 1e-30) / _CELLS ** (1 / 2))
        while np.prod(shape := (extents / cell + 1.01).astype(int)) > _CELLS:
            cell *= 1.05
        cubes = np.empty(len(self.surface.vertices), np.uint16)
        for rows in blocks(len(cubes), _BLOCK):
            x, y, z = np.floor((columns[:, rows] - low) / cell)
            cubes[rows] = (x * int(shape[1]) + y) * int(shape[2]) + z

        # Triangles that follow each other mostly share a cube, so whole runs are sorted.
        runs = [np.zeros(0, np.int64)]
        for rows in blocks(len(self.surface.triangles), _BLOCK):
            owners = cubes.take(self.surface.triangles[rows, 0])
            starts = np.flatnonzero(np.append(True, owners[1:] != owners[:-1]))
            packed = owners.take(starts).astype(np.int64) << _ROW_BITS | starts + rows.start
            runs.append(packed << _LENGTH_BITS | np.diff(starts, append=len(owners)) - 1)
        self._runs = np.concatenate(runs)
        self._runs.sort()
        bounds = self._runs.searchsorted(np.arange(_CELLS) << _ROW_BITS + _LENGTH_BITS)
        counts = np.diff(bounds, append=len(self._runs))
        filled = np.flatnonzero(counts)
        self._first_runs, self._run_counts = bounds[filled], counts[filled]
        middles = low + (np.array(np.unravel_index(filled, shape)) + 0.5) * cell
        self._middles, self._radius = middles.astype(np.float32), 0.87 * cell

    @property
    def reach(self) -> float:
        """How far the largest of many random triangles reaches from its first corner."""
        return self._survey[0]

    @property
    def winding(self) -> float:
        """1 if the triangles face outward, and -1 if inward."""
        return self._survey[1]

    def starting_in(self, centre: np.ndarray, region: Region) -> tuple[np.ndarray, np.ndarray]:
        """The rows (N,) of the triangles whose first corner (3, N) lies in a region, and that."""
        near = region(self._from(centre, self._middles)) < self._radius
        runs = self._runs.take(ranges(self._first_runs[near], self._run_counts[near]))
        rows = ranges(runs >> _LENGTH_BITS & 2**_ROW_BITS - 1, (runs & _BLOCK - 1) + 1)
        firsts = self.vertices(centre, self._centred.triangles.take(3 * rows))
        inside = np.flatnonzero(region(firsts) < 0)
        return rows.take(inside), firsts.take(inside, 1)

    def vertices(self, centre: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(3, N) of the vertices with these rows (N,)."""
        return self._from(centre, self._centred.columns.take(rows, 1))

    def corners(self, centre: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(corner, axis, N) of the triangles with these rows (N,)."""
        return self._from(centre, self._centred.corners(rows))

    def _from(self, centre: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return columns - (centre - self._centred.origin).astype(np.float32)[:, None]

    @cached_property
    def _survey(self) -> tuple[float, float]:
        rows = np.random.default_rng(0).integers(len(self._centred.triangles), size=_SURVEYED)
        corners = self.corners(self._centred.origin, rows).astype(float)
        volume = np.vdot(corners[0] - corners[0].mean(1, keepdims=True), area_vectors(corners))
        return float(lengths(corners - corners[0]).max()), float(np.copysign(1, volume))


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`counts` numbers from each of `starts` on, one range after the other."""
    numbers = np.repeat(starts - counts.cumsum() + counts, counts)
    numbers += np.arange(len(numbers))
    return numbers
