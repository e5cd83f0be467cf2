import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facemark.anatomy.surface import Surface
from facemark.geometry.pyramid import THINNING, Pyramid
from facemark.geometry.sampling import Sampler, unit
from facemark.placing.sampled_scan import SampledScan
from tests.shapes import ball

NO_TRIANGLES = np.zeros((0, 3), int)


def shell(outer, inner):
    """A hollow ball, wound as a CT surface is."""
    a, b = ball(outer), ball(inner)
    triangles = np.concatenate([a.triangles, b.triangles[:, ::-1] + len(a.vertices)])
    return Surface(np.concatenate([a.vertices, b.vertices]), triangles)


def outwardness(cloud):
    return (unit(cloud.points) * cloud.normals).sum(1)


@pytest.mark.parametrize("detail", [2, 6])
@pytest.mark.parametrize("winding", [1, -1])
def test_samples_follow_area_and_face_outward(detail, winding):
    surface = ball(10, detail)
    cloud = Sampler(Surface(surface.vertices, surface.triangles[:, ::winding])).sample(0.5)
    assert len(cloud) == pytest.approx(4 * np.pi * 100 / 0.25, rel=0.03)
    assert (cloud.points[:, 2] > 5).mean() == pytest.approx(0.25, abs=0.02)
    assert outwardness(cloud).min() > 0.95


def test_each_triangle_of_a_large_uneven_mesh_gets_its_share_of_samples():
    rng, count = np.random.default_rng(0), 150_000
    sides = rng.choice([0, 0.02, 0.3, 3], count, p=[0.1, 0.7, 0.19, 0.01])
    vertices = rng.normal(5000, 50, (count, 1, 3)) + sides[:, None, None] * np.eye(3, k=-1)
    sampler = Sampler(Surface(vertices.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3)))
    counts = np.bincount(sampler.elements(0.25), minlength=count)
    assert not counts[sides == 0].any()
    np.testing.assert_allclose(counts.cumsum(), np.cumsum(sides**2 / 2) / 0.25**2, atol=2)


@pytest.mark.parametrize("turn", [0, 1, 7])
def test_the_coarser_levels_are_even(turn):
    pyramid = Pyramid(Sampler(ball(10)).sample(0.2), 0.2).rethinned(turn)
    for level in (1, 2):
        gaps = pyramid.tree(level).query(pyramid.levels[0].points)[0]
        # Random points would leave gaps of half their spacing.
        assert gaps.mean() < 0.45 * 0.2 * THINNING ** (level / 2)


def test_a_point_cloud_is_sampled_like_its_mesh():
    surface = ball(10, 5)
    mesh, points = (
        SampledScan(Sampler(each), 20).cloud
        for each in (surface, Surface(surface.vertices, NO_TRIANGLES))
    )
    assert len(points) == pytest.approx(len(mesh), rel=0.3)
    assert (outwardness(points) > 0.95).mean() > 0.99


def test_the_inner_table_is_left_out():
    cloud = Sampler(shell(10, 9.7)).sample(0.2)
    radii = np.linalg.norm(Pyramid(cloud, 0.2).levels[0].points, axis=1)
    assert (radii > 9.85).sum() == pytest.approx(4 * np.pi * 100 / 0.04, rel=0.01)
    assert (radii < 9.85).mean() < 0.03


@pytest.fixture(scope="module")
def thin_wall():
    return SampledScan(Sampler(shell(10, 9.7)), size=20)


@given(st.integers(0, 1000), st.floats(9.75, 10.5))
def test_points_are_projected_onto_the_outer_wall(thin_wall, seed, radius):
    points = radius * unit(np.random.default_rng(seed).normal(size=(5, 3)))
    projected = thin_wall.to_scan(thin_wall.projected(thin_wall.from_scan(points)))
    np.testing.assert_allclose(projected, 10 * unit(points), atol=0.04)
