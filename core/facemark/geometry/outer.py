"""Which samples of a surface can be seen from outside.

The inner table, the sinuses and spongy bone hold over half of a CT skull's area, and a surface
scan has none of them. Leaving them out makes the two alike.
"""

from threading import Lock

import numpy as np

from facemark.geometry.sampling import Cloud, unit
from facemark.threads import in_parallel

_AXES = 16  # each is looked along from both ends
_PIXEL = 2.5  # in sample spacings: wide enough that a wall has no gaps
_MOST_PIXELS = 2000  # across, so that float32 can number them all


def exposure(cloud: Cloud, spacing: float) -> np.ndarray:
    """From how many of 32 directions the front of each sample is in view: (N,) uint8."""
    return _views(cloud, spacing, depth_tolerance=2 * _PIXEL * spacing)[0]


def face_outward(cloud: Cloud, spacing: float) -> Cloud:
    """Turn normals of arbitrary sign toward the side that is more in view."""
    front, back = _views(cloud, spacing, depth_tolerance=_PIXEL * spacing)
    return Cloud(cloud.points, np.where((back > front)[:, None], -cloud.normals, cloud.normals))


def _views(cloud: Cloud, spacing: float, depth_tolerance: float) -> np.ndarray:
    """Count, with depth buffers, the views (2, N) of each sample's front and of its back."""
    points, normals = cloud.points.T.copy(), cloud.normals.T.copy()
    np.subtract(points, points.mean(1, float, keepdims=True), points)
    radius = float(np.sqrt((points**2).sum(0).max()))
    pixel = max(_PIXEL * spacing, 2 * radius / _MOST_PIXELS)
    width = int(2 * radius / pixel) + 2

    views, lock = np.zeros((2, len(cloud)), np.uint8), Lock()

    def look(camera: np.ndarray) -> None:
        x, y, depth = seen = camera @ points
        seen[:2] += radius
        seen[:2] /= pixel
        np.floor(seen[:2], seen[:2])
        x *= width
        x += y
        pixels, facing = x.astype(np.intp), camera[2] @ normals > 0
        for front in (facing, ~facing):
            nearest = np.full(width * width, -np.inf, np.float32)
            np.maximum.at(nearest, pixels, depth)
            shown = np.subtract(nearest.take(pixels), depth, y) < depth_tolerance
            with lock:
                views[0] += shown & front
                views[1] += shown & ~front
            depth *= -1

    in_parallel(look, _cameras())
    return views


def _cameras() -> np.ndarray:
    """Rotations (16, 3, 3) whose last rows spiral evenly over a hemisphere."""
    steps = np.arange(_AXES) + 0.5
    z, angle = steps / _AXES, steps * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    axes = np.stack([ring * np.cos(angle), ring * np.sin(angle), z], 1)
    across = unit(np.cross(axes, [0, 0, 1]))
    return np.stack([across, np.cross(axes, across), axes], 1).astype(np.float32)
