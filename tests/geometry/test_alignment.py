import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facemark.geometry.alignment import (
    Similarity,
    fit_robustly,
    fit_similarity,
    fixes_a_frame,
    match_surfaces,
)
from facemark.geometry.symmetry import UNPAIRED, midplane_frame, pair_up
from tests.shapes import knobbly, random_motion

seeds = st.integers(0, 10_000)


@given(seeds, st.floats(0.01, 100))
def test_a_similarity_is_recovered_and_undone(seed, scale):
    rng = np.random.default_rng(seed)
    points, motion = rng.normal(size=(5, 3)), random_motion(rng).then(Similarity.of(scale=scale))
    fit = fit_similarity(points, motion(points))
    assert fit.scale == pytest.approx(scale)
    np.testing.assert_allclose(fit.inverse()(motion(points)), points, atol=1e-8)


@given(seeds)
def test_a_fit_never_mirrors(seed):
    points = np.random.default_rng(seed).normal(size=(6, 3))
    assert np.linalg.det(fit_similarity(points, points * [-1, 1, 1]).rotation) == pytest.approx(1)


@given(seeds)
def test_a_robust_fit_ignores_missing_and_wrong_points(seed):
    rng = np.random.default_rng(seed)
    points, motion = rng.normal(size=(30, 3)), random_motion(rng)
    target = motion(points)
    target[:3] = np.nan
    target[3:6] += rng.normal(0, 2, (3, 3))
    assert fit_robustly(points, target).degrees_from(motion) < 0.1


def test_a_line_fixes_no_frame():
    assert not fixes_a_frame(np.outer(np.arange(5.0), [1, 2, 3]))
    assert not fixes_a_frame(np.array([[0, 0, 0], [1, 0, 0], [np.nan] * 3]))
    assert fixes_a_frame(np.eye(3))


def test_like_surfaces_are_matched_in_any_pose():
    (first, first_marks), (second, second_marks) = knobbly(1), knobbly(2)
    fit = match_surfaces(first.surface.vertices, second.surface.vertices)
    assert np.linalg.norm(fit(first_marks.positions) - second_marks.positions, axis=1).max() < 6


@pytest.mark.parametrize("seed", range(3))
def test_pairs_are_found_from_the_shape(seed):
    scan, landmarks = knobbly(seed)
    frame = midplane_frame(landmarks.positions, scan.surface.vertices, tolerance=7)
    assert pair_up(frame(landmarks.positions), 7).tolist() == [0, 1, 2, 4, 3, 6, 5]


def test_a_one_sided_landmark_has_no_partner():
    landmarks = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0], [2, 2, 0]])
    assert pair_up(landmarks, 0.1).tolist() == [1, 0, 2, UNPAIRED]


def test_a_screw_has_no_midplane_though_its_three_landmarks_lie_in_one():
    turn = np.linspace(0, 3 * np.pi, 3000)
    screw = np.column_stack([np.cos(turn), np.sin(turn), 0.3 * turn])
    assert midplane_frame(screw[[0, 1200, 2999]], screw, tolerance=0.1) is None
