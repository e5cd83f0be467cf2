import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facemark.anatomy.protocol import Kind, Landmark, Protocol, user_measurement
from facemark.anatomy.space import Unit
from facemark.errors import FacemarkError
from facemark.study.annotations import MarkKind
from facemark.study.source import ScanFacts
from facemark.study.study import Study
from tests.study.studies import POSITIONS, PROTOCOL, place_all, predict


def test_ids_are_neutral_distinct_and_leave_no_trace(study, case, tmp_path):
    other = study.add(tmp_path / "Janet Doe.ply", (PROTOCOL, "toy"))
    assert [case.name, other.name] == ["case-001", "case-002"]
    for name in ("CASE-001", "  "):
        with pytest.raises(FacemarkError, match="ID"):
            other.rename(name)
    case.rename("Mr Private'); DROP TABLE cases;--")
    case.rename("A")
    study.close()
    assert b"Private" not in study.path.read_bytes()


def test_a_scan_is_known_again_by_its_content(study, tmp_path):
    first = study.add(tmp_path / "a.ply", (PROTOCOL, "toy"), ScanFacts("1"))
    place_all(first.sheet())
    assert study.add(tmp_path / "moved.ply", (PROTOCOL, "toy"), ScanFacts("1")) is first
    assert study.add(tmp_path / "a.ply", (PROTOCOL, "toy"), ScanFacts("2")) is not first
    study.remove(first)
    back = study.add(tmp_path / "a.ply", (PROTOCOL, "toy"), ScanFacts("1"))
    assert (back.name, back.sheet().points) == (first.name, first.sheet().points)


def test_another_protocol_never_reinterprets_points(study, case):
    face = Protocol("face", (Landmark("n"),))
    assert study.use_model(case, (replace(PROTOCOL, measurements=()), "better")) is case
    predict(case)
    other = study.use_model(case, (face, "face"))
    assert (other.first_part.path, other.sheet().points, len(study.cases)) == (
        case.first_part.path,
        {},
        2,
    )
    study.add_measurement(user_measurement(Kind.DISTANCE, ["po_L", "po_R"]))
    assert (len(case.measurements), other.measurements) == (1, [])


def test_a_study_travels_with_its_scans(tmp_path):
    (here := tmp_path / "here #1 %20").mkdir()
    (here / "a.ply").touch()
    with Study(here / "s.facemark", create=True) as study:
        study.add(here / "a.ply", (PROTOCOL, "toy"))
    shutil.move(here, tmp_path / "there")
    with Study(tmp_path / "there" / "s.facemark") as study:
        assert study.cases[0].first_part.path == tmp_path / "there" / "a.ply"


def test_a_change_of_id_is_undone_only_while_open_and_never_onto_a_taken_one(study, case, tmp_path):
    case.sheet().place("n", np.ones(3))
    case.rename("A")
    other = study.add(tmp_path / "b.ply", (PROTOCOL, "toy"))
    other.rename("case-001")
    with pytest.raises(FacemarkError, match="already has the ID case-001"):
        case.log.undo()
    other.log.undo()
    assert (case.name, other.name) == ("A", "case-002")
    study.close()
    with Study(study.path) as again:
        assert again["a"].log.undo().detail == "place n"
    with Study(study.path) as again:
        assert (again["A"].points(), again["A"].log.redo().detail) == ({}, "place n")


def test_it_announces_each_change_once(study, case, tmp_path):
    heard = []
    study.changed.connect(lambda: heard.append(1))
    for change in (
        lambda: case.sheet().place("n", np.ones(3)),
        lambda: case.set_fields({"Sex": "female", "burial": 12}),
        lambda: case.first_part.learn(ScanFacts("1")),
        lambda: study.add(tmp_path / "b.ply", (PROTOCOL, "toy")),
        lambda: study.remove(case),
        study.log.undo,
    ):
        heard.clear()
        change()
        assert heard == [1]
    assert case.fields == {"sex": "female", "burial": "12"}
    assert study.field_names == ["agency number", "sex", "age", "group", "notes", "burial"]
    assert "female" not in case.log.edits[-1].title


