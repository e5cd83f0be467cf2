import numpy as np
import pytest
import pyvista
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from facemark.anatomy.surface import Surface
from facemark.geometry.rays import RayCaster
from facemark.geometry.sampling import unit
from tests.shapes import ball, knobbly


@pytest.fixture(scope="module")
def shape():
    surface = knobbly(0)[0].surface
    return RayCaster.of(surface), pyvista.PolyData.from_regular_faces(*_arrays(surface))


def _arrays(surface):
    return surface.vertices, surface.triangles


@given(st.integers(0, 10**6))
def test_first_hits_agree_with_vtk(shape, seed):
    caster, reference = shape
    rng = np.random.default_rng(seed)
    origins = reference.center + rng.normal(0, 25, (5, 3))
    directions = unit(reference.center + rng.normal(0, 15, (5, 3)) - origins)
    found = caster.distances(origins, directions)
    for origin, direction, distance in zip(origins, directions, found, strict=True):
        hits = reference.ray_trace(origin, origin + 500 * direction)[0]
        expected = np.linalg.norm(hits - origin, axis=1).min(initial=np.inf)
        assert distance == pytest.approx(expected, abs=0.02)


def test_no_ray_slips_through_a_vertex_or_along_an_axis():
    sphere = ball(10, detail=3)
    assert RayCaster.of(sphere).distances(np.zeros(3), unit(sphere.vertices)) == pytest.approx(10)
    assert RayCaster.of(sphere).distances(np.zeros(3), np.eye(3)) == pytest.approx(10, abs=0.1)


def test_near_and_far_choose_the_wall():
    caster, origin, ahead = RayCaster.of(ball(10)), np.array([0.1, 0.2, 0]), np.array([0, 0, 1.0])
    near, far = np.array([-np.inf, 0, 0, 11]), np.array([np.inf, np.inf, 9, np.inf])
    found = caster.distances(np.tile(origin, (4, 1)), ahead, near, far)
    assert found == pytest.approx([-10, 10, np.inf, np.inf], abs=0.05)


def test_a_point_cloud_has_no_gaps_to_fall_through():
    cloud = Surface(ball(10, detail=5).vertices, np.empty((0, 3), int))
    directions = unit(np.random.default_rng(0).normal(size=(200, 3)))
    assert RayCaster.of(cloud).distances(-30 * directions, directions) == pytest.approx(20, abs=0.1)


def test_no_rays_and_one_triangle():
    caster = RayCaster.of(Surface(np.eye(3), np.array([[0, 1, 2]])))
    assert caster.distances(np.empty((0, 3)), np.array([1.0, 0, 0])).shape == (0,)
    assert caster.distances(np.zeros(3), unit(np.ones(3))) == pytest.approx(3**-0.5)


@given(st.integers(0, 10**6))
def test_the_gap_to_a_surface_is_that_to_its_nearest_triangle(seed):
    rng = np.random.default_rng(seed)
    surface, points = ball(50, detail=4), rng.normal(0, 40, (20, 3))
    gaps = RayCaster.of(surface).gaps(np.vstack([points, surface.vertices[:5]]))
    expected = np.append(abs(np.linalg.norm(points, axis=1) - 50), np.zeros(5))
    assert gaps == pytest.approx(expected, abs=0.08)  # the facets lie that far inside the sphere


@pytest.mark.parametrize("seed", range(3))
def test_a_section_of_a_ball_is_its_circle(seed):
    axes, rays = Rotation.random(random_state=seed).as_matrix(), RayCaster.of(ball(50, detail=5))
    segments = rays.section(30 * axes[2], axes, np.array([60, 60]))
    assert segments @ axes[2] == pytest.approx(30)
    assert np.linalg.norm(np.diff(segments, axis=1), axis=2).sum() == pytest.approx(
        80 * np.pi, 0.01
    )
    assert len(rays.section(30 * axes[2], axes, np.array([5, 5]))) < len(segments) / 20
