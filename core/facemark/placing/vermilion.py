"""The edge of the lips' vermilion, which colour shows and shape only suggests."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.surface import Surface
from facemark.placing.judgement import Verdict
from facemark.placing.located import Located

_REACH_MM = 5.0  # further from the networks' estimate, an edge is something else
_SIDE_MM = 2.0  # compared on each side of an edge; a thin lip is little higher
_STEP_MM = 0.25  # between samples
_STRIP_MM, _STRIPS = 2.0, (-1, 0, 1)  # side by side; each must find the same edge
_LARGEST_SLOPE = 0.8  # of the edge, from one strip to the next
_LEAST_CONTRAST = 0.12  # half of that of the one real face that we could measure
_LEAST_SHARE = 0.6  # of the largest step; less is a blotch of the skin
_BLACK = 10  # added to each channel, so that the noise of dark pixels has no hue
_MOST_GREEN, _BLUES = 1.15, (0.15, 1.5)  # as shares of the red, in flesh of any tone and light
_DISAGREEMENT = "its colour and its shape disagree"


def on_vermilion_border(verdict: Verdict, surface: Surface, located: Located) -> Verdict:
    """Move the model's points of the lip line to where the skin turns red, if it plainly does."""
    model, sampled, back = located.model, located.sampled, located.estimate.view.pose.inverse()
    rows = [model.protocol.codes.index(code) for code in model.vermilion]
    rows = [row for row in rows if np.isfinite(verdict.positions[row, 0])]
    if not rows or (surface.colours is None and not surface.textures):
        return verdict
    size_mm, mm_per_unit = model.shape.size_mm, model.shape.size_mm / sampled.size
    starts_mm = sampled.to_scan(verdict.positions[rows]) * mm_per_unit
    points_mm, redness = _redness_near(surface, starts_mm, mm_per_unit)
    positions, reasons = verdict.positions.copy(), list(verdict.reasons)
    for row, start in zip(rows, starts_mm, strict=True):
        # The model's x runs along the mouth.
        axes = back.turn(np.array([model.vermilion[model.protocol.codes[row]], (1, 0, 0)]))
        if (move_mm := _to_edge(points_mm - start, redness, *axes)) is not None:
            positions[row] += move_mm / size_mm
            if np.linalg.norm(move_mm) > verdict.uncertainties_mm[row]:
                reasons[row] = _DISAGREEMENT
    return replace(verdict, positions=positions, reasons=tuple(reasons))


def _to_edge(
    offsets: np.ndarray, redness: np.ndarray, inward: np.ndarray, sideways: np.ndarray
) -> np.ndarray | None:
    """The offset (3,) of the edge, among samples at `offsets` (N, 3) in mm, if it is plain."""
    near = np.linalg.norm(offsets, axis=1) < 2 * _REACH_MM + _SIDE_MM
    offsets, redness = offsets[near], redness[near]
    heights, strips = offsets @ inward, np.round(offsets @ sideways / _STRIP_MM)
    edges = [_first_rise(heights[strips == strip], redness[strips == strip]) for strip in _STRIPS]
    if not (np.abs(np.diff(edges)) < _LARGEST_SLOPE * _STRIP_MM).all():
        return None
    on_edge = (strips == 0) & (np.abs(heights - np.mean(edges)) < 2 * _STEP_MM)
    return np.median(offsets[on_edge], 0) if on_edge.any() else None


def _first_rise(heights: np.ndarray, redness: np.ndarray) -> float:
    """The first height at which redness steps up, or NaN. The mouth's line may be a larger step."""
    edges = np.arange(-_REACH_MM, _REACH_MM, _STEP_MM)
    gaps = heights - edges[:, None]
    sides = np.array([(gaps > -_SIDE_MM) & (gaps <= 0), (gaps > 0) & (gaps < _SIDE_MM)])
    if not sides.any(2).all():  # a hole, or a part without colour
        return np.nan
    skin, lip = sides @ redness / sides.sum(2)
    rises = lip - skin
    plain = np.flatnonzero(rises > max(_LEAST_CONTRAST, _LEAST_SHARE * rises.max()))
    if not len(plain):
        return np.nan
    peak = plain[0] + rises[plain[0] : plain[0] + round(_SIDE_MM / _STEP_MM) + 1].argmax()
    return edges[peak] if 0 < peak < len(edges) - 1 else np.nan


def _redness_near(
    surface: Surface, centres_mm: np.ndarray, mm_per_unit: float
) -> tuple[np.ndarray, np.ndarray]:
    """Samples (N, 3) in mm around the centres, and their redness (N,).

    Blood absorbs green, so this is green against its two neighbours. In logarithms, that changes
    little with shade, tan or hair.
    """
    vertices = surface.vertices * mm_per_unit
    gaps = KDTree(centres_mm).query(vertices, distance_upper_bound=3 * _REACH_MM)[0]
    mouth = surface.part(np.isfinite(gaps)[surface.triangles].any(1))
    corners = mouth.vertices[mouth.triangles] * mm_per_unit
    a, b, c = corners.swapaxes(0, 1)
    areas = np.minimum(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2, (3 * _REACH_MM) ** 2)
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(len(areas)), rng.poisson(areas / _STEP_MM**2))
    weights = rng.dirichlet(np.ones(3), len(rows))[:, None]
    colours = np.full((len(rows), 3), np.nan)
    if mouth.colours is not None:
        colours = (weights @ mouth.colours[mouth.triangles[rows]])[:, 0]
    for texture in mouth.textures:
        uv = np.full((len(areas), 3, 2), np.nan)
        uv[texture.triangles] = texture.uv
        uv = (weights @ uv[rows])[:, 0]
        covered = np.isfinite(uv).all(1)
        colours[covered] = texture.colours_at(*uv[covered].T)
    known = np.isfinite(colours[:, 0]) & _is_flesh(colours + _BLACK)
    return (weights @ corners[rows])[known, 0], np.log(colours[known] + _BLACK) @ [1, -2, 1]


def _is_flesh(colours: np.ndarray) -> bool:
    """Whether most of colours (N, 3) could be. A mesh may be painted with a map of distances."""
    red, green, blue = colours[np.isfinite(colours[:, 0])].T
    could_be = (green < _MOST_GREEN * red) & (_BLUES[0] * red < blue) & (blue < _BLUES[1] * red)
    return bool(2 * could_be.sum() > len(could_be))
