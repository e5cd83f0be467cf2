from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from facemark.errors import FacemarkError
from facemark.formats.scans.table import read_scan
from facemark.geometry.depths import Blank, measure_depths
from facemark.geometry.extraction import extract
from facemark.geometry.sampling import unit
from tests.formats.scans.phantoms import (
    BONE_CENTRE,
    BONE_RADIUS,
    FLESH_CENTRE,
    FLESH_RADIUS,
    ball,
    head,
    scan_of,
)

X, Y, Z = np.eye(3)


def noisy(shape):
    return lambda points: shape(points) + np.random.default_rng(0).normal(0, 10, points.shape[:-1])


def measured(shape, directions, **slices):
    scan = extract("head", scan_of(shape, **slices))
    return measure_depths(scan, BONE_CENTRE + BONE_RADIUS * np.array(directions))


def true_depths(directions):
    offset = BONE_CENTRE - FLESH_CENTRE
    along = directions @ offset
    return np.sqrt(along**2 + FLESH_RADIUS**2 - offset @ offset) - along - BONE_RADIUS


@settings(max_examples=6)
@given(seed=st.integers(0, 1000), with_noise=st.booleans())
def test_depth_and_partner_are_right_however_the_slices_lie(seed, with_noise):
    rng = np.random.default_rng(seed)
    directions = unit(rng.standard_normal((6, 3)))
    axes = Rotation.random(rng=rng).as_matrix()[:2]
    found = measured(noisy(head) if with_noise else head, directions, axes=axes)
    depths = true_depths(directions)
    assert found.depths_mm == pytest.approx(depths, abs=0.6)
    partners = BONE_CENTRE + (BONE_RADIUS + depths)[:, None] * directions
    assert np.linalg.norm(found.skin - partners, axis=1).max() < 2
    nearest = FLESH_RADIUS - np.linalg.norm(
        BONE_CENTRE + BONE_RADIUS * directions - FLESH_CENTRE, axis=1
    )
    assert found.shortest_mm == pytest.approx(nearest, abs=0.4)


def test_skin_beyond_the_last_slice_is_blank():
    found = measured(noisy(head), [Z, -Z], heights=np.arange(-30, 22, 1.5))
    assert found.blanks == (Blank.CUT_OFF, None)
    assert np.isnan([*found.skin[0], found.depths_mm[0], found.shortest_mm[0]]).all()


@pytest.mark.parametrize("padding", [-1024, -1000, -3024])
@pytest.mark.parametrize("shape", [head, noisy(head)])
def test_the_edge_of_a_padded_field_is_not_taken_for_skin(shape, padding):
    def cut(points):
        return np.where((points - FLESH_CENTRE) @ X < -17, padding, shape(points))

    assert measured(cut, [-X, X]).blanks == (Blank.CUT_OFF, None)


def test_a_scan_whose_air_was_blanked_everywhere_is_measured():
    def masked(points):
        return np.where(head(points) < -500, -1024, noisy(head)(points))

    assert measured(masked, [-X, X]).depths_mm == pytest.approx(
        true_depths(np.array([-X, X])), abs=0.8
    )


@pytest.mark.parametrize(("change", "blank"), [(-1030, Blank.ENCLOSED_AIR), (1500, Blank.COVERED)])
def test_air_or_bone_on_the_way_is_not_taken_for_skin(change, blank):
    def obstructed(points):
        return head(points) + change * ball(points, BONE_CENTRE - (BONE_RADIUS + 8) * X, 3)

    assert measured(noisy(obstructed), [-X]).blanks == (blank,)


def test_bare_bone_and_points_that_are_not_on_bone():
    def wounded(points):
        wound = ((points - BONE_CENTRE) @ X > 10) & (head(points) < 400)
        return np.where(wound, -1000, head(points))

    found = measured(noisy(wounded), [X, np.nan * X, 0.3 * Y])
    assert found.blanks == (Blank.BARE, Blank.NO_BONE, Blank.OFF_BONE)


def test_dry_bone_and_meshes_are_refused():
    def dry(points):
        return -1000 + 2200 * (ball(points, BONE_CENTRE, 14) - ball(points, BONE_CENTRE, 11))

    with pytest.raises(FacemarkError, match="dry bone"):
        measured(dry, [X])
    with pytest.raises(FacemarkError, match="not a CT"):
        measure_depths(replace(extract("head", scan_of()), volume=None), BONE_CENTRE[None])


def test_a_real_nose_that_the_field_cut_off(shared_data):
    scan = read_scan(shared_data / "ct" / "visible-human-male")
    nasion, mid_nasal, zygion = [
        [256.0, 151.6, 1164.0],
        [255.8, 146.1, 1154.1],
        [316.8, 214.6, 1127.1],
    ]
    found = measure_depths(scan, np.array([nasion, mid_nasal, zygion]))
    assert found.blanks == (Blank.CUT_OFF, Blank.CUT_OFF, None)
    assert found.depths_mm[2] == pytest.approx(12, abs=1.5)
