import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facemark.placing.shape_model import ShapeModel, round_covariances


def growing_shape(seed):
    """A model whose one mode stretches x, and a specimen stretched that way."""
    mean = np.random.default_rng(seed).normal(0, 0.6, (30, 3))
    stretch = mean * [0.1, 0, 0]
    return ShapeModel(70, mean, stretch[None], np.full(30, -1), 100), mean + 1.5 * stretch


@given(st.integers(0, 1000))
def test_absent_landmarks_follow_the_rest(seed):
    model, truth = growing_shape(seed)
    seen = truth.copy()
    seen[:5] = np.nan
    np.testing.assert_allclose(model.completed(seen), truth, atol=0.02)


@given(st.integers(0, 1000))
def test_a_wild_detection_is_exposed_and_moves_no_other(seed):
    model, truth = growing_shape(seed)
    seen = truth.copy()
    seen[0] += 0.4
    fusion = model.fuse(seen, round_covariances(np.full(30, 0.01)))
    assert fusion.conflicts.argmax() == 0
    np.testing.assert_allclose(fusion.positions[1:], truth[1:], atol=0.01)
