"""The construction behind each `Kind` of measurement, which says what points it takes.

All is for Q specimens at once. Lengths keep the points' unit, and angles are in degrees.
"""

from collections.abc import Callable

import numpy as np

from facemark.anatomy.protocol import Kind
from facemark.geometry.curves import arcs

# From one (Q, 3) array a point: the values (Q,), and K pairs of (Q, 3) that show them.
Built = tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]
_NUDGE_MM = 0.01


def construct(kind: Kind, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values (Q,) of points (Q, N, 3), and the segments (Q, K, 2, 3) that show them."""
    if kind.is_along_a_curve:
        built = [arcs.construct(kind, each) for each in points]
        return np.array([value for value, _ in built]), np.array([lines for _, lines in built])
    values, segments = CONSTRUCTIONS[kind](*points.swapaxes(0, 1))
    return values, np.array(segments).transpose(2, 0, 1, 3)


def sensitivities(kind: Kind, points_mm: np.ndarray) -> np.ndarray:
    """The most (Q, N) that a value changes when each of its points (Q, N, 3) moves a millimetre."""
    (a, b, *others), one = points_mm.swapaxes(0, 1), np.ones(len(points_mm))
    shares: list[np.ndarray]
    match kind:
        case Kind.DISTANCE:
            shares = [one, one]
        case Kind.MEAN_DISTANCE:
            shares = [one, one / 2, one / 2]
        case Kind.CROSS_DISTANCE:
            tilt = abs(_along(b - a, others[1] - others[0]))
            shares = [one, one, tilt, tilt]
        case Kind.HEIGHT:  # each point of the plane counts by how near the foot is to it
            first, second = others[0] - b, others[1] - b
            normal = np.cross(first, second)
            u, v = _along(np.cross(a - b, second), normal), _along(np.cross(first, a - b), normal)
            shares = [one, abs(1 - u - v), abs(u), abs(v)]
        case Kind.ARC | Kind.SUBTENSE | Kind.FRACTION | Kind.APEX_ANGLE:
            return np.array([arcs.sensitivities(kind, each) for each in points_mm])
        case Kind.ANGLE:
            first, last, across = np.linalg.norm([a - b, others[0] - b, a - others[0]], axis=2)
            shares = list(np.degrees([1 / first, across / (first * last), 1 / last]))
        case _:
            return _by_nudging(kind, points_mm)
    return np.array(shares).T


def _by_nudging(kind: Kind, points_mm: np.ndarray) -> np.ndarray:
    shape = points_mm.shape[1:]
    nudges = _NUDGE_MM * np.eye(3 * shape[0]).reshape(-1, *shape)
    nudged = construct(kind, (points_mm[:, None] + nudges).reshape(-1, *shape))[0]
    changes = nudged.reshape(points_mm.shape) - construct(kind, points_mm)[0][:, None, None]
    return _length(changes) / _NUDGE_MM


def _distance(a: np.ndarray, *ends: np.ndarray) -> Built:
    """The mean, if there are several ends."""
    return np.mean([_length(end - a) for end in ends], axis=0), [(a, end) for end in ends]


def _cross_distance(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> Built:
    """Both ends slide along the axis onto the plane that halves it at right angles."""
    axis, middle = d - c, (c + d) / 2
    return _distance(*(end - _along(end - middle, axis)[:, None] * axis for end in (a, b)))


def _height(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> Built:
    normal = np.cross(c - b, d - b)
    return _distance(a, a - _along(a - b, normal)[:, None] * normal)


def _angle(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Built:
    return _between(a - b, c - b), [(b, a), (b, c)]


def _mean_subtense(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> Built:
    drops = [(each, _foot(each, a, d)) for each in (b, c)]
    return np.mean([_length(top - foot) for top, foot in drops], axis=0), [*drops, (a, d)]


def _line_angle(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> Built:
    return _between(a - b, d - c), [(b, a), (c, d)]


def _radial_angle(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> Built:
    first, second = _foot(c, a, b), _foot(d, a, b)
    return _between(c - first, d - second), [(first, c), (second, d), (a, b)]


def _outer_angle(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> Built:
    first, second = a - b, c - b
    opening = first / _length(first)[:, None] + second / _length(second)[:, None]
    angle = _between(first, second)
    return np.where(np.vecdot(opening, d - b) > 0, 360 - angle, angle), [(b, a), (b, c)]


def _span_angle(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, e: np.ndarray) -> Built:
    foot = _foot(c, d, e)
    half = (e - d) * (_length(b - a) / _length(e - d) / 2)[:, None]
    return _between(foot - half - c, foot + half - c), [(c, foot - half), (c, foot + half)]


CONSTRUCTIONS: dict[Kind, Callable[..., Built]] = {
    Kind.DISTANCE: _distance,
    Kind.MEAN_DISTANCE: _distance,
    Kind.CROSS_DISTANCE: _cross_distance,
    Kind.HEIGHT: _height,
    Kind.ANGLE: _angle,
    Kind.MEAN_SUBTENSE: _mean_subtense,
    Kind.LINE_ANGLE: _line_angle,
    Kind.RADIAL_ANGLE: _radial_angle,
    Kind.OUTER_ANGLE: _outer_angle,
    Kind.SPAN_ANGLE: _span_angle,
}


def _along(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """How far (Q,) each vector (Q, 3) reaches along its axis, in lengths of that axis."""
    return np.vecdot(vectors, axes) / np.vecdot(axes, axes)


def _foot(point: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return start + (end - start) * _along(point - start, end - start)[:, None]


def _between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """NaN where an arm has no length."""
    angles = np.degrees(np.arctan2(_length(np.cross(first, second)), np.vecdot(first, second)))
    return np.where(first.any(axis=-1) & second.any(axis=-1), angles, np.nan)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)
