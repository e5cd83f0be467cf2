import numpy as np
import pyvista

from facemark.geometry.depth_image import depth_image

ROWS, COLUMNS = np.mgrid[:100, :100]
SQUARED = 40**2 - (COLUMNS - 45) ** 2 - (ROWS - 55) ** 2


def test_a_ball_shows_its_near_side_as_a_mesh_and_as_points():
    ball = pyvista.Icosphere(40, (45, 55, 0), nsub=5)
    inner = SQUARED > 25**2
    for triangles, tolerance in ((ball.regular_faces, 0.05), (np.empty((0, 3), int), 3)):
        heights = depth_image(ball.points, triangles, 100)
        np.testing.assert_allclose(heights[inner], np.sqrt(SQUARED[inner]), atol=tolerance)
        assert np.isneginf(heights[SQUARED < -400]).all()


def test_a_triangle_larger_than_the_image_fills_it():
    corners = np.array([[-200, -200, -200], [900, -200, 900], [-200, 900, -200]])
    np.testing.assert_allclose(depth_image(corners, np.array([[0, 1, 2]]), 100), COLUMNS, atol=1e-3)
