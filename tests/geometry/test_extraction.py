from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from facemark.anatomy.surface import Layer, Surface
from facemark.anatomy.volume import Content
from facemark.errors import FacemarkError
from facemark.geometry import contour
from facemark.geometry.extraction import extract
from facemark.geometry.pieces import Pieces
from tests.formats.scans.phantoms import (
    BONE_CENTRE,
    BONE_RADIUS,
    FLESH_CENTRE,
    ball,
    distance_from,
    enclosed,
    head,
    is_closed,
    scan_of,
)

TOOTH, FRAGMENT, MANDIBLE, SPECK = (62, -50, 0), (0, 0, 20), (0, -42, -50), (10, 10, -20)


def mortuary(fleshed, table_y, table_hu=450, thickness=3):
    """A skull with loose parts, a speck of noise, a tube and a table."""

    def shape(points):
        points = points - FLESH_CENTRE
        x, y, z = np.moveaxis(points, -1, 0)
        values = np.full(x.shape, -1000.0)
        if fleshed:
            values += 1030 * np.maximum(ball(points, 0, 62), ball(points, MANDIBLE, 16))
            values[(np.hypot(np.hypot(y, z) - 45, x + 55) < 1.6) & (y < 0)] = 1100
        bone = ball(points, 0, 54) - ball(points, 0, 48) + ball(points, MANDIBLE, 8)
        bone += ball(points, TOOTH, 4) + ball(points, FRAGMENT, 3)
        values += bone * (1400 - values)
        values[np.linalg.norm(points - SPECK, axis=-1) < 1.2] = 450
        table = (y > table_y) & (y < table_y + thickness) & (abs(x) < 68)
        return np.where(table, table_hu, values)

    return scan_of(shape, heights=np.arange(-75, 75, 1.5), pixel=(1.5, 1.5), size=(112, 100))


def reaches(surface, place, within):
    return np.linalg.norm(surface.vertices - FLESH_CENTRE - place, axis=1).min() < within


@pytest.mark.parametrize(
    "setting",
    [(True, 70), (True, 61), (True, 61, 1200, 14), (False, 60), (False, 53.5, 1200)],
    ids=["apart", "touching", "thick and dense", "dry", "dry and touching"],
)
def test_debris_is_set_aside_and_evidence_stays(setting):
    fleshed, table_y, *_ = setting
    scan = extract("a", mortuary(*setting))
    for place, radius in ((TOOTH, 4), (FRAGMENT, 3), (MANDIBLE, 8), ((0, 0, 0), 48)):
        assert reaches(scan.surface, place, radius + 1.5)
    debris = [(SPECK, 3), ((50, table_y, 50), 3), ((0, table_y, -70), 3)]
    for place, within in debris + [((-55, -45, 0), 3)] * fleshed:
        assert reaches(scan.debris, place, within)
        assert not reaches(scan.surface, place, within)


def test_dry_bone_on_the_table():
    volume = mortuary(False, 53.5)
    points = volume.to_patient(np.stack(np.indices(volume.values.shape), axis=-1)) - FLESH_CENTRE
    volume.values[ball(points, (45, 49, 45), 2.5) > 0.5] = 1500
    scan = extract("a", volume)
    assert reaches(scan.surface, (45, 49, 45), 4)
    assert not reaches(scan.debris, (45, 49, 45), 3.3)
    assert scan.surface.vertices[:, 1].max() - FLESH_CENTRE[1] < 55


@pytest.mark.parametrize("setting", [(70,), (61, -100), (61, 100, 14)])
def test_skin_leaves_the_table_behind(setting):
    scan = extract("a", mortuary(True, *setting), Layer.SKIN)
    assert reaches(scan.surface, (0, -62, 0), 2)
    assert reaches(scan.debris, (50, setting[0], 50), 3)
    assert not reaches(scan.surface, (50, setting[0], 50), 20)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1000), (0.6, -350), (12, 14_000), (0.1, 110)])
def test_grey_values_that_are_not_hounsfield_units(scale, offset):
    noise = np.random.default_rng(0).normal(0, 25, scan_of().values.shape)
    volume = scan_of(lambda points: (head(points) + noise) * scale + offset)
    scan = extract("cone beam", volume)
    assert distance_from(scan.surface) < 0.75
    assert "not Hounsfield units" in scan.notes[0]


