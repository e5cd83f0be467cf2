"""Quality control: which specimens and landmarks stand out from a collection, and in what way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtri

from facemark.analysis.shape.procrustes import fitted, norms, rotations, unit_shapes
from facemark.geometry.alignment import rms_radius

FEWEST_SPECIMENS = 5  # with fewer, there is no telling what is usual
_SAMPLE = 500  # specimens that are enough to tell what is usual
_FAR = 7.0  # standard deviations; real landmarks have far longer tails than a Gaussian
_SMALL_SAMPLE = 14  # specimens; a spread from so few is unsure, and the limits widen to match
_ODD = 5.0  # robust standard deviations, for a specimen's size or its whole shape
_LEAST_SIZE_SPREAD = 0.03  # of the logarithm, so that a uniform strain makes nobody odd
_LEAST_DISTANCE_SPREAD = 0.15  # likewise
_LEAST_SPREAD = 1e-3  # of a landmark, in root-mean-square radii
_PRIOR_SPECIMENS = 10  # how many the other landmarks' spread counts for in each landmark's own
_NEIGHBOURHOOD = 0.25  # in root-mean-square radii
_MOST_NAMED = 5  # landmarks of one specimen; more means that the whole of it is odd


class Oddity(StrEnum):
    MIRRORED = "mirror image"
    SWAPPED = "swapped pair"
    LANDMARK = "landmark"
    SIZE = "size"
    SHAPE = "shape"


@dataclass(frozen=True)
class Outlier:
    row: int  # of the specimen
    oddity: Oddity
    codes: tuple[str, ...]  # the landmarks to look at, if any
    score: float  # in standard deviations
    amount: float = np.nan  # a landmark's distance in the specimen's unit, or the ratio of sizes


def find_outliers(
    codes: Sequence[str], shapes: np.ndarray, known: np.ndarray, sizes: np.ndarray
) -> list[Outlier]:
    """The worst first, among complete shapes (N, L, 3), of which `known` (N, L) were observed.

    Everything is by medians and robust fits, so that one blunder hides no other, and puts no
    blame on the landmarks around it. `sizes` (N,) are NaN where they cannot be compared.
    """
    if len(shapes) < FEWEST_SPECIMENS:
        return []
    units = unit_shapes(shapes)
    usual = _median_shape(units[:: 1 + len(units) // _SAMPLE])
    mirrored = _are_mirrored(units, usual)
    units[mirrored] *= -1
    aligned = _fitted_robustly(units, usual, known)
    residuals = aligned - usual
    local = _against_neighbours(residuals, usual, known)
    whitening = _whitening(residuals, known)
    scores = np.maximum(_scores(residuals, whitening), _scores(local, _whitening(local, known)))
    caution = np.hypot(1, _SMALL_SAMPLE / len(shapes))
    scores *= known / caution

    found = [Outlier(row, Oddity.MIRRORED, (), np.inf) for row in np.flatnonzero(mirrored).tolist()]
    distances = _robust_scores(np.log(norms(residuals) + 1e-9), _LEAST_DISTANCE_SPREAD) / caution
    for row in np.flatnonzero((scores.max(1) > _FAR) | (distances > _ODD)).tolist():
        to_own_unit = rms_radius(shapes[row]) / rms_radius(aligned[row])
        gaps = np.linalg.norm(residuals[row], axis=1) * to_own_unit
        named = list(_landmarks_of(row, codes, aligned[row], usual, whitening, scores[row], gaps))
        found += named[:_MOST_NAMED]
        if not 0 < len(named) <= _MOST_NAMED:
            found.append(Outlier(row, Oddity.SHAPE, (), max(distances[row], scores[row].max())))
    if np.isfinite(sizes).sum() >= FEWEST_SPECIMENS:
        blamed = {each.row for each in found if each.oddity is Oddity.LANDMARK}
        odd, median = np.abs(_robust_scores(np.log(sizes), _LEAST_SIZE_SPREAD)), np.nanmedian(sizes)
        found += [
            Outlier(row, Oddity.SIZE, (), odd[row], sizes[row] / median)
            for row in np.flatnonzero(odd > _ODD).tolist()
            if row not in blamed
        ]
    return sorted(found, key=lambda each: -each.score)


def _landmarks_of(
    row: int,
    codes: Sequence[str],
    shape: np.ndarray,
    usual: np.ndarray,
    whitening: np.ndarray,
    scores: np.ndarray,
    gaps: np.ndarray,
) -> Iterator[Outlier]:
    """A point is swapped if it and another would both be about right in each other's place."""
    own = _scores(shape - usual, whitening) ** 2
    done = set()
    for point in np.argsort(-scores)[: (scores > _FAR).sum()].tolist():
        if point in done:
            continue
        here = np.linalg.norm((shape - usual[point]) @ whitening[point], axis=1) ** 2
        exchanged = here + _scores(shape[point] - usual, whitening) ** 2
        other = int(exchanged.argmin())
        is_better = exchanged[other] < min(_FAR**2 * 1.5, (own[point] + own[other]) / 4)
        if is_better and scores[other] and other not in done:
            done.add(other)
            pair = tuple(codes[each] for each in sorted((point, other)))
            yield Outlier(row, Oddity.SWAPPED, pair, scores[point], gaps[point])
        else:
            yield Outlier(row, Oddity.LANDMARK, (codes[point],), scores[point], gaps[point])


