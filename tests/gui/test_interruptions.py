"""Something changes while the user is half-way through a drag, a drawing or a dialog."""

import numpy as np
import pytest
import pyvista
from PySide6.QtWidgets import QListWidget

from facemark.app.parts.editing import move_part
from facemark.formats.scans.table import write_surface
from facemark.study.annotations import MarkKind
from tests.gui.ball import BALL
from tests.shapes import ball

ON_THE_SMALL_BALL = np.array([90.0, 0, 20])


def lift_the_small_ball(case):
    """As an assembly does when it arrives from its process."""
    motion = np.eye(4)
    motion[1, 3] = 30
    move_part(case, case.parts[1], motion, seated=True)


def test_a_rulers_end_is_dragged_while_other_work_goes_on_and_escape_takes_it_back(placed):
    user, sheet = placed, placed.session.sheet
    sheet.draw_mark("Ruler 1", MarkKind.RULER, np.array([(0, -30, 40), (30, -24, 32)]))
    with user.dragging(user.at(0, -30, 40), user.at(0, -40, 30)):
        user.press("Esc")
    assert sheet.log.edits[-1].title == "draw Ruler 1"

    with user.dragging(user.at(0, -30, 40), user.at(0, -40, 30)):
        user.session.case.rename("anything")
    assert sheet.marks["Ruler 1"].positions[0] == pytest.approx((0, -40, 30), abs=0.5)


def test_nothing_lands_where_a_part_used_to_be(two):
    user, session, case = two, two.session, two.session.case
    user.press("Ctrl+1")
    user.click(user.at(90, 0, 20))
    lift_the_small_ball(case)
    assert "Begin again" in user.view.remark
    user.click(user.at(0, 0, 50))
    assert not session.sheet.marks

    user.press("Esc", "Ctrl+Z")
    session.move("front", ON_THE_SMALL_BALL)
    with user.dragging(user.at(90, 0, 20), user.at(90, -10, 17)):
        lift_the_small_ball(case)
    assert not session.off_surface()

    user.press("Ctrl+Z", "Ctrl+4")
    with user.answering(lambda _: lift_the_small_ball(case)):
        user.click(user.at(80, 0, 17))
    (note,) = session.sheet.marks.values()
    assert session.sheet.positions_of(note)[0] == pytest.approx((80, 30, 17.3), abs=0.5)


def test_a_surface_is_exported_as_it_lies_after_the_dialog(two, tmp_path):
    def choose_ply(dialog):
        dialog.findChild(QListWidget).setCurrentRow(1)
        lift_the_small_ball(two.session.case)

    with two.answering(choose_ply, str(tmp_path / "out")):
        two.choose("export_surface")
    vertices = pyvista.read(tmp_path / "out.ply").points
    assert vertices[vertices[:, 0] > 60, 1].mean() == pytest.approx(30, abs=1)

    (other := tmp_path / "other.ply").write_text("another case's scan")
    two.session.study.add(other, (BALL, "none"))
    with two.answering(choose_ply, str(other)):
        two.choose("export_surface")
    assert "other.ply is also an input" in two.messages


def test_the_selected_landmark_is_never_on_a_hidden_part(two):
    session = two.session
    session.move("front", ON_THE_SMALL_BALL)
    session.move("front", np.array([0.0, 0, 50]))
    session.select("front")
    session.hide_parts(frozenset({1}))
    two.press("Ctrl+Z")
    assert (session.selected, session.hidden_parts) == ("front", frozenset())


def test_a_landmark_file_goes_only_to_a_case_that_stays_in_view(two, tmp_path):
    user, case = two, two.session.case
    lines = ["landmark,x,y,z", "front,0,0,50", "upper,0,30,40", "side,40,0,30", "back,90,0,20"]
    (points := tmp_path / "points.csv").write_text("\n".join(lines))
    write_surface(ball(30), tmp_path / "next.ply")

    user.press("Ctrl+Z")
    user.window.cases.open_paths([points])
    user.window.exchange.background.busy_changed.connect(split_again := case.log.redo)
    user.wait_until(lambda: case.parts[1:])
    user.window.exchange.background.busy_changed.disconnect(split_again)
    user.settle()
    assert "was changed" in user.messages

    user.window.cases.open_paths([tmp_path / "next.ply"])
    user.window.cases.open_paths([points])  # meant for the scan that is still loading
    user.settle()
    assert not case.sheet().points
