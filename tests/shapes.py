"""A made-up, left-right symmetric anatomy with landmarks on its knobs."""

import numpy as np
import pyvista
from scipy.spatial.transform import Rotation

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from facemark.geometry.sampling import unit

# Direction, height and width of each knob.
KNOBS = {
    "snout": ((0, 1, 0.1), 0.5, 0.3),
    "crest": ((0, -0.3, 1), 0.3, 0.15),
    "pit": ((0, -0.4, -1), -0.3, 0.25),
    "ear_L": ((1, -0.5, 0.4), 0.45, 0.2),
    "ear_R": ((-1, -0.5, 0.4), 0.45, 0.2),
    "eye_L": ((0.7, 0.7, 0.4), -0.2, 0.18),
    "eye_R": ((-0.7, 0.7, 0.4), -0.2, 0.18),
}
CODES = tuple(KNOBS)


def ball(radius=1.0, detail=4):
    sphere = pyvista.Icosphere(radius=radius, nsub=detail)
    return Surface(np.array(sphere.points, float), np.array(sphere.regular_faces))


def random_motion(rng, shift=100):
    return Similarity.of(Rotation.random(rng=rng).as_matrix(), shift=rng.normal(0, shift, 3))


def knobbly(seed):
    """One individual, about 70 mm long, in a random pose: its scan and its landmarks."""
    rng = np.random.default_rng(seed)
    sphere = ball(detail=5)
    aims, heights, widths = map(np.array, zip(*KNOBS.values(), strict=True))
    aims = unit(unit(aims) + rng.normal(0, 0.05, aims.shape))
    axes, motion = np.array([22, 30, 18]) * rng.normal(1, 0.04, 3), random_motion(rng)

    def onto_shape(directions):
        gaps = np.linalg.norm(directions[:, None] - aims, axis=2)
        return motion(directions * (1 + np.exp(-((gaps / widths) ** 2)) @ heights)[:, None] * axes)

    name, count = f"knobbly{seed}", len(CODES)
    landmarks = LandmarkSet(
        name, CODES, onto_shape(aims), (Status.MANUAL,) * count, np.full(count, np.nan)
    )
    return Scan(name, Surface(onto_shape(sphere.vertices), sphere.triangles)), landmarks
