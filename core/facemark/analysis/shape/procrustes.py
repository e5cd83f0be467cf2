"""Generalised Procrustes analysis and principal components, for many specimens at once."""

from dataclasses import dataclass

import numpy as np

from facemark.geometry.alignment import fit_similarity

_SETTLED = 1e-11  # a step of the mean, in centroid sizes, that no sixth digit feels
_MOST_ROUNDS = 100
_NOISE = 1e-20  # a variance under this is rounding, such as the seven that the alignment removes


@dataclass(frozen=True, eq=False)
class Components:
    scores: np.ndarray  # (N, K)
    loadings: np.ndarray  # (K, L, 3), each of length 1
    variances: np.ndarray  # (K,) largest first

    @property
    def shares(self) -> np.ndarray:
        return self.variances / self.variances.sum()


def centred(shapes: np.ndarray) -> np.ndarray:
    count = shapes.shape[-2]
    return shapes - np.full((1, count), 1 / count) @ shapes  # far quicker than `mean` on this axis


def centroid_sizes(shapes: np.ndarray) -> np.ndarray:
    """Of complete shapes (..., L, 3)."""
    return norms(centred(shapes))


def norms(shapes: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...ij,...ij->...", shapes, shapes))


def unit_shapes(shapes: np.ndarray) -> np.ndarray:
    shapes = centred(shapes)
    return shapes / norms(shapes)[..., None, None]


def rotations(shapes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(N, 3, 3), so that centred `shapes @ rotations` lie nearest the target. None reflects."""
    u, _, vt = np.linalg.svd(shapes.mT @ target)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def superimposed(shapes: np.ndarray) -> np.ndarray:
    """Complete shapes (N, L, 3) at unit centroid size, each turned onto their common mean.

    They come to lie about as the first one did.
    """
    shapes = unit_shapes(shapes)
    mean = shapes[0]
    for _ in range(_MOST_ROUNDS):
        aligned = shapes @ rotations(shapes, mean)
        before, mean = mean, aligned.mean(0)
        if np.abs(mean - before).max() < _SETTLED:
            break
    return aligned


def fitted(shapes: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shapes (N, L, 3) shifted, turned and scaled onto one target or N, by weights (N, L).

    A shape's point may be NaN if its weight is 0, and then stays so.
    """
    return fit_similarity(np.where(np.isnan(shapes), 0, shapes), target, weights)(shapes)


def partial_mean(shapes: np.ndarray) -> np.ndarray:
    """The mean (L, 3) at unit centroid size of shapes (N, L, 3) that have NaN for some points."""
    known = np.isfinite(shapes[..., 0])
    mean = shapes[known.sum(1).argmax()]
    for _ in range(4):
        weights = known & np.isfinite(mean[:, 0])
        usable = weights.sum(1) >= 3
        aligned = fitted(shapes[usable], np.nan_to_num(mean), weights[usable].astype(float))
        counts = known[usable].sum(0)[:, None]
        mean = np.nansum(aligned, axis=0) / np.where(counts, counts, np.nan)
    mean = mean - np.nanmean(mean, axis=0)
    return mean / np.sqrt(np.nansum(mean**2))


def principal_components(aligned: np.ndarray) -> Components:
    """Of superimposed shapes (N, L, 3). Each points the way of its most extreme specimen."""
    flat = (aligned - aligned.mean(0)).reshape(len(aligned), -1)
    if len(flat) > flat.shape[1]:
        sums, axes = np.linalg.eigh(flat.T @ flat)
        sums, axes = sums[::-1], axes.T[::-1]
    else:
        _, spreads, axes = np.linalg.svd(flat, full_matrices=False)
        sums = spreads**2
    variances = sums / (len(flat) - 1)
    count = max(1, int((variances > max(_NOISE, 1e-13 * variances[0])).sum()))
    scores = flat @ axes[:count].T
    signs = np.where(scores.max(0) >= -scores.min(0), 1, -1)
    loadings = (axes[:count] * signs[:, None]).reshape(count, -1, 3)
    return Components(scores * signs, loadings, np.maximum(variances[:count], _NOISE))
