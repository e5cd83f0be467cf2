import shutil

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QListWidget

from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.scans.table import write_surface
from facemark.placing.library import model_path
from facemark_gui import theme
from tests.disks import full_disk, read_only
from tests.gui.user import cells_of
from tests.shapes import ball


def test_bad_input_gets_one_sentence_and_changes_nothing(placed, tmp_path):
    user, whole = placed, (tmp_path / "ball.ply").read_bytes()
    case, shown = user.session.case, user.session.shown
    files = {
        "empty.stl": b"",
        "short.ply": whole[: len(whole) // 2],
        "letter.docx": b"Dear",
        "noise.nrrd": b"\xff" * 999,
        "points.csv": b"no numbers here",
        "other.facemark": b"not a study, whatever it is called" * 9,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        user.drop(tmp_path / name)
        assert user.messages.startswith(name)
        assert ". " not in user.messages
        assert (user.session.study.cases, user.session.shown) == ([case], shown)
        assert len(case.sheet().log.edits) == 1
    assert user.window.pages.currentWidget() is user.window.viewer


def test_loading_can_be_cancelled(placed, tmp_path):
    write_surface(ball(), tmp_path / "other.ply")
    shown = placed.session.shown
    placed.window.cases.open_paths([tmp_path / "other.ply"])
    assert placed.window.pages.currentWidget() is placed.window.loading
    placed.window.loading.cancel.click()
    placed.window.opening.background.shut_down()
    placed.settle()
    assert (placed.session.shown, len(placed.session.study.cases)) == (shown, 1)


def test_the_next_start_has_every_edit_the_undo_and_the_look(placed, start, tmp_path):
    placed.drag(placed.screen("front"), placed.screen("front") + np.array([30, 0]))
    placed.choose("dark")
    placed.window.resize(1200, 700)
    points = placed.session.sheet.points
    placed.window.close()

    user = start()
    assert (theme.current(), user.window.width()) == (theme.DARK, 1200)
    user.push("ball.ply")  # among the recent files
    assert (user.session.sheet.points, len(user.session.study.cases)) == (points, 1)
    user.press("Ctrl+Z")
    assert user.session.sheet.points["front"].status == "predicted"


def test_a_study_of_several_cases(placed, tmp_path):
    user, session, model = placed, placed.session, placed.session.case.setup
    (folder := tmp_path / "Janet Doe").mkdir()
    for name, size in (("a", 30), ("c", 40)):
        write_surface(ball(size), folder / f"{name}.ply")
    (folder / "b.ply").write_text("broken")
    (folder / "notes.txt").write_text("not a scan")
    user.drop(folder)
    assert [case.first_part.path.stem for case in session.study.cases] == ["ball", "a", "b", "c"]
    assert session.case.protocol == model[0]
    user.press("PgDown")
    assert "b.ply" in user.messages
    user.press("PgDown", "Space")
    user.click(np.divide(user.view.camera.size, 2))
    with user.answering("=SK 12"):
        user.press("F2")
    user.export(tmp_path / "all.csv", Cases="All")
    assert [each.specimen for each in read_landmarks(tmp_path / "all.csv")] == [
        "case-001",
        "=SK 12",
    ]
    assert "Doe" not in (tmp_path / "all.csv").read_text()
    assert cells_of(user.window.docks.cases.list)[3][2] == "3 left"

    with user.answering(str(tmp_path / "new")):
        user.press("Ctrl+N")
    assert (session.study.path.name, session.study.cases, session.case) == (
        "new.facemark",
        [],
        None,
    )


def test_a_moved_scan_is_found_and_a_changed_one_refused(placed, tmp_path):
    user, case, path = placed, placed.session.case, tmp_path / "ball.ply"
    shutil.move(path, moved := tmp_path / "elsewhere.ply")
    user.choose("reload")
    assert "ball.ply is no longer where it was" in user.messages
    write_surface(ball(49), path)
    user.push("Load it")
    assert "checksum differs" in user.messages
    assert user.session.shown is None
    user.export(tmp_path / "still.csv")
    assert read_landmarks(tmp_path / "still.csv")[0].statuses[0] == "predicted"
    with user.answering(str(moved)):
        user.choose("find_scan")
    assert (user.session.case, case.first_part.path, user.messages) == (case, moved, "")
    assert user.session.shown


def test_a_full_disk_stops_the_review_where_it_is(placed):
    placed.press("Space")
    with full_disk(0):
        placed.press("Space")
    assert "full" in placed.messages
    assert (placed.session.selected, len(placed.session.sheet.log.edits)) == ("side", 1)
    placed.press("Space")
    assert placed.session.sheet.points["side"].status == "confirmed"


def test_a_study_open_twice_and_a_read_only_one(placed, start, tmp_path):
    path = placed.session.study.path
    user = start(path)
    assert "open in another Facemark window" in user.messages
    placed.window.close()
    user.activate()
    with read_only(path):
        user.drop(path)
    assert "read-only" in user.messages
    user.drag(user.screen("front"), user.screen("front") + np.array([30, 0]))
    user.press("M")
    assert len(user.session.sheet.log.edits) == 1
    with user.answering(str(tmp_path / "mine")):
        user.push("Save a copy to edit…")
    user.press("Ctrl+Return")
    assert (user.session.study.path.stem, user.session.case.reviewed_count()) == ("mine", 3)


def test_it_fits_a_small_screen_and_no_key_has_two_meanings(placed):
    needed = placed.window.minimumSizeHint()
    assert needed.width() <= 1200
    assert needed.height() <= 640
    actions = placed.window.findChildren(QAction)
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys))
    sizes = []
    with placed.answering(lambda sheet: sizes.append(sheet.size().toTuple())):
        placed.press("F1")
    assert np.less(sizes[0], (1366, 700)).all()


