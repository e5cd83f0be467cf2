"""Similarity transforms, and fitting them to matched points."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Similarity:
    """x -> scale * rotation @ x + shift, never a reflection. Leading axes hold a batch."""

    rotation: np.ndarray  # (..., 3, 3)
    scale: np.ndarray  # (...)
    shift: np.ndarray  # (..., 3)

    @classmethod
    def of(
        cls, rotation: np.ndarray | None = None, scale: float = 1.0, shift: np.ndarray | None = None
    ) -> Self:
        return cls(
            np.eye(3) if rotation is None else rotation,
            np.asarray(scale, float),
            np.zeros(3) if shift is None else shift,
        )

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Move points (..., N, 3)."""
        return self.turn(points) * self.scale[..., None, None] + self.shift[..., None, :]

    def __getitem__(self, index: int | np.ndarray) -> "Similarity":
        return Similarity(self.rotation[index], np.asarray(self.scale[index]), self.shift[index])

    @property
    def matrix(self) -> np.ndarray:
        """(4, 4), for one that is no batch."""
        return np.block([[self.scale * self.rotation, self.shift[:, None]], [np.eye(1, 4, 3)]])

    def turn(self, directions: np.ndarray) -> np.ndarray:
        return directions @ self.rotation.mT

    def inverse(self) -> "Similarity":
        shift = -(self.shift @ self.rotation) / self.scale
        return Similarity(self.rotation.T, np.asarray(1 / self.scale), shift)

    def then(self, other: "Similarity") -> "Similarity":
        scale = np.asarray(self.scale * other.scale)
        return Similarity(other.rotation @ self.rotation, scale, other(self.shift[None])[0])

    def degrees_from(self, other: "Similarity") -> float:
        half_chord = np.linalg.norm(self.rotation - other.rotation) / np.sqrt(8)
        return float(np.degrees(2 * np.arcsin(min(half_chord, 1))))


def fit_similarity(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None
) -> Similarity:
    """Carry `source` (..., N, 3) onto `target`.

    The scale is the ratio of the two spreads, because the least-squares scale shrinks with noise.
    """
    weights = np.ones(source.shape[:-1]) if weights is None else weights
    shares = (weights / weights.sum(-1, keepdims=True))[..., None, :]
    source_centre, target_centre = (shares @ source)[..., 0, :], (shares @ target)[..., 0, :]
    a, b = source - source_centre[..., None, :], target - target_centre[..., None, :]
    u, _, vt = np.linalg.svd(b.mT * shares @ a)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    rotation = u @ vt
    spread = np.maximum((shares @ a**2).sum((-2, -1)), 1e-30)
    scale = np.asarray(np.sqrt((shares @ b**2).sum((-2, -1)) / spread))
    shift = target_centre - scale[..., None] * (rotation @ source_centre[..., None])[..., 0]
    return Similarity(rotation, scale, shift)


def fit_rigidly(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None, scale: float = 1.0
) -> Similarity:
    """Like `fit_similarity` on (N, 3), but at a known scale."""
    turn = Similarity.of(fit_similarity(source, target, weights).rotation, scale)
    return Similarity.of(turn.rotation, scale, np.average(target - turn(source), 0, weights))


def fit_robustly(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None
) -> Similarity:
    """Like `fit_similarity` on (N, 3), but NaN rows are skipped and outliers count little."""
    known = np.isfinite(source + target).all(1)
    source, target = source[known], target[known]
    prior = np.ones(len(source)) if weights is None else weights[known]
    fit = fit_similarity(source, target, prior)
    for _ in range(5):
        errors = np.linalg.norm(fit(source) - target, axis=1)
        order = errors.argsort()  # a weighted median, ten times as fast as `np.quantile`
        totals = prior[order].cumsum()
        typical = errors[order[totals.searchsorted(totals[-1] / 2)]] + 1e-12
        fit = fit_similarity(source, target, prior / (1 + (errors / (2 * typical)) ** 2))
    return fit


def small_motions(points: np.ndarray) -> np.ndarray:
    """How points (N, 3) move (7, N, 3) with each turn, shift and scaling, to first order."""
    turns = np.cross(np.eye(3)[:, None], points)
    return np.concatenate([turns, np.broadcast_to(np.eye(3)[:, None], turns.shape), points[None]])


def rms_radius(points: np.ndarray) -> float:
    """The size of points (N, 3), NaN rows aside."""
    return float(np.sqrt(np.nanvar(points, axis=0).sum()))


def fixes_a_frame(points: np.ndarray) -> bool:
    """Whether the finite rows of points (N, 3) lie well off every straight line."""
    points = points[np.isfinite(points).all(1)]
    if len(points) < 3:
        return False
    spreads = np.linalg.svd(points - points.mean(0), compute_uv=False)
    return bool(spreads[1] > 0.1 * spreads[0])


def principal_frame(points: np.ndarray) -> Similarity:
    """The rigid motion that centres points (N, 3) and lays their longest axis along x."""
    centre = points.mean(0, dtype=float)
    axes = np.linalg.eigh(np.cov(points.T))[1].T[::-1].copy()
    axes[2] *= np.linalg.det(axes)
    return Similarity.of(axes, shift=-axes @ centre)


def match_surfaces(source: np.ndarray, target: np.ndarray) -> Similarity:
    """Carry one cloud (N, 3) onto a like one in any pose: closest points, from 24 starts."""
    from scipy.spatial import KDTree
    from scipy.spatial.transform import Rotation

    tree = KDTree(target)
    source = source[:: max(1, len(source) // 500)]
    into, back = principal_frame(source), principal_frame(target).inverse()
    scale = rms_radius(target) / rms_radius(source)

    def settle(turn: np.ndarray) -> Similarity:
        fit = into.then(Similarity.of(turn, scale)).then(back)
        for _ in range(20):
            fit = fit_similarity(source, target[tree.query(fit(source))[1]])
        return fit

    fits = map(settle, Rotation.create_group("O").as_matrix())
    return min(fits, key=lambda fit: tree.query(fit(source))[0].mean() / fit.scale)
