from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import f

from facemark.analysis.profile.discriminant import Groups, cross_validate
from facemark.analysis.profile.findings import Sex, profile_of
from facemark.analysis.profile.maturity import ImmatureError, may_be_immature
from facemark.analysis.profile.reference import howells, reference_of
from facemark.anatomy.landmarks import Status
from facemark.anatomy.measured import Measured
from facemark.errors import FacemarkError
from recipes.howells import read_crania
from tests.analysis.skulls import MAN, WOMAN, cranium

BETWEEN = {code: (MAN[code] + WOMAN[code]) / 2 for code in MAN}
CHILD = {"GOL": 170, "XCB": 138, "BBH": 122, "BNL": 86, "ZYB": 107, "UFHT": 51, "NLH": 38}


def profile(values, fields=None, **special):
    return profile_of(cranium(values, fields, **special), howells())


def test_sex_is_called_only_when_it_is_plain():
    man, woman, between = map(profile, (MAN, WOMAN, BETWEEN))
    assert (man.sex, woman.sex, between.sex) == (Sex.MALE, Sex.FEMALE, Sex.INDETERMINATE)
    assert man.used[0].among_females > man.used[0].percentile > man.used[0].among_males > 70
    assert not man.like_none
    assert 0.75 < man.accuracy.right < 0.9 < man.accuracy.called_right
    assert profile({"OBH": 34}).accuracy.right < 0.6
    assert "0.899 male" in replace(man, probability_male=0.8999).verdict()
    assert "0.001 male" in replace(man, probability_male=0.0).verdict()


def test_a_mistyped_value_gives_no_sex_and_is_like_none():
    for wrong in ({"ZYB": 239}, {"ZYB": 13.9}):
        found = profile(MAN | wrong)
        assert found.like_none
        assert found.sex is Sex.INDETERMINATE


def test_unsound_and_otherwise_defined_measurements_change_nothing():
    unsound = {
        "NLB": Measured(40, Status.DOUBTFUL),
        "EKB": Measured(140, Status.ESTIMATED),
        "MDH": Measured(45),
        "ZMB": Measured(120, points=("zm_L", "zm_R")),
        "DKS": Measured(15, points=("ec_L", "d_L", "d_R", "ec_R")),
        "OCC": Measured(130, points=("l", "ba")),
        "DKB": Measured(35, definition="Maxillofrontale to maxillofrontale"),
    }
    found = profile(BETWEEN, **unsound)
    assert found.probability_male == profile(BETWEEN).probability_male
    assert set(found.left_out) == set(unsound)
    assert found.left_out["MDH"] == "defined otherwise in the reference"
    assert profile({}, **unsound).verdict().endswith("No measurement can be used.")


def test_only_the_anterior_bimaxillary_breadth_counts_as_howells():
    lower, front = Measured(120, points=("zm_L", "zm_R")), Measured(95, points=("zma_L", "zma_R"))
    found = profile(BETWEEN, ZMB=lower, ZMB_ant=front)
    assert found.probability_male == profile(BETWEEN | {"ZMB": 95}).probability_male
    assert list(found.left_out) == ["ZMB"]


def test_reservations_are_named_and_uncertainty_weakens_the_call():
    rough = Measured(139, Status.PREDICTED, uncertainty=12, reconstructed=True)
    found = profile(MAN, ZYB=rough, OBH=Measured(33, Status.DOUBTFUL), OBH_R=Measured(33))
    assert (found.unreviewed, found.reconstructed) == (["ZYB"], ["ZYB"])
    assert "OBH_R" in [each.code for each in found.used]
    assert found.probability_male < profile(MAN).probability_male


@pytest.mark.parametrize(
    "age",
    [
        *("12", "10-14", "<18", "9 months", "Juvenile", "17,5 y", "12 (recovered)", "child, >5"),
        *("18-24 months", "18 to 24 mos", "20 mths", "36\u201338 Weeks", "36 gestational weeks"),
        *("6 months - 2 years", "2 years 6 months", "sub adult"),
    ],
)
def test_a_child_is_refused_by_its_age(age):
    with pytest.raises(ImmatureError):
        profile(WOMAN, {"Age": age})


def test_a_child_is_refused_by_its_proportions_and_adults_are_not():
    for values in (
        CHILD | {"BNL": 80, "ZYB": 99, "UFHT": 46},
        {code: 0.78 * value for code, value in BETWEEN.items()},
    ):
        with pytest.raises(ImmatureError, match="immature"):
            profile(values)
    assert profile(CHILD).sex is Sex.INDETERMINATE
    for age in ("30-40", "25 years 6 months", "300 months", "35 most likely"):
        assert profile(CHILD, {"age": age}).sex is Sex.FEMALE
    for age in ("16-25", "15+", "adult", "young adult", "18", "nineteen"):
        assert profile(WOMAN, {"age": age}).sex is Sex.FEMALE


def own_crania(count, rng, gap=8):
    return [
        cranium(
            {"A": rng.normal(100 + gap * male, 4), "B": rng.normal(50, 3)},
            {"Sex": "Male" if male else "f"},
        )
        for male in np.arange(count) % 2
    ]


def test_a_laboratorys_reference_gives_the_probability_that_theory_does():
    reference = reference_of("lab", own_crania(4000, np.random.default_rng(0)))
    found = profile_of(cranium({"A": 108, "B": 50, "GOL": 180}), reference)
    assert found.probability_male == pytest.approx(1 / (1 + np.exp(-2)), abs=0.02)
    assert found.accuracy.right == pytest.approx(0.841, abs=0.02)  # one SD from the border
    assert not found.accuracy.by_population
    females = found.likenesses[1]
    assert females.distance == pytest.approx(2, abs=0.1)
    assert females.typicality == pytest.approx(f.sf(females.distance**2 / 2, 2, 3997), rel=0.01)


def test_a_small_or_gappy_reference_claims_no_more_than_it_can():
    rng = np.random.default_rng(1)
    with pytest.raises(FacemarkError, match="10 of each"):
        reference_of("lab", own_crania(12, rng))
    crania = own_crania(40, rng, gap=0)
    for row, each in enumerate(crania):
        each.values["sum"] = Measured(each.values["A"].value + each.values["B"].value)
        each.values["rare"] = Measured(rng.normal(9) if row < 5 else np.nan)
    found = profile_of(
        cranium({"A": 104, "B": 50, "sum": 154, "rare": 9}), reference_of("", crania)
    )
    assert [each.code for each in found.used] == ["A", "B"]
    assert found.sex is Sex.INDETERMINATE


def test_the_shipped_summary_stands_for_howells_real_crania(shared_data):
    real, codes = read_crania(shared_data / "tables" / "howells-crania.csv"), list(MAN)
    one, other = (profile_of(cranium(BETWEEN), each) for each in (real, howells()))
    assert one.probability_male == pytest.approx(other.probability_male, abs=1e-4)
    assert one.likenesses[0].distance == pytest.approx(other.likenesses[0].distance, abs=1e-4)
    assert len(Groups.of(*real.crania(codes)).counts) == len(other.likenesses) == 56
    measured = cross_validate(*real.crania(codes))
    assert other.accuracy.called_right == pytest.approx(measured.called_right, abs=0.02)
    adults = (cranium(dict(zip(codes, row, strict=True))) for row in real.crania(codes)[0])
    assert np.mean(list(map(may_be_immature, adults))) < 0.01
