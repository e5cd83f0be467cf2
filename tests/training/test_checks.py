"""The label checks and the split."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facemark.anatomy.names import partner
from facemark.training.checks import check_labels, scarcity
from facemark.training.problems import Remedy, cleaned
from facemark.training.split import held_out
from tests.training.heads import SPOTS, Unread, heads


def faults(dataset):
    return [problem for problem in check_labels(dataset, {})[1] if problem.specimen]


@given(st.integers(0, 1000), st.integers(3, 14))
def test_sound_data_have_no_fault_in_any_pose(seed, count):
    assert not faults(heads(count, seed))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("spoil", "codes", "words", "leave_out"),
    [
        (lambda s: s[[0, 1, 2, 3, 5, 4, 7, 6, 9, 8]], (), "Left and right", True),
        (lambda s: s[[0, 1, 2, 3, 4, 5, 7, 6, 8, 9]], ("eye_L", "eye_R"), "Left and right", True),
        (lambda s: s[[1, 0, 2, 3, 4, 5, 6, 7, 8, 9]], ("nose", "top"), "swapped", True),
        (lambda s: s[[0, 1, 2, 3, 5, 5, 6, 7, 8, 9]], ("ear_L",), "wrong side", True),
        (lambda s: s + np.eye(10)[1, :, None] * (0, 30, 0), ("top",), "An outlier", False),
    ],
)
def test_each_fault_is_named_once(spoil, codes, words, leave_out, seed):
    (fault,) = faults(heads(9, seed, spoil))
    assert (fault.specimen, fault.codes) == ("h0", codes)
    assert fault.remedy is (Remedy.LEAVE_OUT if leave_out else Remedy.KEEP)
    assert words in fault.text


def test_a_model_shows_exchanged_sides_that_every_specimen_shares():
    sound, other_way = heads(3), {code: SPOTS[partner(code) or code] for code in SPOTS}
    assert not check_labels(sound, {}, (), SPOTS)[1]
    assert not cleaned(*check_labels(sound, {}, (), other_way)).examples


def test_a_landmark_that_is_mostly_off_the_surface_is_learned_in_the_air():
    misses = {f"h{number}": ["nape"] for number in range(1, 8)} | {"h0": ["chin"]}
    dataset, problems = check_labels(heads(), misses)
    assert [each.code for each in dataset.protocol.landmarks if not each.on_surface] == ["nape"]
    assert cleaned(dataset, problems).label_count == 79


def test_one_specimen_defines_its_own_landmarks_but_does_not_overrule_a_protocol():
    for dataset, labels in ((replace(heads(1), protocol=None), 10), (heads(1), 9)):
        assert cleaned(*check_labels(dataset, {"h0": ["nape"]})).label_count == labels


def test_scarcity_is_said():
    dataset = heads(2)
    dataset = replace(dataset, examples=tuple(each.without(["top"]) for each in dataset.examples))
    few, unplaced = (problem.text for problem in scarcity(dataset))
    assert few.startswith("Few cases: 2 ")
    assert unplaced == "No case has a label for: top."


@given(st.integers(0, 1000), st.integers(0, 11))
def test_a_scan_that_is_labelled_twice_is_never_on_both_sides(seed, count):
    examples = [
        replace(each, source=Unread(str(number // 2)))
        for number, each in enumerate(heads(12).examples)
    ]
    out = {int(name[1:]) for name in held_out(examples, count, seed)}
    assert len(out) == count - count % 2
    assert all(number ^ 1 in out for number in out)


@given(st.integers(0, 1000), st.integers(1, 13), st.floats(0, 0.9))
def test_every_landmark_keeps_a_teacher_however_many_points_are_missing(seed, count, gaps):
    examples = heads(count, seed, gaps=gaps).examples
    judged = held_out(examples, count)
    taught = {code for each in examples if each.name not in judged for code in each.placed}
    assert taught == {code for each in examples for code in each.placed}


def test_the_usual_number_is_kept_out_and_stays_out_as_a_study_grows():
    examples = heads(200).examples
    counts = [len(held_out(examples[:count])) for count in (1, 7, 8, 10, 12, 40, 200)]
    assert counts == [0, 0, 1, 2, 3, 5, 16]
    assert len(set(held_out(examples[:40])) & set(held_out(examples[:44]))) >= 4
