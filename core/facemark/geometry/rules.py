"""Finding on a surface the point that a rule defines. All is in Frankfort millimetres."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from facemark.anatomy.rule import Rule, Search
from facemark.geometry.sampling import Cloud, unit

_SOFTNESS = 0.12  # samples this close to the best share the decision, so that no voxel step does
_PEAK_WIDTH = 15.0
_SLICE = 1.0  # half the width of a sagittal slice
_EDGE_RADIUS, _EDGE_OFFSET = 5.0, 1.5  # half a disc has its centre 2.1 mm from the edge


class Ruling(NamedTuple):
    point: np.ndarray  # (3,)
    leeway: float = np.nan  # of an extreme: how widely the surface scores nearly as well


def apply_rule(rule: Rule, marks: Mapping[str, np.ndarray], surface: Cloud) -> Ruling | None:
    """The point, or None where the surface cannot decide, as at a hole or a cut.

    `marks` holds the estimate of the rule's own landmark and of those that it is built on.
    """
    direction = unit(np.array(rule.direction, float))
    parents = [marks[code] for code in rule.points]
    if not np.isfinite(parents).all():
        return None
    start = np.mean(parents, 0) if rule.search is Search.HALFWAY else marks[rule.code]
    surface = surface[surface.normals @ direction > 0]
    offsets, heights = surface.points - start, surface.points[:, 2]
    allowed = (offsets**2).sum(1) < rule.reach_mm**2
    if rule.midline:
        allowed &= np.abs(offsets[:, 0]) < _SLICE
    if rule.above_mm is not None:
        allowed &= heights > rule.above_mm
    if rule.below_mm is not None:
        allowed &= heights < rule.below_mm
    points = surface.points[allowed]
    if len(points) == 0:
        return None

    match rule.search:
        case Search.HALFWAY:
            return _on_profile(points, start, unit(parents[1] - parents[0]), direction)
        case Search.LOWEST_ON_RIM:
            return _lowest_on_rim(points, start, direction)
        case Search.FARTHEST:
            scores = np.linalg.norm(points - parents[0], axis=1)
        case Search.EXTREME:
            scores = points @ direction
    best = soft_peak(points, scores)
    if _at_an_edge(best, surface.points):
        return None
    rivals = points[scores > scores.max() - _SOFTNESS]
    return Ruling(best, float(np.sqrt(((rivals - best) ** 2).sum(1).mean() + _SLICE**2)) / 2)


def soft_peak(points: np.ndarray, scores: np.ndarray, softness: float = _SOFTNESS) -> np.ndarray:
    """The middle (3,) of the points (N, 3) that score about as well as the best, and lie by it."""
    same_peak = np.linalg.norm(points - points[scores.argmax()], axis=1) < _PEAK_WIDTH
    return np.average(points, 0, same_peak * np.exp((scores - scores.max()) / softness))


def _at_an_edge(point: np.ndarray, points: np.ndarray) -> bool:
    around = points[np.linalg.norm(points - point, axis=1) < _EDGE_RADIUS]
    return len(around) == 0 or bool(np.linalg.norm(around.mean(0) - point) > _EDGE_OFFSET)


def _on_profile(
    points: np.ndarray, middle: np.ndarray, along: np.ndarray, outward: np.ndarray
) -> Ruling | None:
    outward = unit(outward - (outward @ along) * along)
    heights = (points - middle) @ outward
    in_line = np.linalg.norm(points - middle - heights[:, None] * outward, axis=1) < _SLICE
    if not in_line.any():
        return None
    outermost = heights[in_line] > heights[in_line].max() - _SLICE
    return Ruling(middle + heights[in_line][outermost].mean() * outward)


def _lowest_on_rim(points: np.ndarray, start: np.ndarray, jutting: np.ndarray) -> Ruling | None:
    """Trace the rim slice by slice, and take the bottom of a parabola through it."""
    slices = np.round((points[:, 0] - start[0]) / (2 * _SLICE))
    # Only a narrow band at the estimate's depth: further in, the floor may stand higher.
    band = np.linalg.norm((points - start)[:, 1:], axis=1) < 4
    sections = [points[band & (slices == each)] for each in np.unique(slices[band])]
    rim = np.array([soft_peak(section, section @ jutting) for section in sections])
    if len(rim) < 5:
        return None
    depth, height = (np.polynomial.Polynomial.fit(rim[:, 0], rim[:, axis], 2) for axis in (1, 2))
    across = np.linspace(rim[:, 0].min(), rim[:, 0].max(), 100)
    lowest = height(across).argmin()
    if lowest in (0, len(across) - 1):
        return None
    return Ruling(np.array([across[lowest], depth(across[lowest]), height(across[lowest])]))
