from dataclasses import replace

import numpy as np
import pytest

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.formats.protocols import shipped_protocol
from facemark.geometry.construction import follow
from facemark.geometry.sampling import unit
from tests.shapes import ball, random_motion

SKULL, CENTRE, RADIUS = shipped_protocol("skull"), np.array([0, 0, 40.0]), 80
AIMS = {  # from the centre of a ball, whose Frankfort plane lies 40 mm below that
    **{"po_L": (3**0.5, 0, -1), "po_R": (-(3**0.5), 0, -1), "or_L": (0, -(3**0.5), -1)},
    **{"n": (0, -1, 0.3), "mn": (0, -1, 0.15), "rhi": (0, -1, 0), "g": (0, -1, 0.1)},
    **{"op": (0, 1, 0), "v": (0, 0, 1), "eu_L": (1, 0, 0), "eu_R": (-1, 0, 0)},
}
SPHERE = ball(RADIUS, 7)


def on_ball(aim):
    return CENTRE + RADIUS * unit(np.array(aim, float))


def followed(moves, fixed=(), without=(), triangles=SPHERE.triangles):
    """The points that follow, worked out in a random pose and in centimetres."""
    motion = replace(random_motion(np.random.default_rng(0)), scale=np.array(0.1))
    aims = {code: aim for code, aim in (AIMS | moves).items() if code not in without}
    positions = motion(np.array(list(map(on_ball, aims.values()))))
    statuses = (Status.PREDICTED,) * len(aims)
    landmarks = LandmarkSet("", tuple(aims), positions, statuses, np.ones(len(aims)), unit=Unit.CM)
    surface = Surface(motion(SPHERE.vertices + CENTRE), triangles)
    found = follow(SKULL, landmarks, surface, moves, fixed)
    return {code: motion.inverse()(point[None])[0] for code, point in found.items()}


@pytest.mark.parametrize("without", [(), ("po_L",)])
@pytest.mark.parametrize("triangles", [SPHERE.triangles, SPHERE.triangles[:, ::-1]])
def test_a_halfway_point_follows_with_or_without_the_plane(without, triangles):
    found = followed({"rhi": (0, -1, -0.3)}, without=without, triangles=triangles)
    assert list(found) == ["mn"]
    assert found["mn"] == pytest.approx(on_ball((0, -1, 0)), abs=0.2)


def test_it_follows_on_a_point_cloud():
    found = followed({"rhi": (0, -1, -0.3)}, triangles=SPHERE.triangles[:0])
    assert found["mn"] == pytest.approx(on_ball((0, -1, 0)), abs=0.2)


def test_opisthocranion_follows_glabella():
    found = followed({"g": (0, -1, -0.2)})
    assert found["op"] == pytest.approx(on_ball((0, 1, 0.2)), abs=1.5)


def test_a_euryon_follows_the_other_square_across():
    found = followed({"eu_L": (1, 0.1, 0.2)})
    assert found["eu_R"] == pytest.approx(on_ball((-1, 0.1, 0.2)), abs=0.3)


def test_the_vertex_follows_the_plane_and_what_is_still_right_stays():
    found = followed({"or_L": (0, -1, -0.4)}, fixed=["op"])
    assert list(found) == ["v"]
    front = on_ball((0, -1, -0.4))
    assert found["v"] == pytest.approx(on_ball((0, front[2], -front[1])), abs=1)


def test_a_point_that_a_person_placed_stays():
    assert followed({"rhi": (0, -1, -0.3)}, fixed=["mn"]) == {}
