"""The way over a surface from one click to the next. It never passes through a wall."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from facemark.anatomy.curves import Guide
from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.errors import FacemarkError
from facemark.geometry.curves.polyline import at_fractions, spline_through
from facemark.geometry.curves.region import Region
from facemark.geometry.projection import project_onto_cloud
from facemark.geometry.sampling import Cloud

PIECES = 24  # between two clicks
_SPLINE_STEPS = 4
_SAMPLES_ACROSS = 45  # from one click to the next, so closer clicks follow finer features
_REACHES = (0.75, 1.6)  # how far from their middle the way may lead, in distances between them
_ATTRACTION = 2.0  # a step along a plain feature costs e to this power less than one beside it
_SUTURE_DEPTHS_MM = (0.9, 1.5, 2.1)  # within the outer table


@dataclass(frozen=True, eq=False)
class Line:
    points: np.ndarray  # (N, 3)
    clicks: tuple[int, ...]  # the rows that a person may drag, with the first and the last

    @classmethod
    def through(cls, points: np.ndarray) -> "Line":
        """A smooth line that has each of points (K, 3) as a click."""
        line = spline_through(points, _SPLINE_STEPS)
        return cls(line, tuple(range(0, len(line), _SPLINE_STEPS)))

    @property
    def clicked(self) -> np.ndarray:
        return self.points[list(self.clicks)]


class Tracer:
    """It remembers each stretch, so that one more click traces only one more."""

    def __init__(self, surface: Surface, volume: Volume | None = None) -> None:
        self.surface, self._volume = surface, volume
        self._stretches: dict[tuple[bytes, Guide], np.ndarray] = {}

    def trace(
        self, clicks: np.ndarray, guide: Guide = Guide.SURFACE, keeping: Line | None = None
    ) -> Line:
        """Through clicks (K, 3). A stretch that `keeping` has too stays as it is."""
        pairs, line = pairwise(keeping.clicks if keeping else ()), [clicks[:1]]
        parts = [keeping.points[first : last + 1] for first, last in pairs if keeping]
        kept = {part[[0, -1]].tobytes(): part for part in parts}
        for ends in map(np.array, pairwise(clicks)):
            key = ends.tobytes(), guide
            if key[0] not in kept and key not in self._stretches:
                self._stretches[key] = self._stretch(ends, guide)
            line.append((kept[key[0]] if key[0] in kept else self._stretches[key])[1:])
        return Line(np.vstack(line), tuple(row - 1 for row in accumulate(map(len, line))))

    def onto_surface(self, points: np.ndarray) -> np.ndarray:
        """Of points (N, 3) that lie almost on it."""
        centre = points.mean(0)
        radius = 1.2 * np.linalg.norm(points - centre, axis=1).max()
        region = Region(self.surface, centre, radius, radius / _SAMPLES_ACROSS)
        normals = region.cloud.normals[region.under(points - centre)]
        return region.projected(Cloud(points - centre, normals)) + centre

    def _stretch(self, ends: np.ndarray, guide: Guide) -> np.ndarray:
        centre, chord = ends.mean(0), float(np.linalg.norm(ends[1] - ends[0]))
        if chord <= 1e-6 * np.abs(centre).max():
            return np.linspace(ends[0], ends[1], PIECES + 1)
        for reach in _REACHES:
            spacing = chord / _SAMPLES_ACROSS * reach / _REACHES[0]
            region = Region(self.surface, centre, reach * chord, spacing)
            costs = np.exp(-_ATTRACTION * self._prominence(region, centre, guide))
            if rows := _cheapest_way(region, costs, *region.under(ends - centre)):
                line = np.vstack([ends[0] - centre, region.cloud.points[rows], ends[1] - centre])
                way = Cloud(line, region.cloud.normals[[rows[0], *rows, rows[-1]]])
                taut = _pulled_taut(way, region, fully=guide is Guide.SURFACE)
                return np.vstack([ends[0], region.projected(taut[1:-1]) + centre, ends[1]])
        raise FacemarkError("No surface leads from one click to the next. Click closer together.")

    def _prominence(self, region: Region, centre: np.ndarray, guide: Guide) -> np.ndarray:
        """(N,) about 0 on most of the surface, and 1 or more on what the curve should follow."""
        if guide is Guide.SURFACE:
            return np.zeros(len(region.cloud))
        if guide is Guide.SUTURE and self._volume is not None:
            values = _darkness(region, centre, self._volume.sample)
        else:
            values = region.convexity() * (1 if guide is Guide.RIDGE else -1)
        usual, high = np.quantile(values, [0.5, 0.97])
        return np.clip((values - usual) / max(high - usual, 1e-30), -0.3, 1.5)


def _darkness(
    region: Region, centre: np.ndarray, density: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """How much less dense (N,) the bone is under each sample than around it."""
    points, normals = region.cloud.points + centre, region.cloud.normals
    under = np.mean([density(points - depth * normals) for depth in _SUTURE_DEPTHS_MM], axis=0)
    return region.smoothed(under, 25) - under


def _cheapest_way(region: Region, costs: np.ndarray, start: int, end: int) -> list[int]:
    """Rows of the samples along it; none if there is no way."""
    steps = region.steps
    lengths = steps.data * (costs[steps.coords[0]] + costs[steps.coords[1]])
    graph = sparse.csr_array((lengths, steps.coords), steps.shape)
    before, rows = dijkstra(graph, False, end, return_predecessors=True)[1], [start]
    while rows[-1] != end:
        if before[rows[-1]] < 0:
            return []
        rows.append(before[rows[-1]])
    return rows


def _pulled_taut(way: Cloud, region: Region, *, fully: bool) -> Cloud:
    """Without the zigzag of the samples. Pulled `fully`, it is the shortest way nearby."""
    for pieces, rounds in ((PIECES // 4, 70), (PIECES, 12)) if fully else ((PIECES, 2),):
        points = at_fractions(way.points, np.linspace(0, 1, pieces + 1))
        normals = way.normals[np.linalg.norm(points[:, None] - way.points, axis=2).argmin(1)]
        way = Cloud(points, normals)
        for _ in range(rounds):
            points[1:-1] = (points[:-2] + 2 * points[1:-1] + points[2:]) / 4
            near = region.cloud[region.nearest(way[1:-1])[:, 0]]
            points[1:-1], normals[1:-1] = project_onto_cloud(points[1:-1], near), near.normals
    return way
