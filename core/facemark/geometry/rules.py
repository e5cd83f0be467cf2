"""Finding on a surface the point that a rule defines. All is upright, and in millimetres."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facemark.anatomy.rule import Rule, Search
from facemark.geometry.neighbours import quick_tree
from facemark.geometry.patches import Patches, sheet_at
from facemark.geometry.sampling import Cloud, unit

Marks = Mapping[str, np.ndarray]  # positions (3,) by code; NaN where missing

_SOFTNESS = 0.12  # samples this close to the best share the decision, so that no voxel step does
_PEAK_WIDTH = 15.0
_SLICE = 1.0  # half the width of a sagittal slice
_EDGE_RADIUS, _EDGE_OFFSET = 5.0, 1.5  # half a disc has its centre 2.1 mm from the edge
_SHEET_CELL = 2.2  # joins a sparse cloud; the like faces of two bones lie a thickness apart
_IN_LINE = 1.5  # a sample this near a line lies on it
_SQUARELY = 0.5  # near an extreme the bone faces within 60 degrees of the rule's direction
_PAIR_DEPTH = 8.0  # in no vault is an end of the greatest breadth further inside its side's extreme
_RIM_BAND, _FEWEST_RIM_SLICES = 4.0, 5  # about the estimate; and enough to fit a parabola to
_FEWEST_PAIRS = 4  # to fix the midplane better than the reference plane's own pair does


class Ruling(NamedTuple):
    point: np.ndarray  # (3,)
    leeway: float = np.nan  # of an extreme: how widely the surface scores nearly as well
    gain: float = 0.0  # of an extreme: by how much it outdoes the estimate


def apply_rules(
    rules: Sequence[Rule], marks: Marks, patches: Patches, fixed: Collection[str] = ()
) -> dict[str, Ruling | None]:
    """Apply each rule whose own landmark is there, in order; None where one cannot decide.

    An end of a breadth whose other end is `fixed` is found square across from that.
    """
    marks, across = dict(marks), _across_midplane(marks)
    rule_of = {rule.code: rule for rule in rules}
    rulings: dict[str, Ruling | None] = {}

    def surface(rule: Rule) -> Cloud:
        return patches(_start(rule, marks), rule.reach_mm + _EDGE_RADIUS + 1)

    for rule in rules:
        if rule.code in rulings or np.isnan(marks[rule.code]).any():
            continue
        found: dict[str, Ruling | None] = {rule.code: None}
        is_pair = rule.search is Search.BREADTH
        if np.isnan([marks[code] for code in rule.points]).any():
            if is_pair:  # on half a skull, the end that is there is the side's own extreme
                alone = replace(rule, search=Search.EXTREME, points=())
                found[rule.code] = apply_rule(alone, marks, surface(rule))
        elif not is_pair:
            found[rule.code] = apply_rule(rule, marks, surface(rule))
        elif (other := rule_of.get(rule.points[0])) and other.code not in fixed:
            ends = _breadth((rule, other), marks, (surface(rule), surface(other)), across)
            found = dict(zip((rule.code, other.code), ends or (None, None), strict=True))
        else:
            found[rule.code] = _opposite(rule, marks, surface(rule), across)
        rulings |= found
        marks |= {code: ruling.point for code, ruling in found.items() if ruling}
    return rulings


def apply_rule(rule: Rule, marks: Marks, surface: Cloud) -> Ruling | None:
    """One point by itself, or None where the surface cannot decide, as at a hole or a cut.

    `marks` holds the estimate of the rule's own landmark and of those that it is built on.
    """
    direction = unit(np.array(rule.direction, float))
    parents = [marks[code] for code in rule.points]
    if not np.isfinite(parents).all():
        return None
    start = _start(rule, marks)
    sheet, searched = _searched(rule, start, surface)
    points = searched.points
    if len(points) == 0:
        return None

    match rule.search:
        case Search.HALFWAY:
            return _on_profile(points, start, unit(parents[1] - parents[0]), direction)
        case Search.LOWEST_ON_RIM:
            return _lowest_on_rim(points, start, direction)
        case Search.FARTHEST:
            scores = _distances_from(parents, points)
            gain = scores.max() - _distances_from(parents, start)
        case Search.EXTREME | Search.BREADTH:
            scores = points @ direction
            gain = scores.max() - start @ direction
    best = soft_peak(points, scores)
    if _at_an_edge(best, sheet):
        return None
    return Ruling(best, _leeway(points, scores, best), float(gain))


def _distances_from(parents: Sequence[np.ndarray], points: np.ndarray) -> np.ndarray:
    """Of points (..., 3) from one landmark, or from the line through two."""
    offsets, along = points - parents[0], unit(parents[-1] - parents[0])
    return np.linalg.norm(offsets - (offsets @ along)[..., None] * along, axis=-1)


def _start(rule: Rule, marks: Marks) -> np.ndarray:
    if rule.search is Search.HALFWAY:
        return np.mean([marks[code] for code in rule.points], 0)
    return marks[rule.code]


def _searched(rule: Rule, start: np.ndarray, surface: Cloud) -> tuple[np.ndarray, Cloud]:
    """The bone (N, 3) that faces the rule's way, and the part of it within the rule's bounds.

    An extreme keeps to the sheet that its estimate lies on, whatever lies beside the skull.
    """
    facing = surface.normals @ unit(np.array(rule.direction, float))
    if rule.search in (Search.HALFWAY, Search.LOWEST_ON_RIM):
        surface = surface[facing > 0]
    else:
        surface = surface[facing > _SQUARELY]
        surface = surface[sheet_at(surface.points, start, _SHEET_CELL)]
    offsets = surface.points - start
    allowed = ((offsets**2).sum(1) < rule.reach_mm**2) & rule.allows_heights(surface.points[:, 2])
    if rule.midline:
        allowed &= np.abs(offsets[:, 0]) < _SLICE
    return surface.points, surface[allowed]


def _across_midplane(marks: Marks) -> np.ndarray:
    """The midplane's normal (3,), to the left: the median direction of the left-right pairs."""
    lefts = [code for code in marks if code.endswith("_L") and f"{code[:-1]}R" in marks]
    chords = np.array([marks[code] - marks[f"{code[:-1]}R"] for code in lefts]).reshape(-1, 3)
    chords = chords[np.isfinite(chords[:, 0])]
    if len(chords) < _FEWEST_PAIRS:
        return np.array([1.0, 0, 0])
    weights = chords[:, 0] ** 2  # a long chord fixes a direction better
    return unit(np.quantile(unit(chords), 0.5, 0, weights=weights, method="inverted_cdf"))


