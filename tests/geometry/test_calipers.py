"""On a jaw of round bars, whose measurements are known."""

from dataclasses import replace

import numpy as np
import pytest

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.formats.protocols import shipped_protocol
from facemark.geometry.calipers import take_contacts
from facemark.geometry.measurements import measure
from facemark.geometry.sampling import unit
from tests.disturbances import joined
from tests.shapes import ball, random_motion

SKULL, ANGLE, THICKNESS = shipped_protocol("skull"), 120, 10
RADIUS, UP = THICKNESS / 2, np.array([0, 0, 1.0])
ALONG = np.array([0, -np.cos(np.radians(ANGLE)), np.sin(np.radians(ANGLE))])
FORWARD = np.cross([1, 0, 0], ALONG)
CHIN, CORNER = np.array([0, -70, RADIUS]), np.array([45, 0, RADIUS])


def plate(corner, first, second):
    """All within RADIUS of a parallelogram."""
    sphere, edges = ball(RADIUS, 4), np.array([first, second])
    turned = sphere.vertices @ random_motion(np.random.default_rng(0)).rotation
    return Surface(corner + turned + (turned @ edges.T > 0) @ edges, sphere.triangles)


def half(side):
    mirror, name = np.array([side, 1, 1]), "LR"[side < 0]
    axis = CORNER - CHIN
    outward = unit(np.cross(axis, UP))
    bones = [plate(CHIN, axis, 20 * UP), plate(CORNER + 8 * ALONG, 44 * ALONG, 20 * FORWARD)]
    bones.append(plate(CORNER, 8 * ALONG, FORWARD))
    marks = {
        "ml": CHIN + 0.3 * axis + 8 * UP + RADIUS * outward,
        "iC": CHIN + 0.15 * axis + 25 * UP,
        "iM2": CHIN + 0.6 * axis + 25 * UP,
        "mmb": CHIN + 0.5 * axis - RADIUS * UP,
        "go": CORNER - RADIUS * unit(UP + FORWARD),
        "mr": CORNER + 28 * ALONG + 10 * FORWARD + [RADIUS, 0, 0],
        "cdl": CORNER + 50 * ALONG + [RADIUS, 0, 0],
        "cs": CORNER + (52 + RADIUS) * ALONG + 2 * FORWARD,
    }
    bones = [Surface(each.vertices * mirror, each.triangles[:, ::side]) for each in bones]
    return bones, {f"{code}_{name}": point * mirror for code, point in marks.items()}


def measured(seed, extra=(), lost=()):
    (left, left_marks), (right, right_marks) = half(1), half(-1)
    jaw, rng = joined(*left, *right, *extra), np.random.default_rng(seed)
    marks = {"me": CHIN - RADIUS * UP, **left_marks, **right_marks}
    marks = {code: point for code, point in marks.items() if code not in lost}
    motion = replace(random_motion(rng), scale=np.array(0.1))
    positions = motion(np.array(list(marks.values())) + rng.normal(0, 0.3, (len(marks), 3)))
    statuses = (Status.MANUAL,) * len(marks)
    landmarks = LandmarkSet("", tuple(marks), positions, statuses, positions[:, 0], unit=Unit.CM)
    contacts = take_contacts(SKULL, landmarks, Surface(motion(jaw.vertices), jaw.triangles))
    readings = measure(replace(landmarks, contacts=contacts), SKULL.measurements)
    return {each.measurement.code: each.value for each in readings if each.measurement.instrument}


HINGE = RADIUS / np.tan(np.radians(ANGLE / 2))  # behind and below the corner's centre
EXPECTED = {"HMF": 30, "TMF": THICKNESS, "WRB": 30, "XRH": 52 + RADIUS + HINGE}
EXPECTED |= {f"{code}_R": value for code, value in EXPECTED.items()}
EXPECTED |= {"MLN": 70 + RADIUS + HINGE, "MAN": ANGLE}


@pytest.mark.parametrize("seed", range(3))
def test_the_six_measurements_in_any_pose_and_unit(seed):
    assert measured(seed) == pytest.approx(EXPECTED, abs=0.4)


def test_a_bone_behind_the_ramus_is_not_touched():
    styloid = plate(CORNER + 5 * ALONG - (THICKNESS + 4) * FORWARD, 50 * ALONG, 0.1 * FORWARD)
    assert measured(0, [styloid]) == pytest.approx(EXPECTED, abs=0.4)


def test_the_mandibulometer_needs_both_sides():
    absent = {code for code, value in measured(0, lost=["go_R"]).items() if np.isnan(value)}
    assert absent == {"XRH", "XRH_R", "MLN", "MAN", "WRB_R"}
