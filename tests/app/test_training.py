"""A study's labels, a stored run, its comparison and the library, without a window."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.surface import Layer
from facemark.app.assigning import follow_edit
from facemark.app.library import Library, LibraryModel, suited_model
from facemark.app.training.comparison import Comparison
from facemark.app.training.gathering import case_behind, gather
from facemark.app.training.job import TrainingJob
from facemark.app.training.plan import TrainingPlan, to_teach
from facemark.app.training.stored_run import StoredRun
from facemark.app.training.tasks import memory_explained
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import WRITABLE_FORMATS, write_landmarks
from facemark.formats.protocols import import_protocol, shipped_protocol, shipped_protocol_names
from facemark.formats.scans.table import write_surface
from facemark.geometry.alignment import rms_radius
from facemark.placing.library import describe_model
from facemark.study.intake import take_import
from facemark.study.source import Source
from facemark.study.study import Study
from facemark.training.checkpoint import RoundReport
from facemark.training.scoring import Outcome
from tests.shapes import CODES, ball, knobbly
from tests.study.studies import POSITIONS, PROTOCOL, imported, place_all, predict
from tests.training.heads import HEAD, heads

NAN = np.nan


def outcome(errors, labelled):
    errors = np.array(errors, float)
    return Outcome("h0", errors, errors, np.array(labelled, bool), np.isfinite(errors), NAN)


def comparison(from_model=(0, 0, 0, 1, 1)):
    """The old model lacks `b`, and placed `d` and `e` itself. The new one does not find `c`."""
    new = outcome([1, 2, NAN, 0.25, 0.75], [1] * 5)
    old = outcome([3, NAN, 1, 0, 0], [1, 0, 1, 1, 1])
    return Comparison(tuple("abcde"), np.array([from_model], bool), (new,), (old,), "skull")


def test_only_what_a_person_placed_or_confirmed_is_a_label(study, case):
    predict(case)
    sheet = case.sheet()
    assert not gather(study, PROTOCOL, imported=True).examples
    sheet.confirm("n")
    sheet.place("b", POSITIONS[1] + 1)
    sheet.estimate("po_L", POSITIONS[2])
    sheet.mark_missing("po_R")
    take_import(sheet, {"or_L": imported((1, 2, 3))})
    place_all(case.sheet("second observer"))
    for with_imports, codes in ((False, ["n", "b"]), (True, ["n", "b", "or_L"])):
        (example,) = gather(study, PROTOCOL, imported=with_imports).examples
        assert (example.placed, example.from_model) == (codes, {"n"})
    assert not gather(study, replace(PROTOCOL, name="other"), imported=True).examples


def test_labels_lie_on_their_own_part_as_it_is_read(study, case, tmp_path):
    place_all(case.sheet())
    case.mirror(case.first_part)
    jaw, shift = case.add_part(tmp_path / "jaw.ply"), np.eye(4)
    shift[2, 3] = 7
    jaw.move(shift)
    case.sheet().place("b", (1, 2, 10), part=jaw.number)
    cranium, other = gather(study, PROTOCOL).examples
    assert cranium.source.mirrored
    assert cranium.points["po_L"] == pytest.approx(case.sheet().position("po_L"))
    assert (cranium.points["b"], other.placed, other.points["b"]) == (None, ["b"], (1, 2, 3))
    assert case_behind(study.cases, other.name) is case


def test_a_redefined_landmark_is_neither_taught_nor_claimed_until_it_is_reviewed(study, case):
    def defining_b(words):
        landmarks = [
            replace(e, definition=words) if e.code == "b" else e for e in PROTOCOL.landmarks
        ]
        return PROTOCOL.with_landmarks(landmarks)

    old, new = defining_b("Where the sutures meet."), defining_b("The highest point.")
    follow_edit(study, PROTOCOL, old)
    place_all(case.sheet())
    follow_edit(study, old, new)
    dataset = gather(study, new)
    assert "b" not in dataset.examples[0].placed
    assert to_teach(dataset, old).protocol == old
    case.sheet().confirm("b")
    assert to_teach(gather(study, new), old).protocol == new


def test_a_script_trains_on_a_study_as_the_window_does(study, tmp_path):
    scan, labels = knobbly(2)
    write_surface(scan.surface, tmp_path / "k.ply")
    case = study.add(tmp_path / "k.ply", (Protocol("knobs", tuple(map(Landmark, CODES))), ""))
    job = TrainingJob(study.path, tmp_path / "model", minutes=0.01)
    with pytest.raises(FacemarkError, match="no point that a person placed"):
        job.run()
    for code, position in zip(CODES, labels.positions, strict=True):
        case.sheet().place(code, position)
    write_surface(shard := ball(0.1 * rms_radius(labels.positions)), tmp_path / "chip.ply")
    chip = case.add_part(tmp_path / "chip.ply")  # too small to learn from, which stops nothing
    case.sheet().place(CODES[0], shard.vertices[0], part=chip.number)
    model = job.run()
    assert model.protocol.codes == case.protocol.codes[1:]
    assert "too small, or not read in the time: 1 more" in model.card.training
    assert model.card.labels.startswith("Placed or confirmed by a person")


def test_the_comparison_leads_with_the_points_that_a_person_placed():
    result = comparison()
    assert result.headline() == (
        "The new model's mean error is 1.50 mm (1 not found) on 3 points that a person placed, "
        "in 1 case kept out of training."
    )
    against_old, _, accepted, _ = result.notes()
    assert "its error is 2.00 mm, and the new model's is 1.00 mm (1 not found)" in against_old
    assert "a mean 0.50 mm from the 2 " in accepted
    assert result.overall().change_mm == -2
    assert [row.name for row in result.by_landmark()] == ["c", "b", "a", "e", "d"]
    only_accepted = comparison([1] * 5)
    assert "untested" in only_accepted.headline()
    assert "skull" not in " ".join(only_accepted.notes())


def test_a_run_is_all_on_disk(tmp_path):
    source = Source(Path("caf\udce9.ply"), checksum="1", voxel_size=(1.0, 1.0, 2.0))
    dataset = heads(3, gaps=0.2)
    examples = [replace(e, source=source, from_model=frozenset({"top"})) for e in dataset.examples]
    plan = TrainingPlan("ours", replace(dataset, examples=tuple(examples)), 5)
    report = RoundReport(3.0, 300.0, {"refiner": 0.5, "voter": None}, None)
    run, again = StoredRun(tmp_path / "run"), StoredRun(tmp_path / "run")
    run.begin(plan, "skull")
    run.extend_curve(report)
    run.conclude(comparison())
    assert (again.plan(), again.curve()) == (plan, (report,))
    assert again.comparison().notes() == comparison().notes()
    with pytest.raises(FacemarkError, match="unfinished"):
        again.begin(plan, None)
    with pytest.raises(FacemarkError, match="dealt with"):
        again.adopt(replace(plan, name="theirs"), Library(tmp_path, print))
    run.discard()
    run.begin(plan, None)
    assert (run.curve(), run.comparison(), run.base.exists()) == ((), None, False)
    for text, words in (("{", "damaged"), ('{"format_version": 1}', "another version")):
        (run.folder / "plan.json").write_text(text)
        with pytest.raises(FacemarkError, match=words):
            run.plan()


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_out_of_memory_is_explained(allocate):
    with pytest.raises(FacemarkError, match="ran out of memory"), memory_explained():
        allocate(2**58)


def test_points_outlive_a_change_of_protocol(study, case):
    place_all(case.sheet())
    fewer = replace(PROTOCOL.with_landmarks(PROTOCOL.landmarks[:2]), name="fewer")
    assert follow_edit(study, PROTOCOL, fewer) == ["or_L", "or_R", "po_L", "po_R"]
    follow_edit(study, fewer, replace(fewer, layer=Layer.SKIN))
    assert [each.protocol.layer for each in study.cases] == [Layer.BONE, Layer.SKIN]
    study.close()
    with Study(study.path) as reopened:
        assert list(reopened.cases[0].points()) == ["n", "b"]
        follow_edit(reopened, fewer, PROTOCOL)
        assert (reopened.cases[0].landmarks().positions == POSITIONS).all()


def test_a_lab_s_model_is_chosen_only_where_it_is_in_use_or_knows_more():
    info = describe_model("skull")
    models = [LibraryModel("ours.safetensors", info), LibraryModel("skull", info)]
    assert suited_model(models, info.protocol).key == "skull"
    assert suited_model(models, info.protocol, ["ours.safetensors"]).name == "ours"
    assert suited_model(models, HEAD) is None


@pytest.mark.parametrize("ending", [each.endings[0] for each in WRITABLE_FORMATS])
def test_any_landmark_file_gives_a_protocol(ending, tmp_path):
    write_landmarks([heads(1).examples[0].labels], tmp_path / f"ours{ending}")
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
    assert [str(each) for each in failures] == [
        "bad.json is damaged, or is not a protocol: Expected `str`, got `int` - at `$.name`."
    ]
    for name in shipped:
        shipped_protocol(name).check()