def test_undo_takes_the_studys_and_the_cases_edits_in_their_order(study, case):
    case.sheet().place("n", np.ones(3))
    study.add_measurement(user_measurement(Kind.DISTANCE, ["n", "b"]))
    case.sheet().place("b", np.ones(3))
    titles = ["place b", "add the measurement n-b", "place n"]
    assert [study.undo_log(case).undo().detail for _ in titles] == titles
    assert (study.undo_log(case), study.measurements) == (None, [])
    assert [study.redo_log(case).redo().detail for _ in titles] == titles[::-1]


def test_annotations_go_with_their_part_and_none_is_rewritten(case, tmp_path):
    case.first_part.learn(ScanFacts("1", unit=Unit.MM))
    jaw = case.add_part(tmp_path / "jaw.ply", ScanFacts("2", unit=Unit.CM))
    sheet = case.sheet()
    sheet.place("n", POSITIONS[0])
    sheet.place("b", POSITIONS[1], part=jaw.number)
    sheet.draw_mark("rim", MarkKind.OUTLINE, POSITIONS[:3], part=jaw.number)
    sheet.draw_mark("defect", MarkKind.OUTLINE, POSITIONS[:3], "sharp edges")
    assert sheet.points["b"].position == pytest.approx(POSITIONS[1] / 10)
    stored, motion = dict(sheet.points), np.eye(4)
    motion[:3, :3], motion[:3, 3] = Rotation.from_euler("z", 30, True).as_matrix(), (1, 2, 3)
    jaw.move(motion)
    moved = POSITIONS @ motion[:3, :3].T + (1, 2, 3)
    assert case.landmarks().positions[:2] == pytest.approx(np.array([POSITIONS[0], moved[1]]))
    assert sheet.positions_of(sheet.marks["rim"]) == pytest.approx(moved[:3])
    assert sheet.positions_of(sheet.marks["defect"]) == pytest.approx(POSITIONS[:3])
    assert sheet.points == stored
    sheet.undo()
    assert sheet.position("b") == pytest.approx(POSITIONS[1])
    with pytest.raises(FacemarkError, match="turned and shifted"):
        jaw.move(np.diag([-1, 1, 1, 1]))


def test_mirroring_exchanges_the_sides_and_keeps_each_point_on_its_bone(case):
    lopsided = POSITIONS + np.arange(6)[:, None]
    place_all(case.sheet(), lopsided)
    case.mirror(case.first_part)
    assert case.landmarks().positions == pytest.approx(lopsided[[0, 1, 3, 2, 5, 4]] * (-1, 1, 1))
    assert case.reviewed_count() == 6
    case.log.undo()
    assert case.landmarks().positions == pytest.approx(lopsided)


def test_points_are_doubted_on_a_scan_whose_voxels_change_size(case):
    place_all(case.sheet())
    case.set_voxel_size(case.first_part, (1.0, 1.0, 1.0))  # as format 1 had assumed
    assert case.reviewed_count() == 6
    case.sheet().draw_mark("Ruler 1", MarkKind.RULER, POSITIONS[:2])
    with pytest.raises(FacemarkError, match="Ruler 1"):  # it would keep its old length
        case.set_voxel_size(case.first_part, (0.5, 0.5, 1.0))
    case.sheet().erase_mark("Ruler 1")
    case.set_voxel_size(case.first_part, (0.5, 0.5, 1.0))
    assert set(case.landmarks().statuses) == {"doubtful"}


def test_a_number_that_could_not_be_read_back_is_never_stored(case):
    for wrong in (
        lambda: case.sheet().place("n", [np.nan, 0, 0]),
        lambda: case.sheet().place("n", [1, 2]),
        lambda: case.sheet().place("zz", [1, 2, 3]),
        lambda: case.first_part.set_scale(np.inf),
    ):
        with pytest.raises(FacemarkError):
            wrong()
    assert not case.log.edits
