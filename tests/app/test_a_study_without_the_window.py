"""Python and the commands on a study, with the shipped model."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import facemark
from facemark.anatomy.protocol import Kind, user_measurement
from facemark.app.cases import usual_setup
from facemark.app.inputs import parse_voxel_size
from facemark.app.placing import waiting_cases
from facemark.cli.main import app
from facemark.formats.landmarks.table import WRITABLE_FORMATS
from facemark.geometry.orientation import orientation
from tests.gui.user import rows_of, text_in


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    path = tmp_path_factory.mktemp("placed") / "lab.facemark"
    with facemark.open_study(path, create=True) as study:
        facemark.auto_place(facemark.add_scan(study, facemark.EXAMPLE))
    return path


@pytest.fixture
def study(placed, tmp_path):
    (path := tmp_path / placed.name).write_bytes(placed.read_bytes())
    with facemark.open_study(path, author="Ana") as study:
        yield study


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_every_route_to_a_scaled_measurement_gives_the_same_value(study, tmp_path):
    case, unscaled = study["case-001"], facemark.case_measurements(study.cases[0])["GOL"].value
    case.first_part.set_scale(0.91)
    case.sheet().confirm_all()
    study.add_measurement(user_measurement(Kind.DISTANCE, ["n", "o"]))
    expected = facemark.case_measurements(case)["GOL"]
    assert expected.value == pytest.approx(0.91 * unscaled)
    assert facemark.measure(case.landmarks())["GOL"].value == expected.value

    files = [tmp_path / f"a{each.endings[0]}" for each in WRITABLE_FORMATS]
    for path in files:
        run("convert", study.path, "-o", path)  # while the study is open
    for path in (*files, study.path):
        run("measure", path, "-o", tmp_path / "m.csv", *["--protocol", "skull"] * (path in files))
        rows = rows_of(tmp_path / "m.csv", "measurement")
        assert float(rows["GOL"]["value_mm"]) == pytest.approx(expected.value, abs=0.002), path
        assert rows["GOL"]["status"] == expected.status
    assert "n-o" in rows
    (saved,) = facemark.read_landmarks(files[0])
    assert saved.specimen == "case-001"
    assert saved.positions == pytest.approx(case.landmarks().positions, abs=1e-4, nan_ok=True)

    with facemark.open_study(tmp_path / "other.facemark", create=True) as other:
        facemark.import_landmarks(again := facemark.add_scan(other, facemark.EXAMPLE), files[0])
        assert facemark.case_measurements(again)["GOL"].value == pytest.approx(expected.value, 1e-5)


def test_a_report_on_imported_points_says_who_made_each(study, tmp_path):
    first = study.cases[0]
    facemark.move_point(first, "ba", first.sheet().position("ba") - (0, 30, 0))
    facemark.write_landmarks(facemark.case_landmarks(first), tmp_path / "Doe.csv")
    with facemark.open_study(tmp_path / "second.facemark", create=True) as second:
        case = facemark.add_scan(second, facemark.EXAMPLE)
        facemark.import_landmarks(case, tmp_path / "Doe.csv")
        assert (case.points()["ba"].origin.maker, case.points()["ba"].status) == (
            "person",
            "doubtful",
        )
    run("report", second.path, "-o", tmp_path / "reports")
    text = " ".join(text_in(tmp_path / "reports" / "case-001.pdf").split())
    model = first.first_part.prediction.title
    assert f"Model {model}; its points were imported" in text
    assert f"placed by the model {model}, imported from the file" in text
    assert "1 placed by a person, imported from the file" in text
    assert "Doe" not in text


def test_constructed_points_follow_unless_a_person_placed_them(study):
    case = study.cases[0]
    sheet, start = case.sheet(), case.landmarks()
    sheet.confirm("mn")
    facemark.move_point(case, "n", start.observed(("g",))[0])
    assert sheet.position("mn") != pytest.approx(start.observed(("mn",))[0], abs=1)
    assert (sheet.points["mn"].status, sheet.log.edits[-1].title) == ("predicted", "move n")
    facemark.move_point(case, "mn", mine := sheet.position("mn"))
    facemark.move_point(case, "n", start.observed(("n",))[0])
    assert sheet.position("mn") == pytest.approx(mine)


def test_stored_points_level_a_case_whose_protocol_lacks_them(study):
    case = study.cases[0]
    level = facemark.case_landmarks(case, "frankfort").observed(("n", "ba"))
    two = case.protocol.with_landmarks(
        [e for e in case.protocol.landmarks if e.code in ("n", "ba")]
    )
    study.change_protocol(case, (two, case.model))
    assert orientation(case.plane_landmarks(), two.plane)
    assert facemark.case_landmarks(case, "frankfort").observed(("n", "ba")) == pytest.approx(level)


def test_a_case_waits_for_the_points_that_its_model_can_still_give(study):
    case = study.cases[0]
    whole = case.setup
    assert not waiting_cases(study)
    case.log.undo()
    case.use(
        (
            replace(whole.protocol.with_landmarks(whole.protocol.landmarks[:5]), name="five"),
            whole.model,
        )
    )
    facemark.auto_place(case)
    assert not waiting_cases(study)
    case.use(whole)
    assert waiting_cases(study) == [case]


def test_an_older_copy_of_a_shipped_protocol_gives_way_to_todays(study):
    case = study.cases[0]
    today = case.protocol
    case.use((replace(today, measurements=()), "skull"))
    assert usual_setup(study).protocol == today
    facemark.auto_place(case)
    assert [edit.action for edit in case.log.edits[-2:]] == ["use", "auto-place"]
    assert case.protocol == today


def test_a_chosen_model_stays_in_its_own_study(study, tmp_path):
    study.choose_setup((replace(study.cases[0].protocol, name="mine"), "mine.safetensors"))
    with facemark.open_study(tmp_path / "new.facemark", create=True) as new:
        assert [usual_setup(each).model for each in (study, new)] == ["mine.safetensors", "skull"]


def test_a_mirrored_scan_is_placed_with_its_sides_exchanged(study):
    case = study.cases[0]
    before = facemark.case_landmarks(case).observed(("po_L", "n"))
    case.mirror(case.first_part)
    facemark.auto_place(case)
    after = facemark.case_landmarks(case).observed(("po_R", "n"))
    assert np.linalg.norm(after - before, axis=1).max() < 2


@pytest.mark.parametrize("text", ["0.4,0.4,1", "0,4 x 0,4 x 1", "0.4; 0.4; 1 mm", "0.4, 0.4, 1"])
def test_a_voxel_size_as_people_type_it(text):
    assert parse_voxel_size(text) == (0.4, 0.4, 1)
    assert parse_voxel_size("0,5") == parse_voxel_size(" .5") == (0.5, 0.5, 0.5)
    with pytest.raises(facemark.FacemarkError):
        parse_voxel_size(text[:-3] + " big")


def test_the_mandible_is_measured_again_when_one_of_its_points_moves(study, tmp_path):
    case = study.cases[0]
    before = facemark.case_measurements(case)
    facemark.move_point(case, "iC_L", case.sheet().position("iC_L") - (0, 0, 4))
    after = facemark.case_measurements(case)
    assert before["HMF"].value - 4 < after["HMF"].value < before["HMF"].value - 1
    assert after["MAN"].value == before["MAN"].value
    run("convert", study.path, "-o", tmp_path / "a.csv")
    (saved,) = facemark.read_landmarks(tmp_path / "a.csv")
    assert facemark.measure(saved)["HMF"].value == pytest.approx(after["HMF"].value, abs=0.01)
    case.sheet().undo()
    assert facemark.case_measurements(case)["HMF"].value == before["HMF"].value
