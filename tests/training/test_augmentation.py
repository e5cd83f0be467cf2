import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from facemark.geometry.alignment import Similarity
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Sampler, unit
from facemark.placing.shape_model import ShapeModel
from facemark.placing.view import SPACING, PosedScan
from facemark.training.cuts import random_cut, shaved
from facemark.training.scanner_faults import hole_fillings, on_stand, seen_from, smoothed
from facemark.training.warps import Deformation, ShapeChange, Strength
from tests.shapes import ball

SPHERE = Sampler(ball(0.5)).sample(SPACING)


@given(st.integers(0, 1000))
def test_warped_normals_stay_at_right_angles_to_the_surface(seed):
    strength = Strength(degrees=10, scale=0.1, stretch=0.08, ripple=0.04, wave_numbers=(2, 20))
    warp = Deformation(1, strength, np.random.default_rng(seed), torch.device("cpu"))
    points, normals = (torch.tensor(a[None, ::100]) for a in (SPHERE.points, SPHERE.normals))
    tangents = torch.linalg.cross(normals, torch.ones_like(normals))
    warped = warp.cloud(torch.cat([points, normals], 2))
    steps = warp.points(points + 1e-3 * tangents) - warped[..., :3]
    assert (torch.cosine_similarity(steps, warped[..., 3:], dim=2)).abs().mean() < 0.03


@given(st.integers(0, 1000), st.booleans())
def test_a_cut_keeps_only_what_its_depth_says_and_adds_only_inside(seed, solid):
    cloud, depth = random_cut(
        SPHERE, SPHERE.points[::50], SPHERE.points[:3], solid, np.random.default_rng(seed)
    )
    assert depth(cloud.points).min() > -1e-5
    assert np.linalg.norm(cloud.points, axis=1).max() < 0.5 + SPACING / 2


@given(st.integers(0, 1000))
def test_shaving_keeps_a_landmark_only_if_it_leaves_it_where_it_was(seed):
    torch.manual_seed(seed)
    rows = np.argsort(-SPHERE.points[:, 2])[:3200:25]
    patch = torch.tensor(np.hstack([SPHERE.points[rows], SPHERE.normals[rows]]))
    patches = patch.view(1, 4, 32, 6).repeat(20, 1, 1, 1)
    flattened, left = shaved(patches, patches[:, 0, 0, :3])
    assert torch.equal(left, (flattened == patches)[:, 0, 0].all(1))


def direction(rng):
    return unit(rng.standard_normal(3))


@given(st.integers(0, 1000))
def test_a_change_of_shape_follows_the_modes_and_keeps_normals_square(seed):
    rng = np.random.default_rng(seed)
    mean = SPHERE.points[::400].astype(float)
    stretch = 0.1 * mean * [1, 0, 0]
    shape = ShapeModel(70, mean, stretch[None], np.full(len(mean), -1), 10)
    change = ShapeChange(shape, mean[None], rng, torch.device("cpu"))
    points, normals = (torch.tensor(a[None, ::100]) for a in (SPHERE.points, SPHERE.normals))
    changed = change.cloud(torch.cat([points, normals], 2))
    torch.testing.assert_close(changed[..., 1:3], points[..., 1:])
    assert abs(np.corrcoef((changed[..., :3] - points)[0, :, 0], points[0, :, 0])[0, 1]) > 0.98
    tangents = torch.linalg.cross(normals, torch.ones_like(normals))
    steps = change.points(points + 1e-3 * tangents) - changed[..., :3]
    assert torch.cosine_similarity(steps, changed[..., 3:], dim=2).abs().mean() < 0.02


def test_a_focused_sample_lies_mostly_in_the_regions_and_partly_everywhere():
    view, centres = PosedScan(Pyramid(SPHERE, SPACING), Similarity.of()), 0.5 * np.eye(3)
    points = view.focused(centres, np.full(3, 0.1), 500, np.random.default_rng(0))[:, :3].numpy()
    near = np.linalg.norm(points[:, None] - centres, axis=2) < 0.15
    assert (near.mean(0) > 0.18).all()
    assert np.linalg.norm(points + centres[:, None], axis=2).min(1).max() < 0.2


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_a_hole_is_filled_flush_with_its_rim_and_sound_surface_is_left(seed):
    rng = np.random.default_rng(seed)
    up = direction(rng)
    radius = 0.04  # narrower than any that is left open
    holed = SPHERE[np.linalg.norm(SPHERE.points - 0.5 * up, axis=1) > radius]
    filling = hole_fillings(holed, up, rng)
    assert len(filling) < 100
    assert np.abs(np.linalg.norm(filling.points, axis=1) - 0.5).max(initial=0) < 3 * SPACING


def test_a_wide_hole_gets_a_membrane():
    up = np.array([0, 0, 1.0])
    holed = SPHERE[np.linalg.norm(SPHERE.points - 0.5 * up, axis=1) > 0.12]
    filling = hole_fillings(holed, up, np.random.default_rng(0))
    assert len(filling) > 0.5 * (len(SPHERE) - len(holed))
    assert np.median(filling.points[:, 2]) > 0.46
    assert np.median(filling.normals[:, 2]) > 0.95


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_a_scan_from_one_side_has_no_back_and_smoothing_keeps_its_form(seed):
    rng = np.random.default_rng(seed)
    front = direction(rng)
    shell = smoothed(seen_from(SPHERE, front[None]), rng)
    assert (shell.points @ front).min() > 0
    assert len(shell) > 0.3 * len(SPHERE)
    assert np.abs(np.linalg.norm(shell.points, axis=1) - 0.5).max() < SPACING / 2


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_a_stand_touches_the_specimen_from_below(seed):
    rng = np.random.default_rng(seed)
    down = direction(rng)
    points = on_stand(SPHERE, down, rng).points
    stand = points[np.abs(np.linalg.norm(points, axis=1) - 0.5) > SPACING]
    assert np.median(stand @ down) > 0.2
    assert np.linalg.norm(stand, axis=1).min() < 0.5 + 3 * SPACING
