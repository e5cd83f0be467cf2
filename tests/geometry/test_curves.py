import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from facemark.anatomy.curves import CurveDefinition, Form, Guide
from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Volume
from facemark.errors import FacemarkError
from facemark.geometry.curves.patch import spread_over
from facemark.geometry.curves.polyline import distances_along, fractions_of, spline_through
from facemark.geometry.curves.tracing import Tracer
from facemark.geometry.sampling import unit

BALL = trimesh.creation.icosphere(5, 50)
FAR = np.array([900.0, -40, 7])


def shell(thickness=0.5):
    """A hollow ball, with a wall thinner than the samples are apart."""
    vertices = np.vstack([BALL.vertices, BALL.vertices * (1 - thickness / 50)])
    return Surface(
        vertices + FAR, np.vstack([BALL.faces, BALL.faces[:, ::-1] + len(BALL.vertices)])
    )


def sheet(height):
    x, y = np.mgrid[-30:30:121j, -30:30:121j].reshape(2, -1)
    first = np.arange(121**2).reshape(121, 121)[:-1, :-1].ravel()
    triangles = np.r_[first[:, None] + [0, 121, 122], first[:, None] + [0, 122, 1]]
    return Surface(np.c_[x, y, height(x, y) - (x**2 + y**2) / 200], triangles)


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_takes_the_shortest_way_and_keeps_to_its_wall(seed):
    turn = Rotation.random(rng=seed)
    line = Tracer(shell()).trace(turn.apply([[50.0, 0, 0], [0, 50, 0]]) + FAR).points
    line = turn.inv().apply(line - FAR)
    assert np.linalg.norm(line, axis=1) == pytest.approx(50, abs=0.03)
    assert np.abs(line[:, 2]).max() < 1
    assert distances_along(line)[-1] == pytest.approx(25 * np.pi, rel=0.002)


@pytest.mark.parametrize(("guide", "sign"), [(Guide.RIDGE, 1), (Guide.SUTURE, -1)])
@pytest.mark.parametrize("is_mesh", [True, False])
def test_a_curve_snaps_to_a_ridge_or_a_groove(guide, sign, is_mesh):
    def bend(x):
        return 7 * np.cos(x * np.pi / 40)

    surface = sheet(lambda x, y: sign * 0.8 * np.exp(-((y - bend(x)) ** 2) / 3))
    surface = surface if is_mesh else Surface(surface.vertices, surface.triangles[:0])
    if not is_mesh:  # a cloud's outside is taken to be the side away from its middle
        surface = Surface(
            np.r_[surface.vertices, surface.vertices - [0, 0, 200]], surface.triangles
        )
    clicks = np.array([[-20, 0, sign * 0.8 - 2], [20, 0, sign * 0.8 - 2]])
    x, y, _ = Tracer(surface).trace(clicks, guide).points.T
    assert np.abs(y - bend(x)).max() < 1
    assert np.abs(Tracer(surface).trace(clicks).points[:, 1]).max() < 3


def test_in_a_ct_a_curve_follows_a_suture_that_the_surface_does_not_show():
    y, x = np.mgrid[-30:30:121j, -30:30:121j]
    density = 1400 - 500 * np.exp(-((y - 7 * np.cos(x * np.pi / 40)) ** 2))
    origins = np.array([[-30.0, -30, -20], [-30, -30, 5]])
    volume = Volume(np.array([density] * 2), origins, np.array([0, 0.5, 0]), np.array([0.5, 0, 0]))
    clicks = np.array([[-20.0, 0, -2], [20, 0, -2]])
    x, y, _ = Tracer(sheet(lambda x, y: 0), volume).trace(clicks, Guide.SUTURE).points.T
    assert np.abs(y - 7 * np.cos(x * np.pi / 40)).max() < 1


def test_no_curve_leaps_between_two_bones():
    vertices = np.vstack([BALL.vertices, BALL.vertices + np.array([130, 0, 0])])
    two = Surface(vertices, np.vstack([BALL.faces, BALL.faces + len(BALL.vertices)]))
    with pytest.raises(FacemarkError, match="No surface leads"):
        Tracer(two).trace(np.array([[50.0, 0, 0], [80, 0, 0]]))


def test_semilandmarks_are_equally_spaced_and_never_repeat_an_anchor():
    def places(**more):
        return fractions_of(CurveDefinition("c", 3, **more).points).tolist()

    assert places() == [0, 0.5, 1]
    assert places(start="a", end="b") == places(start="a", form=Form.CLOSED) == [0.25, 0.5, 0.75]
    assert places(end="b") == places(form=Form.CLOSED) == pytest.approx([0, 1 / 3, 2 / 3])


def test_a_spline_gives_the_arc_that_chords_cut_short():
    angles = np.linspace(0, 2, 6)
    points = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    assert distances_along(spline_through(points))[-1] == pytest.approx(2, rel=1e-3)


def test_a_patch_is_even_within_its_outline_and_alike_in_any_pose():
    angles, found = np.linspace(0, 2 * np.pi, 60), []
    outline = 50 * unit(np.c_[np.cos(angles), 0.7 * np.sin(angles), 0 * angles + 0.8])
    for turn in Rotation.random(2, rng=0):
        points = spread_over(shell(), turn.apply(outline) + FAR, 40)
        found.append(points := turn.inv().apply(points - FAR))
        assert np.linalg.norm(points, axis=1) == pytest.approx(50, abs=0.03)
        assert (np.hypot(points[:, 0], points[:, 1] / 0.7) < points[:, 2] / 0.8).all()
        gaps = KDTree(points).query(points, [2])[0]
        assert gaps.min() > 0.65 * gaps.max()
    assert np.linalg.norm(found[0] - found[1], axis=1).mean() < 0.2 * gaps.mean()
    with pytest.raises(FacemarkError, match="no area"):
        spread_over(shell(), np.r_[outline[:3], outline[2::-1]] + FAR, 40)
