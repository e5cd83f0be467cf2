import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.geometry.cropping import Crop, cropped
from tests.shapes import ball

SQUARE = np.array([(-20.0, -20), (20, -20), (20, 20), (-20, 20)])


@settings(max_examples=10, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([None, 0.0]), st.booleans())
def test_just_what_is_outlined_goes_and_a_mirror_changes_nothing(seed, floor, is_cloud):
    axes, surface = Rotation.random(random_state=seed).as_matrix(), ball(50, detail=4)
    scan = Scan("ball", Surface(surface.vertices, surface.triangles[:0]) if is_cloud else surface)
    crop = Crop.of(axes, SQUARE, floor)
    left = cropped(scan, [crop]).surface.vertices
    seen = left @ axes.T
    inside = (np.abs(seen[:, :2]) < 20).all(axis=1)
    assert not (inside & (seen[:, 2] > 0)).any()
    assert inside.any() == (floor is not None)
    assert len(left) > 0.85 * len(surface.vertices)
    assert np.array_equal(
        cropped(scan.mirrored(), [crop.mirrored()]).mirrored().surface.vertices, left
    )


def test_not_all_can_be_hidden():
    with pytest.raises(FacemarkError, match="would hide all of ball"):
        cropped(Scan("ball", ball(50)), [Crop.of(np.eye(3), None, -60.0)])
