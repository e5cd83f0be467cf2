import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from facemark.geometry.sampling import Sampler
from facemark.placing.view import SPACING
from facemark.training.cuts import random_cut, shaved
from facemark.training.warps import Strength, Warp
from tests.shapes import ball

SPHERE = Sampler(ball(0.5)).sample(SPACING)


@given(st.integers(0, 1000))
def test_warped_normals_stay_at_right_angles_to_the_surface(seed):
    strength = Strength(degrees=10, scale=0.1, stretch=0.08, ripple=0.04, wave_numbers=(2, 20))
    warp = Warp(1, strength, np.random.default_rng(seed), torch.device("cpu"))
    points, normals = (torch.tensor(a[None, ::100]) for a in (SPHERE.points, SPHERE.normals))
    tangents = torch.linalg.cross(normals, torch.ones_like(normals))
    warped = warp.cloud(torch.cat([points, normals], 2))
    steps = warp.points(points + 1e-3 * tangents) - warped[..., :3]
    assert (torch.cosine_similarity(steps, warped[..., 3:], dim=2)).abs().mean() < 0.03


@given(st.integers(0, 1000), st.booleans())
def test_a_cut_keeps_only_what_its_depth_says_and_adds_only_inside(seed, solid):
    cloud, depth = random_cut(SPHERE, SPHERE.points[::50], solid, np.random.default_rng(seed))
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
