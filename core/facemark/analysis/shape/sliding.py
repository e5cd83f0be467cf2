"""Sliding semilandmarks along their curves and patches, to the least bending energy."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from facemark.analysis.shape.procrustes import superimposed
from facemark.anatomy.curves import CurvePoints, sliders, surface_sliders

_ROUNDS = 5  # more would let the points creep, as a whole, to where the shapes differ least
_NEIGHBOURS = 7  # points of a patch, the middle one included, that give its tangent plane
_RIDGE = 1e-9  # of the energy's scale, for a curve that could slide as a whole at no cost
_BATCH_ENTRIES = 4_000_000  # of the systems that are solved at once


def slid(shapes: np.ndarray, codes: Sequence[str], curves: Mapping[str, CurvePoints]) -> np.ndarray:
    """Complete shapes (N, L, 3) in their own coordinates, with their semilandmarks slid.

    A curve's points stay on the line through the original ones. A patch's stay in their tangent
    planes, since landmark files hold no surface.
    """
    tables = [sliders(codes, {name: curve}) for name, curve in curves.items()]
    tables, spread = [each for each in tables if len(each)], surface_sliders(codes, curves)
    unknowns = sum(map(len, tables)) + 2 * len(spread)
    if not unknowns:
        return shapes
    moved, batch = shapes.copy(), max(1, _BATCH_ENTRIES // unknowns**2)
    for _ in range(_ROUNDS):
        mean = superimposed(moved).mean(0)
        energy = bending_energy(mean)
        for first in range(0, len(shapes), batch):
            some = slice(first, first + batch)
            moved[some] = _step(moved[some], shapes[some], mean, energy, tables, spread)
    return moved


def bending_energy(shape: np.ndarray) -> np.ndarray:
    """(L, L): a thin-plate spline from the shape (L, 3) onto y bends by trace(y' E y)."""
    affine = np.c_[np.ones(len(shape)), shape]
    system = np.block([[-cdist(shape, shape), affine], [affine.T, np.zeros((4, 4))]])
    return np.linalg.pinv(system, hermitian=True)[: len(shape), : len(shape)]


def _step(
    shapes: np.ndarray,
    originals: np.ndarray,
    mean: np.ndarray,
    energy: np.ndarray,
    tables: list[np.ndarray],
    spread: np.ndarray,
) -> np.ndarray:
    """The energy is blind to pose and size, so each shape slides in its own coordinates."""
    before, along, after = np.vstack([np.empty((0, 3), int), *tables]).T
    tangents = shapes[:, after] - shapes[:, before]
    tangents /= np.maximum(np.linalg.norm(tangents, axis=2, keepdims=True), np.finfo(float).tiny)
    points = np.concatenate([along, spread, spread])
    directions = np.concatenate([tangents, *_tangent_planes(originals, mean, spread)], axis=1)

    stiffness = energy[points[:, None], points]
    systems = stiffness * (directions @ directions.mT)
    systems += _RIDGE * stiffness.diagonal().mean() * np.eye(len(points))
    forces = ((energy[points] @ shapes) * directions).sum(2, keepdims=True)
    moved = shapes.copy()
    steps = -np.linalg.solve(systems, forces) * directions
    np.add.at(moved.swapaxes(0, 1), points, steps.swapaxes(0, 1))  # a patch's points come twice
    for table in tables:
        moved[:, table[:, 1]] = _onto_line(moved[:, table[:, 1]], originals, table)
    return moved


def _tangent_planes(shapes: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> list[np.ndarray]:
    """Two directions (N, P, 3) within the surface at each point of a patch."""
    if not len(spread):
        return []
    nearest = cdist(mean[spread], mean[spread]).argsort(1)[:, :_NEIGHBOURS]
    around = shapes[:, spread[nearest]]
    around -= around.mean(2, keepdims=True)
    axes = np.linalg.eigh(around.mT @ around)[1]
    return [axes[..., 1], axes[..., 2]]


def _onto_line(points: np.ndarray, originals: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The nearest places (N, S, 3) on the line that the sliders' original points make."""
    first, last = np.unique(np.vstack([table[:, :2], table[:, 1:]]), axis=0).T
    starts, spans = originals[:, None, first], (originals[:, last] - originals[:, first])[:, None]
    lengths = np.maximum((spans**2).sum(3), np.finfo(float).tiny)
    shares = (((points[:, :, None] - starts) * spans).sum(3) / lengths).clip(0, 1)
    feet = starts + shares[..., None] * spans
    nearest = ((feet - points[:, :, None]) ** 2).sum(3).argmin(2)
    return np.take_along_axis(feet, nearest[..., None, None], 2)[:, :, 0]
