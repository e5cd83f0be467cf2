"""Reading sutures: on made caps of bone, through the whole pipeline, and on real scans."""

from dataclasses import replace

import numpy as np
import pytest
from fast_simplification import simplify
from scipy import ndimage

from facemark.anatomy.landmarks import Status
from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.anatomy.suture import SuturePoint
from facemark.errors import FacemarkError
from facemark.formats.protocols import shipped_protocol
from facemark.formats.scans.table import read_scan
from facemark.placing.model_file import load_model
from facemark.placing.pipeline import place
from facemark.placing.sutures.flattening import _closed
from facemark.placing.sutures.reading import (
    AMBIGUOUS,
    COARSE_MESH,
    THICK_SLICES,
    UNSEEN,
    read_sutures,
)
from facemark_resources import EXAMPLE
from recipes.sutures.drawing import DrawnBone
from tests.benchmarks.sutures import separate_bones
from tests.placing.made_sutures import (
    coloured,
    fork,
    grooved,
    in_ct,
    line,
    on_cap,
    projected,
    textured,
)
from tests.shapes import random_motion

JUNCTION = SuturePoint("j", (0, 0, 1), ((0, 1, 0), (1, -0.6, 0), (-1, -0.6, 0)), 22)
CROSSING = SuturePoint("c", (0, 0, 1), ((1, 0, 0), (-1, 0, 0)), 8)
AT = (4.3, 11.6)


def read(scan, point=JUNCTION):
    return read_sutures(scan, [point], {point.code: np.zeros(3)}, np.eye(3), 1)[point.code]


def assert_read(reading, truth):
    assert reading.reason == ""
    assert np.linalg.norm(reading.position - truth) < min(reading.uncertainty_mm, 1.2)
    assert reading.uncertainty_mm < 3


@pytest.mark.parametrize("make", [grooved, coloured, textured, in_ct])
def test_each_kind_of_evidence_gives_the_junction_and_fused_bone_none(make):
    assert_read(read(make(fork(AT))), on_cap(AT))
    fused = read(make([]))
    assert (fused.reason, fused.position) == (UNSEEN, None)


def test_half_the_density_reads_the_same():
    assert_read(read(in_ct(fork(AT), bone_hu=600)), on_cap(AT))


def test_thick_slices_are_not_read():
    assert read(in_ct(fork(AT), slice_mm=3)).reason == THICK_SLICES


def test_the_creases_of_a_coarse_mesh_are_not_read():
    fine = grooved(fork(AT)).surface
    coarse = Surface(*simplify(fine.vertices, fine.triangles, target_count=600))
    assert read(Scan("", coarse)).reason == COARSE_MESH


@pytest.mark.parametrize(("seed", "mm_per_unit"), [(0, 1), (1, 10), (2, 1000)])
def test_pose_and_unit_change_nothing(seed, mm_per_unit):
    scan, motion = grooved(fork(AT)), random_motion(np.random.default_rng(seed))
    moved = replace(scan.surface, vertices=motion(scan.surface.vertices) / mm_per_unit)
    estimates = {"j": motion.shift / mm_per_unit}
    found = read_sutures(Scan("", moved), [JUNCTION], estimates, motion.rotation.T, mm_per_unit)
    expected = motion(read(scan).position[None])[0]
    np.testing.assert_allclose(found["j"].position * mm_per_unit, expected, atol=0.05)


def test_an_ossicle_is_ambiguous():
    top, left, right = (0, 7), (-7, -4), (7, -4)
    sides = [line(top, left), line(top, right), line(left, right)]
    arms = [line(top, (0, 50)), line(left, (-45, -25)), line(right, (45, -25))]
    reading = read(grooved(sides + arms))
    assert reading.reason == AMBIGUOUS
    assert reading.uncertainty_mm > 10


@pytest.mark.parametrize(
    "lines",
    [
        [line((0, -50), (0, 50)), line((-40, -3), (40, 7), swing=0.1)],
        fork(AT)[1:],
        [line((0, -50), (0, 50)), *(line((-1.5, y), (1.5, y), swing=0) for y in (2, 3, 4))],
    ],
    ids=["a fracture across one suture", "one arm fused", "a foramen"],
)
def test_what_only_looks_like_the_junction_is_not_read(lines):
    assert read(grooved(lines)).reason


def test_a_fracture_nearer_the_estimate_does_not_draw_the_point():
    reading = read(grooved([*fork((0, -9)), line((-40, 0), (40, 6), swing=0.1)]))
    assert np.linalg.norm(reading.position - on_cap((0, -9))) < 1.2


