import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facemark.geometry.outlines import outline_size
from tests.shapes import random_motion


@given(st.integers(0, 10**6), st.sampled_from([1, -1]))
def test_an_ellipse_has_its_size_in_any_pose_and_either_way_round(seed, way):
    turns = way * np.linspace(0, 2 * np.pi, 200, endpoint=False)
    flat = np.column_stack([25 * np.cos(turns), 10 * np.sin(turns), 0 * turns])
    size = outline_size(random_motion(np.random.default_rng(seed))(flat))
    assert (size.length, size.width) == pytest.approx((50, 20))
    assert (size.area, size.perimeter) == pytest.approx((250 * np.pi, 115.07), rel=1e-3)


def test_a_dent_is_left_out_and_a_figure_of_eight_has_no_area():
    corners = np.array([(0, 0, 0), (4, 0, 0), (4, 4, 0), (2, 2, 0), (0, 4, 0)], float)
    assert outline_size(corners).area == pytest.approx(12)
    assert np.isnan(outline_size(corners[[0, 2, 1, 4]]).area)
