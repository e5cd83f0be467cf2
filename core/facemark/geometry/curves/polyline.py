"""Lines through points (N, 3), in order."""

import numpy as np

from facemark.anatomy.curves import CurvePoints, Form


def distances_along(line: np.ndarray) -> np.ndarray:
    """(N,) from the first point."""
    return np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())


def at_fractions(line: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """The points (M, 3) at those shares of its length."""
    along = distances_along(line)
    return np.column_stack([np.interp(fractions * along[-1], along, axis) for axis in line.T])


def fractions_of(curve: CurvePoints) -> np.ndarray:
    """Where its semilandmarks lie, at equal steps. An anchor takes the place of one."""
    has_last = bool(curve.end) or curve.form is Form.CLOSED
    steps = np.linspace(0, 1, len(curve.codes) + bool(curve.start) + has_last)
    return steps[bool(curve.start) :][: len(curve.codes)]


def spline_through(points: np.ndarray, steps: int = 12) -> np.ndarray:
    """A smooth line with `steps` pieces between neighbours, which does not cut a bend short."""
    from scipy.interpolate import CubicSpline

    along, rows = np.unique(distances_along(points), return_index=True)
    if len(rows) < 2:
        return points
    places = np.linspace(0, len(rows) - 1, steps * (len(rows) - 1) + 1)
    return CubicSpline(along, points[rows])(np.interp(places, np.arange(len(rows)), along))
