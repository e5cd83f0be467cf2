"""Discriminant analysis of sex, for a cranium whose population is unknown.

A plain linear discriminant takes a small man of a small people for a woman. Here each sex is a
mixture of the reference's populations, so a cranium is judged against those that it resembles.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, fdtrc, logsumexp, ndtr

CALL = 0.9  # the least posterior probability at which a sex is given
# These two were chosen on Howells' 2,524 crania, with each population left out in turn.
_BLUR = 0.15  # the share of the variance between populations that is spread around each one
_FREEDOM = 50  # of the t distribution: real crania have longer tails than a Gaussian
# So few crania are taken to be of no known kind, and to say nothing of their sex. It brings the
# probability of a mistyped or deformed one back to a half.
_FOREIGN_SHARE, _FOREIGN_VARIANCE = 1e-4, 4.0
_FEWEST_POPULATIONS = 3  # to leave one out
_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Groups:
    """G groups, each one sex of one population, on P measurements."""

    populations: np.ndarray  # (G,)
    males: np.ndarray  # (G,) bool
    counts: np.ndarray  # (G,)
    means: np.ndarray  # (G, P)
    scatter: np.ndarray  # (P, P) sums of squares and products within the groups

    @classmethod
    def of(cls, values: np.ndarray, males: np.ndarray, populations: np.ndarray) -> Self:
        keys, owners = np.unique(2 * populations + males, return_inverse=True)
        counts = np.bincount(owners)
        means = np.array([np.bincount(owners, column) for column in values.T]).T / counts[:, None]
        deviations = values - means[owners]
        return cls(keys // 2, keys % 2 == 1, counts, means, deviations.T @ deviations)

    @property
    def freedom(self) -> int:
        return int(self.counts.sum()) - len(self.counts)

    def distances(self, values: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Squared Mahalanobis distances (G,) of one cranium (P,), and its F typicalities.

        `noise` (P,) is the variance that its measuring adds.
        """
        count, gaps = len(values), values - self.means
        covariance = self.scatter / self.freedom + np.diag(noise)
        squares = (gaps * np.linalg.solve(covariance, gaps.T).T).sum(1)
        rest = self.freedom - count + 1
        ratios = squares * self.counts / (self.counts + 1) * rest / (self.freedom * count)
        return squares, fdtrc(count, rest, ratios)

    def percentiles(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """(P,) of one cranium among some groups (G,), each taken to be Gaussian."""
        spreads = np.sqrt(self.scatter.diagonal() / self.freedom)
        shares = ndtr((values - self.means[among]) / spreads)
        return 100 * np.average(shares, axis=0, weights=self.counts[among])


@dataclass(frozen=True, eq=False)
class SexFunction:
    centres: np.ndarray  # (K, P) of the populations, halfway between the sexes
    dimorphism: np.ndarray  # (P,) males less females
    within: np.ndarray  # (P, P)
    between: np.ndarray  # (P, P)
    freedom: float

    @classmethod
    def of(cls, groups: Groups) -> Self:
        """Populations of one sex count too, since the dimorphism is taken to be common to all."""
        members = (np.unique(groups.populations)[:, None] == groups.populations).astype(float)
        if members.sum(1).max() < 2:  # groups such as WM and WF, which do not say what pairs
            members = np.ones((1, len(groups.counts)))
        design, weights = np.vstack([members, groups.males - 0.5]).T, groups.counts[:, None]
        fit = np.linalg.solve(design.T @ (weights * design), design.T @ (weights * groups.means))
        misfits, centres = groups.means - design @ fit, fit[:-1]
        # Geisser's predictive scale, by which a small reference claims less.
        rest = groups.counts.sum() - len(fit) - centres.shape[1] + 1
        within = (groups.scatter + misfits.T @ (weights * misfits)) / rest
        within *= 1 + len(fit) / groups.counts.sum()
        gaps = centres - centres.mean(0)
        between = gaps.T @ gaps / max(len(gaps) - 1, 1)
        drawn_in = centres.mean(0) + np.sqrt(1 - _BLUR) * gaps
        return cls(drawn_in, fit[-1], within, between, min(_FREEDOM, rest))

    def probability_male(self, values: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
        """(N,) for crania (N, P), with both sexes equally likely beforehand."""
        half, middle = self.dimorphism / 2, self.centres.mean(0, keepdims=True)
        within = self.within if noise is None else self.within + np.diag(noise)
        sexes = np.stack([self.centres + half, self.centres - half])
        likelihoods = self._likelihoods(values, sexes, within + _BLUR * self.between)
        everyone = _FOREIGN_VARIANCE * (within + self.between + np.outer(half, half))
        foreign = np.log(_FOREIGN_SHARE) + self._likelihoods(values, middle[None], everyone)
        male, female = np.logaddexp(likelihoods, foreign)
        return expit(male - female)

    def _likelihoods(
        self, values: np.ndarray, centres: np.ndarray, scale: np.ndarray
    ) -> np.ndarray:
        """Logarithms (M, N), but for a constant, under M mixtures of t around centres (M, K, P)."""
        whitening, origin = np.linalg.inv(np.linalg.cholesky(scale)), self.centres[0]
        points, middles = (values - origin) @ whitening.T, (centres - origin) @ whitening.T
        squares = (points**2).sum(1) + (middles**2).sum(2)[..., None] - 2 * middles @ points.T
        each = -(self.freedom + len(scale)) / 2 * np.log1p(squares.clip(0) / self.freedom)
        return logsumexp(each, axis=1) - np.log(each.shape[1]) + np.log(whitening.diagonal()).sum()


@dataclass(frozen=True)
class Accuracy:
    """Of one set of measurements, on crania that had no part in the function. All are shares."""

    right: float  # if the likelier sex is always given
    called: float  # reach the probability `CALL`
    called_right: float  # of those; NaN if there are none
    by_population: bool  # whole populations were left out, and not only crania

    @classmethod
    def of(cls, probabilities: np.ndarray, males: np.ndarray, by_population: bool) -> Self:
        right = (probabilities > 0.5) == males
        called = np.maximum(probabilities, 1 - probabilities) >= CALL
        called_right = right[called].mean() if called.any() else np.nan
        return cls(float(right.mean()), float(called.mean()), float(called_right), by_population)


def cross_validate(values: np.ndarray, males: np.ndarray, populations: np.ndarray) -> Accuracy:
    """Leaves out each population in turn; or, if they are too few, a tenth of the crania."""
    names, counts = np.unique(populations, return_counts=True)
    with_both = np.intersect1d(populations[males], populations[~males])
    by_population = len(with_both) >= _FEWEST_POPULATIONS and counts.max() <= len(males) / 2
    ranks = np.argsort(np.argsort(males, kind="stable"))  # so that each fold has both sexes
    folds = np.searchsorted(names, populations) % (10 * _FOLDS) if by_population else ranks % _FOLDS
    probabilities = np.empty(len(males))
    for fold in np.unique(folds):
        out = folds == fold
        function = SexFunction.of(Groups.of(values[~out], males[~out], populations[~out]))
        probabilities[out] = function.probability_male(values[out])
    return Accuracy.of(probabilities, males, bool(by_population))
