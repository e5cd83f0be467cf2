"""The size of a closed outline, such as the rim of a defect."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OutlineSize:
    """In the points' own unit. Area and width are taken in the plane that fits them best."""

    area: float  # NaN if the outline crosses itself
    perimeter: float
    length: float  # between the two points that lie farthest apart
    width: float  # at right angles to that


def outline_size(points: np.ndarray) -> OutlineSize:
    """Of three or more points (N, 3) in order, joined by straight lines."""
    centred = points - points.mean(axis=0)
    flat = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T @ [1, 1j]
    chords = np.linalg.norm(points[:, None] - points, axis=2)
    first, last = np.unravel_index(chords.argmax(), chords.shape)
    axis = np.exp(1j * np.angle(flat[last] - flat[first]))
    area = abs(_cross(flat, np.roll(flat, -1)).sum()) / 2
    return OutlineSize(
        np.nan if _crosses_itself(flat) else float(area),
        float(np.linalg.norm(points - np.roll(points, -1, axis=0), axis=1).sum()),
        float(chords.max()),
        float(np.ptp(_cross(axis, flat))),
    )


def _crosses_itself(starts: np.ndarray) -> bool:
    ends = np.roll(starts, -1)
    along = (ends - starts)[:, None]
    straddles = _cross(along, starts - starts[:, None]) * _cross(along, ends - starts[:, None]) < 0
    apart = ~np.eye(len(starts), dtype=bool)
    apart &= np.roll(apart, 1, axis=1) & np.roll(apart, -1, axis=1)  # neighbours share a corner
    return bool((straddles & straddles.T & apart).any())


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of points in a plane, as complex numbers."""
    return (np.conj(a) * b).imag
