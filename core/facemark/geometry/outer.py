"""Which samples of a surface can be seen from outside.

The inner table, the sinuses and spongy bone hold over half of a CT skull's area, and a surface
scan has none of them. Leaving them out makes the two alike.
"""

import numpy as np

from facemark.geometry.sampling import Cloud, unit

_AXES = 16  # each is looked along from both ends
_PIXEL = 2.5  # in sample spacings: wide enough that a wall has no gaps
_MOST_PIXELS = 2000


def exposure(cloud: Cloud, spacing: float) -> np.ndarray:
    """From how many of 32 directions the front of each sample is in view: (N,) int."""
    return _views(cloud, spacing, depth_tolerance=2 * _PIXEL * spacing)[0]


def face_outward(cloud: Cloud, spacing: float) -> Cloud:
    """Turn normals of arbitrary sign toward the side that is more in view."""
    front, back = _views(cloud, spacing, depth_tolerance=_PIXEL * spacing)
    return Cloud(cloud.points, np.where((back > front)[:, None], -cloud.normals, cloud.normals))


def _views(cloud: Cloud, spacing: float, depth_tolerance: float) -> np.ndarray:
    """Count, with depth buffers, the views (2, N) of each sample's front and of its back."""
    points = np.ascontiguousarray((cloud.points - cloud.points.mean(0, float)).T, np.float32)
    normals = np.ascontiguousarray(cloud.normals.T)
    radius = float(np.sqrt((points**2).sum(0).max()))
    pixel = max(_PIXEL * spacing, 2 * radius / _MOST_PIXELS)
    width = int(2 * radius / pixel) + 2
    views = np.zeros((2, len(cloud)), np.uint8)
    for camera in _cameras():
        x, y, depth = camera @ points
        pixels = ((x + radius) / pixel).astype(np.int32) * width
        pixels = (pixels + ((y + radius) / pixel).astype(np.int32)).astype(np.intp)
        facing = camera[2] @ normals > 0
        for toward, front in ((depth, facing), (-depth, ~facing)):
            nearest = np.full(width * width, -np.inf, np.float32)
            np.maximum.at(nearest, pixels, toward)
            seen = nearest.take(pixels) - toward < depth_tolerance
            views[0] += seen & front
            views[1] += seen & ~front
    return views


def _cameras() -> np.ndarray:
    """Rotations (16, 3, 3) whose last rows spiral evenly over a hemisphere."""
    steps = np.arange(_AXES) + 0.5
    z, angle = steps / _AXES, steps * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    axes = np.stack([ring * np.cos(angle), ring * np.sin(angle), z], 1)
    across = unit(np.cross(axes, [0, 0, 1]))
    return np.stack([across, np.cross(axes, across), axes], 1).astype(np.float32)
