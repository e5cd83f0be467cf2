from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.transform import Rotation

from facemark.analysis.agreement import intraclass_correlation
from facemark.analysis.shape.collection import analyse_shapes
from facemark.analysis.shape.outliers import Oddity
from facemark.anatomy.curves import CurvePoints, Form
from facemark.anatomy.landmarks import Status
from facemark.anatomy.space import Unit
from facemark.app.estimating import with_estimates
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import read_landmarks
from tests.analysis.skulls import BASE, CHEEK, CODES, landmark_set, skulls, swapped, without

SKULLS = skulls(30)


def test_the_mean_is_the_fixed_point_of_an_ordinary_procrustes_fit():
    analysis = analyse_shapes(SKULLS)
    for each, size, distance in zip(
        SKULLS, analysis.centroid_sizes, analysis.distances, strict=True
    ):
        centred = each.positions - each.positions.mean(0)
        turn, _ = orthogonal_procrustes(centred, analysis.mean)
        assert size == pytest.approx(np.linalg.norm(centred), rel=1e-12)
        assert distance == pytest.approx(np.linalg.norm(centred @ turn / size - analysis.mean))
    np.testing.assert_allclose((analysis.components.scores**2).sum(1), analysis.distances**2)
    assert not analysis.outliers


def test_fifty_crania_give_what_ktch_gives(shared_data):
    analysis = analyse_shapes(read_landmarks(shared_data / "tables" / "fifty-crania.csv"))
    first = analysis.distances[0], *np.abs(analysis.components.scores[0, :2])
    assert first == pytest.approx((0.04649066282, 0.006923316352, 0.02636413062), rel=1e-7)


@given(st.integers(0, 2**32 - 1))
def test_pose_unit_and_order_change_nothing(seed):
    rng = np.random.default_rng(seed)
    some, order = SKULLS[:6], rng.permutation(6)
    moved = [
        replace(s, positions=s.positions @ Rotation.random(rng=rng).as_matrix() / 10, unit=Unit.CM)
        for s in (some[row].select(rng.permutation(CODES).tolist()) for row in order)
    ]
    one, other = analyse_shapes(some), analyse_shapes(moved)
    np.testing.assert_allclose(other.centroid_sizes, one.centroid_sizes[order])
    np.testing.assert_allclose(other.components.scores, one.components.scores[order], atol=1e-8)


def test_each_kind_of_blunder_is_named_and_no_other_landmark_is_blamed():
    sets = list(SKULLS)
    sets[0] = replace(sets[0], positions=-sets[0].positions)
    sets[3] = swapped(sets[3], "eu_L", "eu_R")
    sets[5] = swapped(sets[5], "al_L", "al_R")
    sets[7] = replace(sets[7], positions=sets[7].positions / 10)
    sets[9] = replace(sets[9], positions=sets[9].positions.copy())
    sets[9].positions[CODES.index("n"), 0] += 1000
    sets[11] = without(sets[11], BASE)
    analysis = analyse_shapes(sets)
    assert {(each.row, each.oddity, each.codes) for each in analysis.outliers} == {
        (0, Oddity.MIRRORED, ()),
        (3, Oddity.SWAPPED, ("eu_L", "eu_R")),
        (5, Oddity.SWAPPED, ("al_L", "al_R")),
        (7, Oddity.SIZE, ()),
        (9, Oddity.LANDMARK, ("n",)),
    }
    (far,) = [each for each in analysis.outliers if each.row == 9]
    assert far.amount == pytest.approx(1000, rel=0.02)


def test_missing_points_are_estimated_or_left_out_as_asked():
    sets = [without(SKULLS[0], CHEEK), without(SKULLS[1], CODES[5:]), *SKULLS[2:]]
    whole, estimated = analyse_shapes([SKULLS[0], *SKULLS[2:]]), analyse_shapes(sets)
    assert list(estimated.left_out) == ["s1"]
    assert estimated.estimated.sum() == len(CHEEK)
    np.testing.assert_allclose(estimated.centroid_sizes, whole.centroid_sizes, rtol=2e-3)
    np.testing.assert_allclose(estimated.distances, whole.distances, rtol=0.05)
    assert set(CODES) - set(analyse_shapes(sets, estimate=False).codes) == set(CHEEK)