def test_a_junction_beyond_the_reach_is_not_taken():
    assert read(grooved(fork(AT)), replace(JUNCTION, reach_mm=9)).position is None


def test_a_single_suture_is_read_where_it_crosses_and_two_are_ambiguous():
    one, other = (line((-40, y), (40, y), swing=0.2) for y in (3, -3.5))
    assert_read(read(coloured([one]), CROSSING), on_cap((0, 3)))
    assert read(coloured([one, other]), CROSSING).reason == AMBIGUOUS


def test_a_suture_is_followed_to_its_end():
    scan = coloured([line((-40, 3), (40, 3), swing=0.2)])
    half = scan.surface.part(scan.surface.vertices[scan.surface.triangles, 0].max(1) < 2.5)
    point = replace(CROSSING, arms=CROSSING.arms[::-1], toward=(1, 0, 0))
    assert_read(read(Scan("", half), point), on_cap((2.4, 3)))


def test_no_bone_and_no_triangles_are_no_error():
    surface = grooved(fork(AT)).surface
    assert read(Scan("", replace(surface, vertices=surface.vertices + 300))).reason == UNSEEN
    assert read(Scan("", replace(surface, triangles=surface.triangles[:0]))).reason == UNSEEN


@pytest.mark.parametrize(
    "fields",
    [{"arms": ((1, 0, 0),)}, {"facing": (0, 1, 0)}, {"reach_mm": 0}, {"reach_mm": np.nan}],
)
def test_a_point_that_cannot_be_searched_is_refused(fields):
    with pytest.raises(FacemarkError, match="j"):
        replace(JUNCTION, **fields)


def test_every_point_with_a_floor_is_declared():
    protocol = shipped_protocol("skull")
    floored = [each.code for each in protocol.landmarks if each.uncertainty_floor_mm]
    assert [point.code for point in protocol.sutures] == floored
    assert len(floored) == 13


def test_drawings_mark_their_junctions():
    rng = np.random.default_rng(0)
    for drawing in (DrawnBone(rng) for _ in range(20)):
        picture, target = drawing.example()
        assert np.isfinite(picture).all()
        assert drawing.junctions or not target[1].any()
        assert (target[0][target[1] > 0.9] > 0.3).all()


@pytest.fixture(scope="module")
def model():
    return load_model("skull")


def test_drawn_sutures_move_their_points_and_what_rests_on_them(model):
    skull = read_scan(EXAMPLE).surface
    before = place(Scan("plain", skull), model).landmarks
    # The example lies in its Frankfort frame. Lambda is drawn from behind, nasion from the front.
    lambda_, nasion = before.observed(("l", "n"))[:, ::2] + np.array([[3, 14], [0, 3]])
    depths = skull.vertices[skull.triangles[:, 0], 1]
    textures = (
        projected(skull, depths > 0, lambda_, fork((0, 0))),
        projected(skull, depths < 0, nasion, [line((-9, 0), (9, 0), 0.2)]),
    )

    after = place(Scan("drawn", replace(skull, textures=textures)), model).landmarks

    np.testing.assert_allclose(after.observed(("l", "n"))[:, ::2], [lambda_, nasion], atol=1)
    assert after.observed(("mn",))[0, 2] > before.observed(("mn",))[0, 2] + 0.7
    read, unread = after.select(["l", "n"]), after.select(["ast_L"])
    assert read.statuses == (Status.PREDICTED,) * 2
    assert read.uncertainties_mm.max() < 3
    assert unread.statuses == (Status.DOUBTFUL,)
    assert unread.uncertainties_mm[0] >= 5
    assert after.reasons["ast_L"] == UNSEEN


def test_the_vault_points_lie_where_separate_bones_meet(shared_data, model):
    scan, truth = separate_bones(shared_data)
    codes = ["b", "l", "n", "ast_L", "ast_R"]
    found = place(scan, model).landmarks.select(codes)
    errors = np.linalg.norm(found.positions - [truth[code] for code in codes], axis=1)
    assert (errors < found.uncertainties_mm).all()
    # One arm of the left asterion is so faint that half a millimetre of the estimate decides.
    is_read = np.array(found.statuses) == Status.PREDICTED
    assert is_read[[0, 1, 2, 4]].all()
    assert errors[is_read].max() < 2


@pytest.mark.parametrize("width", [7, 14])
def test_slits_are_bridged_as_scipy_would(width):
    picture = np.random.default_rng(0).random((40, 56), np.float32)
    np.testing.assert_array_equal(_closed(picture, width), ndimage.grey_closing(picture, width))
