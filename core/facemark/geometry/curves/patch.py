"""Spreading semilandmarks evenly over the surface within an outline."""

from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.geometry.curves.polyline import at_fractions
from facemark.geometry.curves.region import Region
from facemark.geometry.sampling import Cloud, unit

_SAMPLES_EACH, _FEWEST_SAMPLES = 12, 3000
_OUTLINE_POINTS = 200
_ROUNDS = 12
_GOLDEN_TURN = (3 - np.sqrt(5)) / 2


def spread_over(surface: Surface, outline: np.ndarray, count: int) -> np.ndarray:
    """Points (count, 3) within a closed outline (N, 3), on the surface that faces out of it.

    They wind outward from the middle like a sunflower's seeds, starting toward the outline's
    start, so like outlines give like points. The patch must be in view from one direction.
    """
    outline = at_fractions(outline, np.linspace(0, 1, _OUTLINE_POINTS + 1))
    centre = outline[:-1].mean(0)
    outline = outline - centre
    facing = np.cross(outline[:-1], outline[1:]).sum(0) / 2
    area, radius = float(np.linalg.norm(facing)), np.linalg.norm(outline, axis=1).max()
    if not area > 0.02 * radius**2:
        raise FacemarkError("The outline encloses no area. Draw it once round the patch.")
    spacing = np.sqrt(area / max(_SAMPLES_EACH * count, _FEWEST_SAMPLES))
    region = Region(surface, centre, 1.3 * radius, spacing)
    rim = region.under(outline)
    facing = unit(facing) * np.sign(region.cloud.normals[rim].sum(0) @ facing)
    flat = np.linalg.svd(facing[None])[2][1:].T  # (3, 2)
    within = region.cloud[_enclosed(region, rim, outline @ flat, flat, facing)]
    if len(within) < 3 * count:
        raise FacemarkError("Too little of the surface lies within the outline.")

    numbers = np.arange(count)
    seeds = np.sqrt((numbers + 0.5) / count)[:, None] * at_fractions(
        outline, numbers * _GOLDEN_TURN % 1
    )
    rows = KDTree(within.points @ flat).query(seeds @ flat)[1]
    return region.projected(_relaxed(within, rows)) + centre


def _enclosed(
    region: Region, rim: np.ndarray, outline: np.ndarray, flat: np.ndarray, facing: np.ndarray
) -> np.ndarray:
    """Rows of the samples inside the outline (N, 2) that are joined to its own samples, `rim`."""
    x, y = (region.cloud.points @ flat).T
    inside = np.zeros(len(x), bool)
    for (x0, y0), (x1, y1) in pairwise(outline):  # an odd number of crossings is inside
        is_left = (x1 - x0) * (y - y0) > (x - x0) * (y1 - y0)
        inside ^= ((y0 > y) != (y1 > y)) & (is_left == (y1 > y0))
    inside &= region.cloud.normals @ facing > 0
    rows = np.union1d(np.flatnonzero(inside), rim)
    pieces = connected_components(region.steps.tocsr()[rows][:, rows], directed=False)[1]
    return rows[np.isin(pieces, pieces[np.isin(rows, rim)]) & inside[rows]]


def _relaxed(within: Cloud, rows: np.ndarray) -> Cloud:
    """Each of the samples `rows`, moved to the middle of the area that is nearest to it."""
    points, tree = within.points[rows], KDTree(within.points)
    for _ in range(_ROUNDS):
        owners = KDTree(points).query(within.points)[1]
        counts = np.bincount(owners, minlength=len(points))[:, None]
        sums = np.column_stack([np.bincount(owners, each, len(points)) for each in within.points.T])
        # One that shares its place with another owns nothing, and starts again in the widest gap.
        idle = np.flatnonzero(counts == 0)
        points = sums / np.maximum(counts, 1)
        gaps = np.linalg.norm(within.points - points[owners], axis=1)
        points[idle] = within.points[np.argsort(-gaps)[: len(idle)]]
    return Cloud(points, within.normals[tree.query(points)[1]])