def test_unnamed_points_go_by_order_only_where_their_number_agrees():
    sets = [s.renamed([f"{s.specimen}-{n}" for n in range(1, 79)]) for s in SKULLS[:5]]
    sets.append(landmark_set("short", SKULLS[5].positions[:70], map(str, range(1, 71))))
    sets.append(landmark_set("blank", np.zeros((78, 3)), map(str, range(1, 79))))
    analysis = analyse_shapes(sets)
    assert list(analysis.left_out) == ["short", "blank"]
    np.testing.assert_allclose(analysis.distances, analyse_shapes(SKULLS[:5]).distances)
    with pytest.raises(FacemarkError, match="two specimens"):
        analyse_shapes(SKULLS[:1])


@pytest.mark.parametrize("form", [Form.OPEN, Form.CLOSED, Form.PATCH])
def test_sliding_removes_the_spacing_of_semilandmarks_and_keeps_the_shape(form):
    rng, count = np.random.default_rng(0), 36
    fixed = [(0, 0, 30), (0, 0, -30), (70, 0, 9), (-70, 0, 9), (0, 70, -9), (0, -70, -9)]
    codes = [f"fixed{n}x" for n in range(6)] + [f"line.{n}" for n in range(count)]

    def specimen(height):
        steps = np.arange(count) + rng.uniform(-0.3, 0.3, count) * (np.arange(count) % 35 > 0)
        angles = steps / count * (2 * np.pi if form is Form.CLOSED else np.pi)
        points = np.c_[50 * np.cos(angles), 50 * np.sin(angles), np.full(count, height)]
        if form is Form.PATCH:
            points[:, :2] = 8 * np.indices((6, 6)).reshape(2, -1).T + rng.normal(0, 1, (count, 2))
        curves = {"line": CurvePoints(tuple(codes[6:]), form)}
        return landmark_set("s", np.vstack([fixed, points]), codes, curves=curves)

    heights = np.linspace(-1, 1, 8)
    sets = list(map(specimen, heights))
    slid, fast = analyse_shapes(sets), analyse_shapes([replace(s, curves={}) for s in sets])
    assert fast.components.shares[0] < 0.5 < 0.9 < slid.components.shares[0]
    assert abs(np.corrcoef(slid.components.scores[:, 0], heights)[0, 1]) > 0.99


def errors_and_radii(estimates, truths, codes):
    pairs = zip(estimates, truths, strict=True)
    errors = [
        np.linalg.norm(e.select(codes).positions - t.observed(codes), axis=1) for e, t in pairs
    ]
    return np.array(errors), np.array([each.select(codes).uncertainties_mm for each in estimates])


@pytest.mark.parametrize("names", [CODES, [f"x{code}" for code in CODES]], ids=["model", "own"])
def test_a_lost_cheek_is_estimated_within_its_uncertainty(names):
    cheek = tuple(names[CODES.index(code)] for code in CHEEK)
    truths = [each.renamed(names) for each in SKULLS]
    estimates = with_estimates([*(without(each, cheek) for each in truths[:20]), *truths[20:]])
    errors, radii = errors_and_radii(estimates[:20], truths[:20], cheek)
    assert errors.mean() < 2.5
    assert 0.75 < np.mean(errors < radii) < 0.99
    assert set(estimates[0].select(cheek).statuses) == {Status.ESTIMATED}
    seen = tuple(code for code in names if code not in cheek)
    np.testing.assert_array_equal(estimates[0].observed(seen), truths[0].observed(seen))


def test_estimates_follow_unit_and_hand_and_ignore_a_misplaced_point():
    broken = without(SKULLS[0], CHEEK)
    (plain,) = with_estimates([broken])
    (other,) = with_estimates([replace(broken, positions=broken.positions / -10, unit=Unit.CM)])
    np.testing.assert_allclose(other.positions * -10, plain.positions, atol=1e-6)
    np.testing.assert_allclose(other.uncertainties_mm, plain.uncertainties_mm)
    (misled,) = with_estimates([swapped(broken, "zy_R", "ba")])
    assert errors_and_radii([misled], SKULLS[:1], CHEEK)[0].max() < 6


def test_alone_and_without_a_model_only_the_other_side_is_known():
    alone = without(SKULLS[0], ("ec_L", "ba")).renamed([f"x{code}" for code in CODES])
    (estimate,) = with_estimates([alone])
    assert estimate.select(["xec_L", "xba"]).statuses == (Status.ESTIMATED, Status.MISSING)
    gap = estimate.select(["xec_L"]).positions - SKULLS[0].observed(("ec_L",))
    assert np.linalg.norm(gap) < 5


def test_the_intraclass_correlation_is_that_of_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert intraclass_correlation(np.array(ratings, float)) == pytest.approx(0.29, abs=0.005)
    assert np.isnan(intraclass_correlation(np.ones((5, 2))))
