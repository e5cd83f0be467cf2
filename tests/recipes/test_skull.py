import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facemark.anatomy.surface import Surface
from facemark.formats.protocols import shipped_protocol
from facemark.formats.scans.table import read_scan
from facemark.geometry.alignment import Similarity
from facemark_resources import EXAMPLE
from recipes.skull.bone import Bone
from recipes.skull.cases import SkullKind, Use, list_cases
from recipes.skull.compare import label_measurements
from recipes.skull.folders import TOOTHED, WHOLE
from recipes.skull.label import label
from recipes.skull.marks import HERE, frankfort, named, read_marks, stacked
from recipes.skull.meshes import joined
from recipes.skull.registration import Registration
from recipes.skull.template import load_template

PROTOCOL = shipped_protocol("skull")


@pytest.fixture(scope="module")
def labels():
    return read_marks(HERE / "labels.csv")


def test_every_skull_lists_the_protocol_in_order(labels):
    assert {tuple(marks) for marks in labels.values()} == {PROTOCOL.codes}


def test_left_points_lie_on_the_subjects_left(labels):
    for name, marks in labels.items():
        # The volumes are LPS. The one mesh faces the other way.
        left = -1 if name == "artisynth" else 1
        for code in (code for code in marks if code.endswith("_L")):
            assert not left * (marks[code] - marks[code[:-1] + "R"])[0] < 0, (name, code)


def test_the_labels_hold_every_correction(labels):
    for name, corrections in read_marks(HERE / "corrections.csv").items():
        for code, point in corrections.items():
            np.testing.assert_allclose(labels[name][code], point, atol=0.051)


def test_mean_measurements_are_near_howells():
    values = label_measurements()
    for each in PROTOCOL.measurements:
        if each.mean_mm:
            limit = 2 if each.code == "PAC" else 1  # docs/skull-protocol.md says why
            assert abs(values[each.code].mean() - each.mean_mm) < limit * each.sd_mm, each.code


def test_the_example_is_small_and_in_lps_millimetres():
    assert EXAMPLE.stat().st_size < 2_000_000
    scan = read_scan(EXAMPLE)
    assert scan.frame == "LPS"
    np.testing.assert_allclose(np.ptp(scan.surface.vertices, axis=0), [135, 190, 203], atol=6)


def test_only_training_skulls_lend_parts(shared_data):
    training = {case.name for case in list_cases(shared_data) if case.use is Use.TRAIN}
    assert {*WHOLE, *TOOTHED} <= training
    assert "visible-human-male" not in training


def test_a_stretched_and_cut_skull_keeps_its_own_points_and_loses_the_rest(shared_data):
    template = load_template(shared_data)
    turn = Rotation.from_euler("xz", [-12, 8], degrees=True).as_matrix()
    pose, stretch = Similarity.of(turn, shift=np.array([20, -50, 300])), np.array([1.08, 0.95, 1])
    whole = joined([template.cranium, template.jaw])
    cut = np.append(-turn[:, 2], -turn[:, 2] @ pose(np.array([[0, 0, -33.0]]))[0])
    bone = Bone.of(Surface(pose(whole.vertices * stretch), whole.triangles), cut[None])

    found = label(
        template, bone, Registration(template).fit(bone, SkullKind.CRANIUM), SkullKind.CRANIUM, {}
    )

    truth = named(template.marks, pose(stacked(template.marks) * stretch))
    for code in ("n", "rhi", "ba", "o", "fmt_L", "d_R", "zm_L", "ra_R", "ms_L", "cdl_R"):
        assert np.linalg.norm(found[code] - truth[code]) < 1.5, code
    assert np.isnan([found[code] for code in ("pr", "sC_L", "me", "go_R", "mr_L")]).all()
    assert frankfort(found).degrees_from(pose.inverse()) < 1
