import numpy as np
import pytest
from PySide6.QtWidgets import QTreeView

from facemark.formats.landmarks.table import WRITABLE_FORMATS, read_landmarks
from tests.gui.ball import POSITIONS
from tests.gui.user import cells_of, rows_of


def cells(table):
    return {row[0]: row[2:] for row in cells_of(table)}


def set_unit(user, unit="Millimetres"):
    with user.answering({"Unit": unit}):
        user.choose("scale")


def test_the_table_follows_scale_review_and_drag(placed, tmp_path):
    user, table = placed, placed.window.tabs.measurements.list
    user.press("Ctrl+T")
    assert cells(table)["DIA"] == ["", "?"]  # no unit yet
    set_unit(user)
    assert cells(table)["DIA"] == ["100.0 mm", "!?"]
    with user.answering({"Unit": "Scale", "Length in mm": "80,5"}):  # DIA is offered
        user.push("Set scale…")
    user.press("Ctrl+Return")
    assert cells(table)["DIA"] == ["80.5 mm", ""]

    with user.answering({"Kind": "Angle", "From": "front", "Angle at": "upper", "To": "back"}):
        user.push("Add…")
    assert cells(table)["front-upper-back"] == ["90.0°", ""]
    user.pick_row(table, "DIA")
    target = user.view.camera.project(np.array([0, -30, 40]))
    with user.dragging(user.screen("front"), target):
        live = float(cells(table)["DIA"][0].removesuffix(" mm"))
    assert live == pytest.approx(0.805 * np.hypot(30, 90), abs=0.15)
    user.export(tmp_path / "m.csv", What="Measurements")
    assert float(rows_of(tmp_path / "m.csv", "measurement")["DIA"]["value_mm"]) == pytest.approx(
        live, abs=0.05
    )
    user.press("M")
    assert cells(table)["DIA"] == ["", ""]


def test_a_second_observer_sees_nothing_and_is_compared(placed, tmp_path):
    user, session = placed, placed.session
    set_unit(user)
    user.press("Ctrl+Return", "N", "H")
    first = dict(session.sheet.points)
    with user.answering("Second"):
        user.choose("blind")
    assert np.isnan(session.landmarks().positions).all()
    assert session.order == list(session.case.protocol.codes)
    for action in ("heat", "place", "import", "compare", "undo", "mirror_scan"):
        assert not user.window.actions_by_name[action].isEnabled()
    user.press("Space")
    user.click(user.view.camera.project(np.array([3, 0, 50])))
    user.push("Finish")
    assert session.sheet.points == first

    tables = []
    with user.answering(
        lambda dialog: tables.append(cells(dialog.findChild(QTreeView))), str(tmp_path / "tem")
    ):
        user.choose("compare")
    assert list(tables[0]) == ["front"]
    assert float(rows_of(tmp_path / "tem.csv", "code")["front"]["tem"]) == pytest.approx(
        3 / 2**0.5, abs=0.15
    )


def test_every_format_reads_back(placed, tmp_path):
    for each in WRITABLE_FORMATS:
        placed.export(tmp_path / "out", Format=f"{each.name} (")
        (landmarks,) = read_landmarks(tmp_path / f"out{each.endings[0]}")
        assert landmarks.positions == pytest.approx(POSITIONS)


def test_an_export_replaces_a_file_only_if_told_to(placed, tmp_path):
    (path := tmp_path / "out.csv").write_text("precious")
    with placed.answering(None, str(tmp_path / "out"), lambda dialog: dialog.reject()):
        placed.press("Ctrl+E")
    assert path.read_text() == "precious"
    with placed.answering(None, str(path), None):
        placed.press("Ctrl+E")
    assert len(rows_of(path)) == 4


def test_imported_points_are_fitted_and_left_to_review(bare, tmp_path):
    lines = ["front,0,0,50", "Upper,0,30,40", "side,0,25,0", "other,1,1,1", "back,0,0,-50"]
    (path := tmp_path / "points.csv").write_text("\n".join(["landmark,x,y,z", *lines]))
    bare.drop(path)
    assert "Upper to upper" in bare.messages
    landmarks = bare.session.landmarks()
    assert landmarks.positions[[0, 1, 3]] == pytest.approx(POSITIONS[[0, 1, 3]])
    assert landmarks.statuses == ("imported", "imported", "doubtful", "imported")
    assert bare.session.order[0] == "side"
    assert bare.window.tabs.landmarks.count.text() == "0 of 4 reviewed"
