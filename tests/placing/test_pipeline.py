"""The shipped skull model, on the example skull and on real scans."""

from dataclasses import replace

import numpy as np
import pytest

import facemark
from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import FRANKFORT
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.formats.scans.table import read_scan
from facemark.geometry.measurements import measure
from facemark.geometry.orientation import orientation
from facemark.placing.finishing import on_surface
from facemark.placing.judgement import DOUBTFUL_RADIUS, HIDDEN, judge
from facemark.placing.located import Located
from facemark.placing.model_file import load_model
from facemark.placing.options import Method
from facemark.placing.pipeline import place, recognise
from facemark_resources import EXAMPLE
from tests.shapes import ball, knobbly, random_motion


@pytest.fixture(scope="module")
def model():
    return load_model("skull")


@pytest.fixture(scope="module")
def skull():
    return read_scan(EXAMPLE).surface


@pytest.fixture(scope="module")
def marks(skull, model):
    return placed(skull.vertices, skull.triangles, model)


def placed(vertices, triangles, model, **options):
    return place(Scan("case", Surface(vertices, triangles)), model, **options).landmarks


def gaps(positions, marks):
    return np.linalg.norm(positions - marks.positions, axis=1)


def test_the_same_input_gives_the_same_output(skull, model, marks):
    again = placed(skull.vertices, skull.triangles, model)
    assert np.isfinite(marks.positions).all()
    np.testing.assert_array_equal(again.positions, marks.positions)
    np.testing.assert_array_equal(again.uncertainties_mm, marks.uncertainties_mm)


def test_left_is_the_subjects_left(marks):
    for code, position in zip(marks.codes, marks.positions, strict=True):
        across = position[0] - marks.observed(("ba",))[0, 0]  # the example lies in LPS
        assert {"_L": across > 3, "_R": across < -3}.get(code[-2:], abs(across) < 3), code


def test_suture_points_stay_doubtful(marks):
    for code in ("b", "l", "n", "ast_L"):
        assert marks.statuses[marks.codes.index(code)] is Status.DOUBTFUL


def test_each_doubtful_point_says_why(marks):
    statuses = zip(marks.codes, marks.statuses, strict=True)
    assert {code for code, status in statuses if status is Status.DOUBTFUL} == set(marks.reasons)


def test_a_stated_unit_is_no_guess(skull, model):
    assert not placed(skull.vertices / 10, skull.triangles, model, unit=Unit.CM).unit_guessed


def test_extreme_points_are_the_extremes_of_the_surface(skull, marks):
    upright = orientation(marks, FRANKFORT)
    vertices = upright(skull.vertices)
    v, eu_left, eu_right = upright(marks.observed(("v", "eu_L", "eu_R")))
    assert v[2] == pytest.approx(vertices[:, 2].max(), abs=0.3)
    assert eu_left[1:] == pytest.approx(eu_right[1:], abs=1.5)
    assert eu_left[0] - eu_right[0] == pytest.approx(
        np.ptp(vertices[vertices[:, 2] > 25, 0]), abs=0.5
    )


@pytest.mark.parametrize("unit", list(Unit))
def test_any_pose_and_unit(skull, model, marks, unit):
    motion = random_motion(np.random.default_rng(int(unit.millimetres)), shift=3000)
    result = placed(motion(skull.vertices) / unit.millimetres, skull.triangles, model)
    assert (result.unit, result.unit_guessed) == (unit, unit is not Unit.MM)
    [length] = measure(result, model.protocol.measurements[:1])
    assert length.status is (Status.PREDICTED if unit is Unit.MM else Status.DOUBTFUL)
    assert gaps(motion.inverse()(result.positions * unit.millimetres), marks).mean() < 0.5


def test_flipped_normals(skull, model, marks):
    result = placed(skull.vertices, skull.triangles[:, ::-1], model)
    assert gaps(result.positions, marks).mean() < 0.5


def test_a_point_cloud(skull, model, marks):
    result = placed(skull.vertices, skull.triangles[:0], model)
    assert np.nanmedian(gaps(result.positions, marks)) < 1.2
    assert result.statuses.count(Status.MISSING) < 5


def test_landmarks_on_absent_bone_are_missing(skull, model, marks):
    upright = orientation(marks, FRANKFORT)
    kept = (upright(skull.vertices)[skull.triangles, 2] > -12).all(1)
    result = placed(skull.vertices, skull.triangles[kept], model)
    heights = upright(marks.positions)[:, 2]
    assert np.isnan(result.positions[heights < -17]).all()
    assert np.median(gaps(result.positions, marks)[heights > -7]) < 1


@pytest.mark.parametrize("method", [Method.HEATMAP, Method.REGRESSOR])
def test_each_paper_alone(skull, model, marks, method):
    result = placed(skull.vertices, skull.triangles, model, method=method)
    assert 0.3 < gaps(result.positions, marks).mean() < 2.5
    assert (result.uncertainties_mm >= marks.uncertainties_mm).all()


def test_a_skull_of_a_childs_size_is_flagged(skull, model):
    result = place(Scan("case", replace(skull, vertices=0.75 * skull.vertices)), model)
    assert "immature" in result.notes[0]
    assert result.landmarks.unit_guessed
    assert Status.PREDICTED not in result.landmarks.statuses


@pytest.mark.parametrize("surface", [ball(75), ball(1e-3), knobbly(1)[0].surface])
def test_what_is_no_skull_is_refused(model, surface):
    with pytest.raises(FacemarkError, match=r"^case is not what the skull model knows"):
        placed(surface.vertices, surface.triangles, model)


@pytest.mark.parametrize(
    "file", ["faces/real/james.ply", "faces/real/humface.ply", "mice/test/SM.vtp"]
)
def test_a_face_and_a_mouse_are_refused(model, shared_data, file):
    with pytest.raises(FacemarkError, match="is not what the skull model knows"):
        place(read_scan(shared_data / file), model)


def test_a_real_ct_has_ordinary_chords(model, shared_data):
    result = place(read_scan(shared_data / "ct" / "visible-human-male"), model).landmarks
    assert np.isnan(result.observed(("v", "b"))).all()  # the scan cuts off the vault
    howells = {("g", "op"): (165, 200), ("ba", "n"): (90, 114), ("zy_L", "zy_R"): (120, 151)}
    for ends, (low, high) in howells.items():
        assert low < np.linalg.norm(np.subtract(*result.observed(ends))) < high


def test_a_point_that_the_projection_moves_far_is_doubtful():
    scan, model = facemark.read_scan(facemark.EXAMPLE), facemark.load_model()
    located = Located(*recognise(scan, model, Unit.MM)[1:], model)
    verdict, row = judge(located.estimate, model), model.protocol.codes.index("g")
    assert on_surface(scan, located, verdict).reasons[row] == ""
    outward = located.sampled.pyramid.levels[0].normals
    nearest = located.sampled.pyramid.tree(0).query(verdict.positions[row])[1]
    verdict.positions[row] += 1.2 * DOUBTFUL_RADIUS * outward[nearest]
    assert on_surface(scan, located, verdict).reasons[row] == HIDDEN