def _median_shape(units: np.ndarray) -> np.ndarray:
    """It starts from the specimen whose distances between points are the most usual."""
    radii = np.linalg.norm(units, axis=2)
    start = units[np.abs(radii - np.median(radii, axis=0)).sum(1).argmin()]
    mirrored = _are_mirrored(units, start)
    hand = -1 if mirrored.mean() > 0.5 else 1
    units, usual = np.where(mirrored[:, None, None], -units, units) * hand, start * hand
    for _ in range(2):
        usual = np.median(_fitted_robustly(units, usual, np.ones(radii.shape, bool)), axis=0)
    return unit_shapes(usual)


def _are_mirrored(units: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(N,) whether the mirror image fits several times better."""
    products = units.mT @ usual
    suspects = np.flatnonzero(np.linalg.det(products) < 0)
    some = units[suspects]
    own, turned = (norms(each @ rotations(each, usual) - usual) for each in (some, -some))
    mirrored = np.zeros(len(units), bool)
    mirrored[suspects] = turned < own / 3
    return mirrored


def _fitted_robustly(units: np.ndarray, usual: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Only the shapes that have a point far out are fitted again without it."""
    aligned = units @ rotations(units, usual)
    rows = np.arange(len(units))
    for _ in range(6):
        gaps = _lengths(aligned[rows] - usual)
        typical = np.median(gaps, axis=1, keepdims=True) + 1e-9
        is_rough = typical[:, 0] > 2 * np.median(typical) if len(rows) == len(units) else True
        pulled = (gaps.max(1) > 7 * typical[:, 0]) | is_rough
        if not len(rows := rows[pulled]):
            break
        weights = (known[rows] + 1e-3) / (1 + (gaps[pulled] / (2 * typical[pulled])) ** 4)
        aligned[rows] = fitted(units[rows], usual, weights)
    return aligned


def _against_neighbours(residuals: np.ndarray, usual: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Less what the points nearby share, so that a slip shows on an unusual skull too."""
    closeness = np.exp(-cdist(usual, usual) / (_NEIGHBOURHOOD * rms_radius(usual)))
    np.fill_diagonal(closeness, 0)
    gaps = _lengths(residuals)
    usual_gaps = np.median(gaps[:: 1 + len(gaps) // _SAMPLE], axis=0) + 1e-9
    trust = known / (1 + np.square(np.square(gaps / (3 * usual_gaps))))
    # A point without neighbours has nothing taken off.
    shared = closeness @ (trust[..., None] * residuals) / (trust @ closeness + 0.1)[..., None]
    return residuals - shared


def _whitening(residuals: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(L, 3, 3) that turn each landmark's residuals into standard deviations."""
    step = 1 + len(residuals) // _SAMPLE
    residuals, known = residuals[::step], known[::step]
    squares = np.ma.masked_array(_lengths(residuals) ** 2, ~known)
    medians = np.ma.median(squares, axis=0).filled(0)
    floor = _LEAST_SPREAD**2 / residuals.shape[1]
    pooled = max(np.median(medians) / chdtri(3, 0.5), floor)
    ordinary = known & (squares.data < 10 * np.maximum(medians, floor))
    kept = (residuals * ordinary[..., None]).transpose(1, 0, 2)
    scatter = kept.mT @ kept + _PRIOR_SPECIMENS * pooled * np.eye(3)
    covariances = scatter / (ordinary.sum(0) + _PRIOR_SPECIMENS - 2)[:, None, None]
    return np.linalg.cholesky(np.linalg.inv(covariances))


def _scores(residuals: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """(..., L) from residuals (..., L, 3)."""
    by_point = residuals.reshape(-1, *residuals.shape[-2:]).swapaxes(0, 1)
    return _lengths(by_point @ whitening).T.reshape(residuals.shape[:-1])


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def _robust_scores(values: np.ndarray, least_spread: float) -> np.ndarray:
    deviations = values - np.nanmedian(values)
    return deviations / max(1.4826 * np.nanmedian(np.abs(deviations)), least_spread)