def test_names_stay_text(placed):
    name = "<b>x & y"
    with placed.answering(name):
        placed.press("F2")
    assert cells_of(placed.window.docks.cases.list)[0][0] == name
    assert "<b>" not in placed.window.docks.cases.list.model().index(0, 0).data(
        Qt.ItemDataRole.ToolTipRole
    )


def test_another_model_makes_another_case_and_removing_loses_nothing(placed, tmp_path):
    user, session, first = placed, placed.session, placed.session.case
    (tmp_path / "foreign.safetensors").write_text("no model")

    def last(dialog):
        options = dialog.findChild(QListWidget)
        options.setCurrentRow(options.count() - 1)

    with user.answering(last, str(tmp_path / "foreign.safetensors")):
        user.choose("model")
    assert "not a Facemark model" in user.messages
    with user.answering(last, str(model_path("skull"))):
        user.choose("model")
    assert [len(case.protocol.codes) for case in session.study.cases] == [4, 78]
    assert session.shown

    with user.answering(None):
        user.choose("name_after_files")
    assert [case.name for case in session.study.cases] == ["ball", "ball-2"]
    user.pick_row(user.window.docks.cases.list, "ball")
    user.press("N")
    with user.answering(None):
        user.choose("remove")
    assert (session.case, len(session.study.cases)) == (None, 1)
    user.window.opening.open_scan(first.first_part.path, setup=(first.protocol, first.model))
    user.settle()
    assert session.sheet.points == first.sheet().points


def test_an_export_of_one_file_a_case_asks_before_it_replaces_any(placed, tmp_path):
    user, first = placed, placed.session.case
    second = user.session.study.add(tmp_path / "other.ply", (first.protocol, first.model))
    second.sheet().place("front", first.sheet().position("front"))
    (old := tmp_path / "out-case-002.fcsv").write_text("earlier work")
    wish = {"Cases": "All", "Format": "Slicer fiducials"}
    with user.answering(wish, str(tmp_path / "out"), lambda question: question.reject()):
        user.press("Ctrl+E")
    assert [file.read_text() for file in tmp_path.glob("out*")] == ["earlier work"]
    with user.answering(wish, str(tmp_path / "out"), None):
        user.press("Ctrl+E")
    assert len(list(tmp_path.glob("out*"))) == 2
    assert "front" in old.read_text()


def test_a_replaced_study_is_noticed_at_an_edit_and_at_closing(placed, start, tmp_path):
    user, study = placed, placed.session.study
    (first := study.path).write_bytes(b"a sync client's conflict")
    user.press("Space", "Space")
    assert f"all your work is now in {study.path}" in user.messages
    assert (study.path != first, user.window.preferences.recent[0]) == (True, study.path)
    user.window.studies.watch.stop()
    user.window.messages.clear()
    study.path.unlink()
    assert not user.window.close()  # so that the message can be read
    assert "moved or deleted" in user.messages
    assert user.window.close()
    assert start(study.path).session.case.reviewed_count() == 1


def test_details_and_the_removal_of_a_case_are_edits_like_any_other(placed):
    user, case = placed, placed.session.case
    with user.answering({"Sex": "female", "Agency number": "27/114"}):
        user.press("F4")
    with user.answering(None):
        user.choose("remove")
    user.press("Ctrl+Z")
    user.pick_row(user.window.docks.cases.list, "case-001")
    assert case.fields == {"sex": "female", "agency number": "27/114"}
    user.press("Ctrl+Z")
    assert case.fields == {}
