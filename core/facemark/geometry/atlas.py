"""An average bone, and how a specimen departs from it once it is bent to fit. In millimetres.

Skulls differ smoothly. What the bent atlas cannot follow is a hole, a step or a gap.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import coo_array, csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from facemark.geometry.alignment import fit_robustly
from facemark.geometry.neighbours import pairs_within, z_order
from facemark.geometry.sampling import Cloud, unit
from facemark.threads import blocks, in_parallel

SPACING = 2.0  # of the atlas's points: close enough that a saw's kerf of 3 mm holds some
FURTHEST = 8.0  # bone further than this from an atlas point is not that point's
_NEIGHBOURS = 2.1 * SPACING
# How skulls differ once their size is gone: the standard deviation at each width.
_VARIATION = {30.0: 3.0, 90.0: 5.0}
_SHARP_ERROR, _VAGUE_ERROR = 1.5, 6.0  # of a landmark that was seen, and one that was guessed
_BEND_WIDTH = 15.0  # far wider than a crack, so that the atlas cannot bend into one
_POINTS_PER_BEND, _POINTS_PER_PULL = 70, 8  # with fewer pulls, intact skulls show more cracks
_STIFFNESS = 0.025
_TOLERANCES = (6.0, 3.0, 1.5)  # in each round of bending, a point this far off pulls a quarter
_LIFTS = (0.5, 4.0)  # of a probe whose nearest sample faces away; a vault is 4 to 8 mm thick
_SUNK = 0.8  # a sample this far below its probe may be on an inner sheet
_SAME_WAY, _SAME_SIDE = 0.65, 0.3  # cosines between normals
_QUERIES_AT_ONCE = 6000


@dataclass(frozen=True, eq=False)
class Samples:
    """A specimen's outer surface, about 1 mm apart. It is asked, and answers, in millimetres."""

    cloud: Cloud
    tree: KDTree  # of the cloud's points
    mm_per_unit: float = 1.0  # of both

    def query(self, points: np.ndarray, reach: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
        """For points (N, 3), the distance (N,) to the nearest sample, or inf, and its row (N,)."""
        scale = self.mm_per_unit
        # Neighbours are asked one after the other, so that the cache still holds their branch.
        order = z_order(points, SPACING)
        distances, rows = np.empty(len(points)), np.empty(len(points), np.intp)

        def search(block: slice) -> None:
            some = order[block]
            found = self.tree.query(
                points.take(some, 0) / scale, distance_upper_bound=reach / scale
            )
            distances[some], rows[some] = found

        in_parallel(search, blocks(len(order), _QUERIES_AT_ONCE))
        return distances * scale, rows % len(self.cloud)

    def neighbours(self, points: np.ndarray, count: int) -> np.ndarray:
        ranks = np.arange(count) % len(self.cloud) + 1
        return self.tree.query(points / self.mm_per_unit, ranks)[1]

    def __getitem__(self, rows: np.ndarray) -> Cloud:
        cloud = self.cloud[rows]
        return Cloud(cloud.points * np.float32(self.mm_per_unit), cloud.normals)


@dataclass(frozen=True, eq=False)
class Departures:
    """One number (N,) for each point of an atlas."""

    distances: np.ndarray  # to any bone, up to FURTHEST
    gaps: np.ndarray  # along the surface, to bone that faces the same way
    steps: np.ndarray  # by which the bone there stands above or below its neighbours


@dataclass(frozen=True, eq=False)
class Atlas:
    """The outer surface of one bone, upright. Any first few of its points are spread evenly."""

    bone: str  # as `Landmark.bone` names it
    surface: Cloud
    codes: tuple[str, ...]
    landmarks: np.ndarray  # (L, 3)
    usual: Departures  # what 19 in 20 intact bones stay within

    def prepare(self) -> None:
        """Work out now what every fit needs, which the first would otherwise wait for."""
        _ = self._following, self._bends, self._neighbours, self.landmark_rows

    @cached_property
    def landmark_rows(self) -> np.ndarray:
        """The surface's nearest point (L,) to each landmark."""
        return cdist(self.landmarks, self.surface.points, "sqeuclidean").argmin(1)

    def fitted(self, marks: np.ndarray, sharp: np.ndarray, bone: Samples) -> Cloud:
        """The surface on a specimen's landmarks (L, 3), bent onto its samples.

        Landmarks outside the mask `sharp` (L,) count for little, and NaN ones for nothing.
        """
        known = np.isfinite(marks[:, 0])
        marks, sharp, own = marks[known], sharp[known], self.landmarks[known]
        onto_atlas = fit_robustly(marks, own, np.where(sharp, 1, 0.2))
        noise = np.diag(np.where(sharp, _SHARP_ERROR, _VAGUE_ERROR) ** 2)
        pulls = np.zeros((len(known), 3), np.float32)
        pulls[known] = np.linalg.solve(_covariances(own, own) + noise, onto_atlas(marks) - own)
        warped = Cloud(self.surface.points + self._following @ pulls, self.surface.normals)
        warped = warped.moved(onto_atlas.inverse())

        some = warped[: len(warped) // _POINTS_PER_PULL]
        bends = self._bends[: len(some)]
        amounts = np.zeros((bends.shape[1], 3), np.float32)
        for tolerance in _TOLERANCES:
            points = some.points + bends @ amounts
            nearest, matched = _facing_match(Cloud(points, some.normals), bone, _SAME_WAY)[:2]
            heights, gaps = _heights_and_gaps(points, nearest)
            matched &= gaps < SPACING
            rows = np.flatnonzero(matched)
            trust = (1 / (1 + (heights[rows, None] / tolerance) ** 2)).astype(np.float32)
            weighted = bends.take(rows, 0) * trust
            wanted = trust * heights[rows, None] * nearest.normals[rows]
            normal = weighted.T @ weighted
            normal[np.diag_indices_from(normal)] += _STIFFNESS
            amounts += cho_solve(cho_factor(normal.T), weighted.T @ wanted)
        moves = [self._bends @ each for each in amounts.T.copy()]  # quicker than one thin product
        return Cloud(warped.points + np.stack(moves, 1), warped.normals)

    def departures(self, fitted: Cloud, bone: Samples) -> Departures:
        nearest, matched, distances = _facing_match(fitted, bone, _SAME_SIDE)
        gaps = np.where(matched, _heights_and_gaps(fitted.points, nearest)[1], FURTHEST)

        # A chord of any even curve is square to the mean of the normals at its ends.
        normals = unit(self._neighbours @ (nearest.normals * matched[:, None]))
        a, b = self._pairs.compress(matched.take(self._pairs).all(0), 1)
        chords = nearest.points.take(a, 0) - nearest.points.take(b, 0)
        rises = np.abs(_dot(chords, unit(normals.take(a, 0) + normals.take(b, 0))))
        rises *= rises / np.sqrt(_dot(chords, chords) + 1e-6)  # a ramp counts for less than a wall
        steps = np.zeros(len(fitted), np.float32)
        for end in (a, b):
            np.maximum.at(steps, end, rises)
        return Departures(np.minimum(distances, FURTHEST), gaps, steps)

    def smoothed(self, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """The mean (N,) over a few centimetres of the values (N,) in the mask `counted`."""
        totals, counts = np.array([values * counted, counted], np.float32) @ self._bends
        return self._bends @ (totals / (counts + 1e-6))

    @cached_property
    def _following(self) -> np.ndarray:
        return _covariances(self.surface.points, self.landmarks)

    @cached_property
    def _bends(self) -> np.ndarray:
        """(N, B): the share of each point's motion that each bend gives."""
        points = self.surface.points
        bends = _bumps(points, points[: len(points) // _POINTS_PER_BEND], _BEND_WIDTH)
        bends /= bends.sum(1, keepdims=True)
        return bends

    @cached_property
    def _pairs(self) -> np.ndarray:
        """(2, P): neighbours on the same face of the bone."""
        pairs = pairs_within(self.surface.points, _NEIGHBOURS)
        return pairs.compress(_dot(*self.surface.normals.take(pairs, 0)) > _SAME_WAY, axis=1)

    @cached_property
    def _neighbours(self) -> csr_array:
        own = np.arange(len(self.surface))
        links = np.hstack([self._pairs, self._pairs[::-1], [own, own]])
        return coo_array((np.ones(links.shape[1], np.float32), tuple(links))).tocsr()


def _facing_match(
    probes: Cloud, bone: Samples, cosine: float
) -> tuple[Cloud, np.ndarray, np.ndarray]:
    """For each probe: a near sample that faces its way, whether it has one, the least distance."""
    distances, rows = bone.query(probes.points, FURTHEST)
    near = np.isfinite(distances)
    matched = near & (_dot(bone[rows].normals, probes.normals) > cosine)
    for lift in _LIFTS:  # a probe within the bone finds the inner table first
        again = np.flatnonzero(near & ~matched)
        lifted = probes.points[again] + lift * probes.normals[again]
        others = bone.neighbours(lifted, 4)
        facing = np.einsum("ijk,ik->ij", bone[others].normals, probes.normals[again]) > cosine
        rows[again], matched[again] = others[np.arange(len(again)), facing.argmax(1)], facing.any(1)
    # Where one sheet lies over another, as over a hollow in the bone, the outer one counts.
    heights = _dot(bone[rows].points - probes.points, probes.normals)
    sunk = np.flatnonzero(matched & (heights < -_SUNK))
    lifted = probes.points[sunk] + _LIFTS[-1] * probes.normals[sunk]
    others = bone.query(lifted, _LIFTS[-1])[1]
    above, gaps = _heights_and_gaps(probes.points[sunk], bone[others])
    is_over = (above > 0) & (gaps < _SUNK * 2)
    is_over &= _dot(bone[others].normals, probes.normals[sunk]) > _SAME_WAY
    rows[sunk[is_over]] = others[is_over]
    return bone[rows], matched, distances


def _heights_and_gaps(points: np.ndarray, nearest: Cloud) -> tuple[np.ndarray, np.ndarray]:
    """The offsets (N,) of samples from points (N, 3), along their normals and across them."""
    offsets = nearest.points - points
    heights = _dot(offsets, nearest.normals)
    return heights, np.sqrt((_dot(offsets, offsets) - heights**2).clip(min=0))


def _covariances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return reduce(iadd, (sd**2 * _bumps(points, others, w) for w, sd in _VARIATION.items()))


def _bumps(points: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    """Gaussians (N, M) float32. Their far tails are held up, since denormal numbers are slow."""
    points, centres = ((each / width).astype(np.float32) for each in (points, centres))
    exponents = points @ centres.T
    exponents -= _dot(points, points)[:, None] / 2
    exponents -= _dot(centres, centres) / 2
    return np.exp(exponents.clip(min=-15, out=exponents), out=exponents)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)
