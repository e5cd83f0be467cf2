"""Every mix of stated, unstated and wrong units gives millimetres, or a message."""

from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from facemark.training.problems import Remedy
from facemark.training.units import UnitEvidence, settle_units
from tests.training.heads import SPOTS, heads

UNITS = st.sampled_from([1.0, 10.0, 1000.0])


def evidence(*specimens, gaps=0.0):
    """Each specimen is its true unit and what its files state."""
    examples, found = heads(len(specimens), gaps=gaps).examples, []
    for example, (unit, stated) in zip(examples, specimens, strict=False):
        points = {c: at and tuple(x / unit for x in at) for c, at in example.points.items()}
        found.append(UnitEvidence(replace(example, points=points), 85 / unit, stated))
    return found


def units(found, known=None):
    examples, problems = settle_units(found, known)
    left_out = {each.specimen for each in problems if each.remedy is Remedy.LEAVE_OUT}
    return [None if each.name in left_out else each.mm_per_unit for each in examples]


@given(st.lists(st.tuples(UNITS, st.lists(UNITS, max_size=2).map(tuple)), min_size=1, max_size=6))
def test_a_model_tells_the_unit_whatever_the_files_state(specimens):
    assert units(evidence(*specimens), SPOTS) == [unit for unit, _ in specimens]


@given(st.lists(UNITS, max_size=4), st.sampled_from([(), (1.0,)]), st.sampled_from([0, 0.75]))
def test_a_minority_follows_the_rest(odd, stated, gaps):
    truth = [*odd, *[1.0] * 5]
    found = evidence(*((unit, stated) for unit in truth), gaps=gaps)
    assume(len(found) == len(truth))
    assert units(found) == truth


@pytest.mark.parametrize("stated", [(), (1.0,), (1000.0,), (1.0, 1000.0)])
def test_nothing_is_a_tenth_of_a_millimetre_across(stated):
    assert units(evidence((1000.0, stated), (1000.0, stated))) == [1000, 1000]


def test_one_deliberate_unit_speaks_for_files_that_state_none():
    assert units(evidence((10.0, (10.0,)), *[(10.0, ())] * 9)) == [10] * 10


@pytest.mark.parametrize("known", [None, SPOTS])
@pytest.mark.parametrize("unit", [5.0, 40.0, 0.1])
def test_an_arbitrary_scale_is_left_out_and_moves_no_other(unit, known):
    assert units(evidence((unit, ()), *[(1.0, ())] * 5), known) == [None, *[1] * 5]


def test_an_infant_and_another_animal_keep_their_size():
    assert units(evidence((2.0, ()), (1.0, ()), (1.0, ()))) == [1, 1, 1]
    small = evidence((5.0, (1.0,)), (5.0, (1.0,)))
    assert units(small, SPOTS) == [1, 1]
    assert "0.2 times what the model knows" in settle_units(small, SPOTS)[1][0].text


def test_a_person_or_a_ct_is_never_overruled():
    (tiny,) = evidence((1000.0, (1.0,)))
    assert units([replace(tiny, certain=True)], SPOTS) == [1]


def test_an_assumed_unit_is_said_with_the_size_that_it_gives():
    (problem,) = settle_units(evidence((10.0, ())))[1]
    assert problem.text.startswith("No file states a unit. Millimetres are assumed, in which")


def test_a_fragment_takes_the_unit_of_its_case():
    *others, cranium, chip = evidence(*[(1.0, ())] * 4, (1000.0, ()), (1.0, ()))
    cranium = replace(cranium, example=replace(cranium.example, part_of="A"))
    one_point = replace(chip.example.without(list(SPOTS)[1:]), part_of="A")
    chip = replace(chip, example=one_point, scan_radius=chip.scan_radius / 10_000)
    assert units([*others, cranium, chip])[-2:] == [1000, 1000]
