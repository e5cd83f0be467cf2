"""The trainer tab's labels, checks, runs and library, without a window."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.surface import Layer
from facemark.cli.trainer_worker.teaching import memory_explained
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import WRITABLE_FORMATS, write_landmarks
from facemark.formats.protocols import import_protocol, shipped_protocol, shipped_protocol_names
from facemark.study.edits import Point
from facemark.study.library import Library
from facemark.study.source import Source
from facemark.study.study import Study
from facemark.study.trainer.checks import check
from facemark.study.trainer.dataset import Dataset, Labelled, study_labels
from facemark.study.trainer.problems import cleaned
from facemark.study.trainer.run import Plan, Run, Sample, kept_out
from facemark.study.trainer.verdict import NOT_FOUND, Verdict
from tests.shapes import random_motion
from tests.study.studies import POSITIONS, PROTOCOL, place_all, predict

SPOTS = {"nose": (0, -95, 0), "top": (0, 0, 110), "nape": (0, 90, 20), "chin": (0, -80, -70)}
for code, (x, y, z) in {"ear": (65, 0, 0), "eye": (35, -80, 25), "jaw": (50, -10, -55)}.items():
    SPOTS |= {f"{code}_L": (x, y, z), f"{code}_R": (-x, y, z)}
HEAD = Protocol("head", tuple(map(Landmark, SPOTS)))


def heads(count=8, seed=0, first=lambda shape: shape, gaps=0.0):
    """In random poses; `first` spoils the first one."""
    rng, specimens = np.random.default_rng(seed), []
    for number in range(count):
        shape = np.array(list(SPOTS.values())) * rng.normal(1, 0.03, 3) + rng.normal(
            0, 1.5, (10, 3)
        )
        shape = random_motion(rng)(shape if number else first(shape))
        points = zip(SPOTS, map(tuple, shape.tolist()), strict=True)
        placed = {code: position for code, position in points if rng.random() >= gaps}
        specimens.append(Labelled(f"h{number}", Source(Path(f"{number}.ply")), placed))
    return Dataset(HEAD, tuple(each for each in specimens if each.points))


def faults(dataset, off_surface=None):
    return [
        (p.specimen, p.codes, p.text, p.leave_out) for p in check(dataset, off_surface or {})[1]
    ]


def test_only_what_a_person_placed_or_confirmed_is_a_label(study, case):
    predict(case)
    sheet = case.sheet()
    assert not study_labels(study.cases, PROTOCOL, imported=True).specimens
    sheet.confirm("n")
    sheet.place("b", POSITIONS[1] + 1)
    sheet.estimate("po_L", POSITIONS[2])
    sheet.mark_missing("po_R")
    sheet.take_import({"or_L": Point(Status.IMPORTED, (1, 2, 3))})
    place_all(case.sheet("second observer"))
    for imported, codes in ((False, ["n", "b"]), (True, ["n", "b", "or_L"])):
        (specimen,) = study_labels(study.cases, PROTOCOL, imported=imported).specimens
        assert (list(specimen.points), specimen.confirmed) == (codes, 1)
    assert not study_labels(study.cases, replace(PROTOCOL, name="other"), imported=True).specimens


@given(st.integers(0, 1000), st.integers(3, 14))
def test_sound_data_have_no_fault_in_any_pose(seed, count):
    assert not [fault for fault in faults(heads(count, seed)) if fault[0]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("spoil", "codes", "words", "leave_out"),
    [
        (lambda s: s[[0, 1, 2, 3, 5, 4, 7, 6, 9, 8]], (), "Left and right", True),
        (lambda s: s[[0, 1, 2, 3, 4, 5, 7, 6, 8, 9]], ("eye_L", "eye_R"), "Left and right", True),
        (lambda s: s[[1, 0, 2, 3, 4, 5, 6, 7, 8, 9]], ("nose", "top"), "swapped", True),
        (lambda s: s[[0, 1, 2, 3, 5, 5, 6, 7, 8, 9]], ("ear_L",), "wrong side", True),
        (lambda s: s / 10, (), "unit is wrong", True),
        (lambda s: s + np.eye(10)[1, :, None] * (0, 30, 0), ("top",), "An outlier", False),
    ],
)
def test_each_fault_is_named_once(spoil, codes, words, leave_out, seed):
    ((specimen, found, text, left_out),) = [f for f in faults(heads(9, seed, spoil)) if f[0]]
    assert (specimen, found, left_out) == ("h0", codes, leave_out)
    assert words in text


def test_a_landmark_that_is_mostly_off_the_surface_is_learned_in_the_air():
    misses = {f"h{number}": ["nape"] for number in range(1, 8)} | {"h0": ["chin"]}
    dataset, problems = check(heads(), misses)
    assert [each.code for each in dataset.protocol.landmarks if not each.on_surface] == ["nape"]
    assert cleaned(dataset, problems).point_count == 79


def test_a_scan_counts_once_and_scarcity_is_said():
    twins = [replace(each, source=Source(Path("a"), checksum="1")) for each in heads(2).specimens]
    dataset = Dataset(HEAD, tuple(each.without(["top"]) for each in twins))
    few, unplaced, twin = (fault[2] for fault in faults(dataset))
    assert few.startswith("Too few cases: 1 ")
    assert (unplaced, twin) == ("No case has a label for: top.", "It is the same scan as h0.")


@given(st.integers(0, 1000), st.integers(1, 13), st.floats(0, 0.9))
def test_every_landmark_keeps_a_teacher_however_many_points_are_missing(seed, count, gaps):
    dataset = heads(count, seed, gaps=gaps)
    check(dataset, {})
    judged = kept_out(dataset)
    taught = {c for each in dataset.specimens if each.name not in judged for c in each.points}
    assert taught == {code for each in dataset.specimens for code in each.points}


def test_a_few_cases_are_kept_out_from_three_up():
    assert [len(kept_out(heads(n))) for n in (2, 3, 6, 12, 40, 200)] == [0, 1, 2, 3, 5, 16]


def test_a_run_is_all_on_disk(tmp_path):
    plan, sample = Plan("ours", heads(3), 5), Sample(3.0, {"refiner": 0.5}, None)
    new, base = np.array([[1, 2, NOT_FOUND, np.nan]]), np.array([[3, np.nan, 1, np.nan]])
    run = Run(tmp_path / "run")
    run.begin(plan, "skull")
    run.extend_curve(sample)
    run.conclude(Verdict(("h0",), ("a", "b", "c", "d"), new, base, "skull"))
    again = Run(tmp_path / "run")
    assert (again.plan(), again.curve()) == (plan, [sample])
    assert list(vars(again.verdict().overall()).values()) == ["All", 3, 1.5, 2, -2, 1, 0]
    assert [row.name for row in again.verdict().by_landmark()] == ["a", "b", "c"]
    run.begin(plan, None)
    assert (run.curve(), run.verdict(), run.base.exists()) == ([], None, False)
    (run.folder / "plan.json").write_text("{")
    with pytest.raises(FacemarkError, match="damaged"):
        run.plan()


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_out_of_memory_is_explained(allocate):
    with pytest.raises(FacemarkError, match="ran out of memory"), memory_explained():
        allocate(2**58)


def test_points_outlive_a_change_of_protocol(study, case):
    place_all(case.sheet())
    fewer = replace(PROTOCOL, name="fewer", landmarks=PROTOCOL.landmarks[:2])
    assert study.change_protocol(case, fewer, "") is case
    assert study.change_protocol(case, replace(fewer, layer=Layer.SKIN), "") is not case
    study.close()
    reopened = Study(study.path)
    case = reopened.cases[0]
    assert list(case.points()) == ["n", "b"]
    assert (reopened.change_protocol(case, PROTOCOL, "").landmarks().positions == POSITIONS).all()
    reopened.close()


@pytest.mark.parametrize("ending", [each.endings[0] for each in WRITABLE_FORMATS])
def test_any_landmark_file_gives_a_protocol(ending, tmp_path):
    write_landmarks([heads(1).specimens[0].landmarks_mm(HEAD.codes)], tmp_path / f"ours{ending}")
    protocol = import_protocol(tmp_path / f"ours{ending}")
    assert (protocol.name, len(protocol.codes)) == ("ours", 10)
    assert not any(each.definition for each in protocol.landmarks)


def test_a_slicer_template_gives_its_definitions(tmp_path):
    points = [{"label": "n", "description": "The root of the nose", "positionStatus": "undefined"}]
    (tmp_path / "t.mrk.json").write_text(json.dumps({"markups": [{"controlPoints": points}]}))
    expected = Landmark("n", definition="The root of the nose")
    assert import_protocol(tmp_path / "t.mrk.json").landmarks == (expected,)


def test_the_library_keeps_like_names_apart_and_outlives_a_bad_file(tmp_path):
    failures = []
    library = Library(tmp_path, failures.append)
    for name in ("a/b", "a_b", "old"):
        library.save_protocol(replace(HEAD, name=name))
    library.save_protocol(replace(HEAD, name="new"), "old")
    (tmp_path / "protocols" / "bad.json").write_text('{"name": 3}')
    shipped = shipped_protocol_names()
    assert [each.name for each in library.protocols()] == [*shipped, "a/b", "a_b", "new"]
    assert [str(each) for each in failures] == ["bad.json is damaged, or is not a protocol."]
    for name in shipped:
        shipped_protocol(name).check()
