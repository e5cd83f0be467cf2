"""Packed voxels give what the plain array gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facemark.anatomy.voxels import PackedVoxels, interpolated
from facemark.formats.scans.planes import Plane, gather, gather_packed
from facemark.progress import silent

SIDES = st.sampled_from([2, 130, 131, 132, 300])


def planes_of(values, rng):
    return [Plane(place, values[place], 1, 0) for place in rng.permutation(len(values))]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.tuples(st.integers(2, 70), SIDES, SIDES), st.sampled_from([20, 2**15]))
def test_no_value_changes_even_in_noise_that_cannot_be_compressed(shape, spread):
    rng = np.random.default_rng(0)
    values = rng.integers(-spread, spread, shape, np.int16)
    packed = gather_packed(shape, planes_of(values, rng), silent)
    assert isinstance(packed, PackedVoxels)
    assert np.array_equal(packed, values)
    places = tuple(rng.integers(side, size=(2, 500)) for side in shape)
    for key in (np.s_[1], np.s_[1:4], np.s_[::3, 1::2, ::5], np.s_[:0], np.s_[:, 1], places):
        assert np.array_equal(packed[key], values[key])
    indices = rng.uniform(-0.1, 1.1, (3, 5000)) * np.array(shape)[:, None]
    assert interpolated(packed, indices) == pytest.approx(interpolated(values, indices), abs=0.01)
    assert interpolated(packed, indices[:, :0]).shape == (0,)


def test_a_ct_takes_less_than_half_the_room():
    rng = np.random.default_rng(0)
    values = rng.normal(40, 15, (3, 512, 512)).astype(np.int16)
    assert gather_packed(values.shape, planes_of(values, rng), silent).data.nbytes < values.size


def test_a_slice_that_int16_cannot_hold_unpacks_those_before_it():
    stored = np.arange(16, dtype=np.uint16).reshape(4, 4)
    planes = [Plane(2, stored, 1, -5), Plane(0, stored, 1, 40_000), Plane(1, stored, 0.5, 0)]
    for collect in (gather, gather_packed):
        expected = [stored + 40_000.0, stored / 2, stored - 5.0]
        assert np.array_equal(collect((3, 4, 4), planes, silent), expected)
