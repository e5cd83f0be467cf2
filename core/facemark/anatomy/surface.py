"""A triangle mesh or a point cloud."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np


class Layer(StrEnum):
    BONE = "bone"
    SKIN = "skin"


@dataclass(frozen=True, eq=False)
class Surface:
    """Geometry in the frame and unit of its scan. Every vertex is finite."""

    vertices: np.ndarray  # (V, 3) float
    triangles: np.ndarray  # (T, 3) int; T is 0 for a point cloud