@pytest.mark.parametrize(("air", "bone"), [(-1000, 1200), (-1000, 400), (2000, 30_000)])
def test_dry_bone_is_cut_halfway_to_air(air, bone):
    volume = scan_of(lambda points: air + (bone - air) * ball(points, BONE_CENTRE, BONE_RADIUS))
    assert distance_from(extract("a", volume).surface) < 0.4


@pytest.mark.parametrize("offset", [0, 1000])
def test_a_thin_layer_of_flesh_is_not_taken_for_bone(offset):
    def shape(points):
        flesh, bone = (ball(points, FLESH_CENTRE, radius) for radius in (25, 22))
        return offset - 1000 + 1040 * flesh + 900 * bone

    assert distance_from(extract("a", scan_of(shape)).surface, FLESH_CENTRE, 22) < 0.75


def test_an_mri_that_does_not_say_so_is_refused():
    noise = np.random.default_rng(0).normal(1, 0.1, (41, 56, 68))
    volume = scan_of(
        lambda points: (20 + 500 * ball(points, FLESH_CENTRE, 75)) * noise,
        heights=np.arange(-80, 81, 4),
        pixel=(3, 3),
    )
    with pytest.raises(FacemarkError, match="looks like an MRI"):
        extract("a", volume)


def test_flesh_without_bone_is_refused():
    volume = scan_of(lambda points: -1000 + 1030 * ball(points, FLESH_CENTRE, 25))
    with pytest.raises(FacemarkError, match="a shows no bone"):
        extract("a", volume)


@given(st.integers(0, 2**32 - 1), st.sampled_from([Content.CT, Content.MASK]), st.integers(2, 11))
def test_any_volume_gives_one_closed_surface_however_it_is_cut_into_slabs(seed, content, count):
    random = np.random.default_rng(seed)
    volume = scan_of(heights=np.cumsum(random.uniform(0.5, 3, count)) * random.choice([-1, 1]))
    values = random.integers(0, 3, (count, 6, 7)) * (random.random((count, 6, 7)) < 0.4)
    volume = replace(volume, values=values)

    def surface():
        return contour.contour(volume, 1) if content is Content.CT else contour.contour_mask(volume)

    whole = surface()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contour, "SLAB_VOXELS", 1)
        joined = surface()
    assert is_closed(joined)
    assert joined.vertices.shape == whole.vertices.shape
    assert enclosed(joined) == pytest.approx(enclosed(whole), rel=1e-3)
    assert enclosed(joined) > 0


def test_vertices_that_round_onto_a_seam(monkeypatch):
    monkeypatch.setattr(contour, "SLAB_VOXELS", 1)
    values = np.random.default_rng(0).choice([-1e-9, 1e-9, -1, 1], (41, 6, 7))
    assert is_closed(contour.contour(replace(scan_of(), values=values), 0))


@given(st.integers(0, 2**32 - 1))
def test_pieces_are_those_of_a_graph(seed):
    triangles = np.random.default_rng(seed).integers(300, size=(90, 3))
    found = Pieces.of(Surface(np.zeros((300, 3)), triangles)).of_triangle
    edges = triangles[:, [0, 0]].ravel(), triangles[:, 1:].ravel()
    graph = sparse.coo_array((np.ones(180), edges), (300, 300))
    expected = sparse.csgraph.connected_components(graph)[1][triangles[:, 0]]
    assert np.array_equal(found[:, None] == found, expected[:, None] == expected)


def test_a_mask_has_no_staircase():
    mask = scan_of(lambda points: ball(points, BONE_CENTRE, BONE_RADIUS))
    surface = extract("a", replace(mask, content=Content.MASK)).surface
    a, b, c = surface.vertices[surface.triangles.T] - BONE_CENTRE
    normals = np.cross(b - a, c - a)
    facing = np.sum(normals * a / np.linalg.norm(a, axis=1, keepdims=True))
    assert np.degrees(np.arccos(facing / np.linalg.norm(normals, axis=1).sum())) < 8


def test_a_mask_keeps_a_wall_one_voxel_thick():
    values = np.zeros((41, 30, 30), np.uint8)
    values[5:35, 10, 5:25] = 1
    surface = extract("a", replace(scan_of(), values=values, content=Content.MASK)).surface
    assert np.ptp(surface.vertices, axis=0)[[0, 2]] == pytest.approx([20, 45], abs=1.5)
