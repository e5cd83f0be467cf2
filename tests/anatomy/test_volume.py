from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.formats.scans.phantoms import scan_of


@given(st.integers(0, 2**32 - 1))
def test_indices_and_samples_follow_any_slices(seed):
    random = np.random.default_rng(seed)
    axes = Rotation.random(rng=random).as_matrix()
    heights = np.cumsum(random.uniform(0.3, 6, 7)) * random.choice([-1, 1])
    volume = scan_of(axes=axes[:2], travel=axes[2] + 0.4 * axes[1], heights=heights, size=(5, 6))
    centres = volume.to_patient(np.stack(np.indices(volume.values.shape), axis=-1))
    slope = random.normal(size=3)
    volume = replace(volume, values=centres @ slope)

    indices = random.uniform(0, [6, 4, 5], (50, 3))
    points = volume.to_patient(indices)
    assert volume.sample(points) == pytest.approx(points @ slope, abs=1e-3)
    assert volume.to_index(volume.to_patient(3 * indices - 5)) == pytest.approx(3 * indices - 5)
    assert volume.sample([[9e3, 0, 0], [np.nan] * 3]).tolist() == [-1000, -1000]
    box = centres.reshape(-1, 3)
    assert volume.bounds == pytest.approx(np.array([box.min(axis=0), box.max(axis=0)]))
