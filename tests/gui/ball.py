"""A specimen whose every point is known."""

import numpy as np

from facemark.anatomy.protocol import Landmark, Measurement, Protocol
from facemark.anatomy.surface import Surface
from tests.shapes import ball

# On a hollow ball of radius 50, which the window first shows from +z with +y up.
SPOTS = {"front": (0, 0, 50), "upper": (0, 30, 40), "side": (40, 0, 30), "back": (0, 0, -50)}
BALL = Protocol(
    "ball",
    tuple(Landmark(code, f"the {code}", f"Where the {code} is.") for code in SPOTS),
    measurements=(Measurement("DIA", ("front", "back"), mean_mm=80, sd_mm=2),),
)
POSITIONS = np.array(list(SPOTS.values()), float)
LARGE = ball(50, detail=4)
SMALL = Surface(ball(20, detail=4).vertices + np.array([90, 0, 0]), LARGE.triangles)


def hollow_ball(hole=0.0):
    """With a `hole` of that radius through the outer wall, at x = -20 on the near side."""
    outer, inner = ball(50, detail=5), ball(40, detail=3)
    centres = outer.vertices[outer.triangles].mean(axis=1)
    kept = (np.hypot(centres[:, 0] + 20, centres[:, 1]) >= hole) | (centres[:, 2] < 0)
    triangles = np.vstack([outer.triangles[kept], inner.triangles + len(outer.vertices)])
    return Surface(np.vstack([outer.vertices, inner.vertices]), triangles)
