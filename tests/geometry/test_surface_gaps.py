import numpy as np
import pytest

from facemark.anatomy.surface import Surface
from facemark.geometry.surface_gaps import surface_gaps
from tests.shapes import ball


def shell(outer, inner):
    one, two = ball(outer, detail=3), ball(inner, detail=3)
    triangles = np.vstack([one.triangles, two.triangles[:, ::-1] + len(one.vertices)])
    return Surface(np.vstack([one.vertices, two.vertices]), triangles)


@pytest.mark.parametrize("winding", [1, -1])
def test_an_outer_wall_is_measured_to_an_outer_wall(winding):
    small, large = shell(80, 75), shell(86, 80)
    gaps = surface_gaps(small, Surface(large.vertices, large.triangles[:, ::winding]))
    outer, inner = np.split(gaps, 2)
    assert outer == pytest.approx(6, abs=0.1)
    assert inner == pytest.approx(5, abs=0.1)