def _breadth(
    rules: tuple[Rule, Rule], marks: Marks, surfaces: tuple[Cloud, Cloud], across: np.ndarray
) -> tuple[Ruling, Ruling] | None:
    """Both ends of the longest chord that runs along `across`."""
    outward = across * np.sign(across @ rules[0].direction)
    sheets, sides = [], []
    for rule, surface, way in zip(rules, surfaces, (outward, -outward), strict=True):
        sheet, side = _searched(rule, marks[rule.code], surface)
        if len(side) == 0:
            return None
        reaches = side.points @ way
        sheets.append(sheet)
        sides.append(side[reaches > reaches.max() - _PAIR_DEPTH])
    breadths = _distances_along(sides[0].points, -outward, sides[1])
    points, breadths = sides[0].points[breadths > 0], breadths[breadths > 0]
    if len(points) == 0:
        return None
    # Each chord is one row, so that both of its ends get the same weight.
    chords = np.hstack([points, points - breadths[:, None] * outward])
    ends = soft_peak(chords, breadths / 2, width=np.sqrt(2) * _PEAK_WIDTH).reshape(2, 3)
    if any(map(_at_an_edge, ends, sheets)):
        return None
    leeway = _leeway(points, breadths / 2, ends[0])
    gains = (ends - [marks[rule.code] for rule in rules]) @ outward * [1, -1]
    return Ruling(ends[0], leeway, gains[0]), Ruling(ends[1], leeway, gains[1])


def _opposite(rule: Rule, marks: Marks, surface: Cloud, across: np.ndarray) -> Ruling | None:
    outward, other = across * np.sign(across @ rule.direction), marks[rule.points[0]]
    side = _searched(rule, marks[rule.code], surface)[1]
    breadth = _distances_along(other[None], outward, side)[0] if len(side) else 0
    return Ruling(other + breadth * outward) if breadth > 0 else None


def _distances_along(starts: np.ndarray, way: np.ndarray, side: Cloud) -> np.ndarray:
    """How far (N,) it is from starts (N, 3) along `way` to the outside of `side`; 0 for a miss."""
    flatten = np.linalg.svd(way[None])[2][1:].T
    tree = quick_tree(side.points @ flatten)
    gaps, rows = tree.query(starts @ flatten, [1, 2, 3], distance_upper_bound=_IN_LINE)
    distances = np.where(np.isfinite(gaps), (side.points @ way).take(rows, mode="clip"), np.nan)
    distances -= (starts @ way)[:, None]
    outermost = distances > np.fmax.reduce(distances, 1, keepdims=True) - _SLICE
    return np.where(outermost, distances, 0).sum(1) / outermost.sum(1).clip(min=1)


def _leeway(points: np.ndarray, scores: np.ndarray, best: np.ndarray) -> float:
    rivals = points[scores > scores.max() - _SOFTNESS]
    return float(np.sqrt(((rivals - best) ** 2).sum(1).mean() + _SLICE**2)) / 2


def soft_peak(
    points: np.ndarray, scores: np.ndarray, softness: float = _SOFTNESS, width: float = _PEAK_WIDTH
) -> np.ndarray:
    """The middle (3,) of the points (N, 3) that score about as well as the best, and lie by it."""
    same_peak = np.linalg.norm(points - points[scores.argmax()], axis=1) < width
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
    band = np.linalg.norm((points - start)[:, 1:], axis=1) < _RIM_BAND
    sections = [points[band & (slices == each)] for each in np.unique(slices[band])]
    rim = np.array([soft_peak(section, section @ jutting) for section in sections])
    if len(rim) < _FEWEST_RIM_SLICES:
        return None
    depth, height = (np.polynomial.Polynomial.fit(rim[:, 0], rim[:, axis], 2) for axis in (1, 2))
    across = np.linspace(rim[:, 0].min(), rim[:, 0].max(), 100)
    lowest = height(across).argmin()
    if lowest in (0, len(across) - 1):
        return None
    return Ruling(np.array([across[lowest], depth(across[lowest]), height(across[lowest])]))
