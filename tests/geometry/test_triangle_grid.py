import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facemark.anatomy.surface import Surface
from facemark.geometry.triangle_grid import TriangleGrid


@given(st.integers(0, 1000), st.sampled_from([(1, 1, 1), (1, 1, 0), (500, 1, 1), (0, 0, 0)]))
def test_a_region_gives_exactly_the_triangles_that_start_in_it(seed, extents):
    rng = np.random.default_rng(seed)
    vertices = (rng.normal(size=(300, 3)) * extents + rng.normal(0, 100, 3)).astype("f4")
    triangles = np.repeat(rng.integers(300, size=(400, 3)), rng.integers(1, 4, 400), 0)
    centre, radius = vertices[0], rng.uniform(0.01, 2)

    def ball(offsets):
        return np.linalg.norm(offsets, axis=0) - radius

    rows, firsts = TriangleGrid(Surface(vertices, triangles)).starting_in(centre, ball)
    every = (vertices[triangles[:, 0]] - centre).T
    assert sorted(rows) == list(np.flatnonzero(ball(every) < 0))
    np.testing.assert_allclose(firsts, every[:, rows], atol=1e-3)


def test_a_run_of_triangles_may_be_longer_than_a_block():
    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0.0]])
    triangles = np.repeat([[0, 1, 2], [1, 2, 0], [0, 1, 2]], [140_000, 5, 3], 0)
    grid = TriangleGrid(Surface(vertices, triangles))
    rows = grid.starting_in(vertices[0], lambda offsets: np.linalg.norm(offsets, axis=0) - 0.5)[0]
    np.testing.assert_array_equal(rows, np.flatnonzero(triangles[:, 0] == 0))
