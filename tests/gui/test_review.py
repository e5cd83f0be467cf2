import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter

from facemark_gui.viewer import overlay
from tests.gui.ball import POSITIONS, SPOTS
from tests.gui.user import MIDDLE, RIGHT, SHIFT, position_in, rows_of


def statuses(user):
    return {code: point.status for code, point in user.session.sheet.points.items()}


def radius(user, code):
    return np.linalg.norm(user.session.sheet.position(code))


def test_a_review_by_keyboard(placed):
    user, session = placed, placed.session
    user.press("Space")
    assert session.selected == "side"  # the doubtful one
    assert user.view.camera.eye @ POSITIONS[2] / 50 > 0.98
    assert user.screen("side") == pytest.approx(np.divide(user.view.camera.size, 2), abs=1)
    user.press("N", "P", "Right", "Right", "Up")
    moved = user.view.camera.axes @ (session.sheet.position("side") - POSITIONS[2])
    assert moved[0] == pytest.approx(2 * moved[1])
    assert 0 < moved[1] < 0.5
    assert radius(user, "side") == pytest.approx(50, abs=0.05)
    user.press("Space")
    assert session.selected == "back"
    assert user.view.sight.sees(POSITIONS[[3, 0]]).tolist() == [True, False]
    user.press("M", "Return", "Space")
    assert list(statuses(user).values()) == ["confirmed", "confirmed", "manual", "missing"]
    assert session.selected is None
    assert user.window.tabs.landmarks.count.text() == "4 of 4 reviewed"
    user.press("Ctrl+Z")
    assert (session.selected, statuses(user)["front"]) == ("front", "predicted")
    user.press("Ctrl+Shift+Z")
    assert statuses(user)["front"] == "confirmed"


def test_confirm_all_leaves_the_doubtful(placed):
    placed.push("Confirm all")
    assert list(statuses(placed).values()) == ["confirmed", "confirmed", "doubtful", "confirmed"]
    assert "1 not reviewed" in placed.view.remark


def test_placing_by_hand_needs_no_model(bare, tmp_path):
    bare.press("Space")
    bare.click((5, 300))  # beside the specimen
    assert not bare.session.sheet.log.edits
    for position in POSITIONS[:3]:
        bare.click(bare.view.camera.project(position))
    bare.export(tmp_path / "hand.csv")
    rows = rows_of(tmp_path / "hand.csv")
    assert [position_in(rows[code]) for code in list(SPOTS)[:3]] == pytest.approx(
        POSITIONS[:3], abs=0.3
    )
    assert (rows["back"]["status"], rows["back"]["x"]) == ("missing", "")


def test_a_first_placing_never_goes_on_unseen_to_a_point_that_is_placed(placed):
    user, session = placed, placed.session
    with user.answering("mine"):
        user.choose("add_landmark")
    for y in (-30, -24):
        user.click(user.at(0, y, 0))
    assert [edit.title for edit in session.sheet.log.edits[-2:]] == ["place mine", "move mine"]


def test_a_drag_is_one_edit_and_escape_takes_it_back(placed):
    user, sheet = placed, placed.session.sheet
    start, end = user.screen("front"), user.screen("front") + np.array([60, 40])
    with user.dragging(start, end):
        assert user.view.camera.project(user.session.position) == pytest.approx(end, abs=1)
        user.press("Ctrl+Z", "M")  # no other edit during a drag
        user.press("Esc")
    assert len(sheet.log.edits) == 1
    user.drag(start, end)
    assert len(sheet.log.edits) == 2
    assert radius(user, "front") == pytest.approx(50, abs=0.05)
    user.press("Ctrl+Z")
    assert sheet.points["front"].position == SPOTS["front"]


def test_a_point_holds_at_the_silhouette_and_at_a_rim(placed):
    user, project = placed, placed.view.camera.project
    user.drag(user.screen("side"), project(np.array([58, 0, 0])))
    assert radius(user, "side") == pytest.approx(50, abs=0.05)
    assert user.session.sheet.position("side")[0] > 48
    user.drag(user.screen("front"), project(np.array([-9.5, 0, 0])))  # just into the hole
    assert radius(user, "front") == pytest.approx(50, abs=0.05)


def test_camera_gestures_never_edit(placed):
    user, shift = placed, np.array([50, 20])
    user.press("N", "1")
    for start, how in (
        (user.screen("front"), {"button": MIDDLE}),
        (user.screen("front") + shift, {"button": RIGHT}),
        (np.array([300, 400]), {}),
        (np.array([300, 400]), {"modifier": SHIFT}),
    ):
        before = user.screen("upper")
        user.drag(start, start + shift, **how)
        assert np.linalg.norm(user.screen("upper") - before) > 10
    pixel, under = user.view.camera.pixel, user.screen("upper")
    user.scroll(under, 2)
    assert user.view.camera.pixel < pixel
    assert user.screen("upper") == pytest.approx(under, abs=1)
    user.drag((300, 400), (340, 400), (300, 400))  # ends where it began, and is still no click
    assert len(user.session.sheet.log.edits) == 1


def test_a_stray_click_moves_nothing_and_a_hidden_point_cannot_be_grabbed(placed):
    user = placed
    user.click(user.screen("back"))
    assert user.session.selected == "front"
    far = user.view.camera.project(np.array([0, -30, 40]))
    user.click(far)
    assert statuses(user)["front"] == "predicted"
    user.click(far, SHIFT)
    assert user.session.sheet.position("front") == pytest.approx([0, -30, 40], abs=0.3)


def test_a_cut_opens_what_lies_behind(placed):
    user, whole = placed, placed.picture()
    user.pick_row(user.window.tabs.landmarks.list, "back")
    user.press("1", "C")
    assert user.view.sight.sees(POSITIONS[[3, 0]]).tolist() == [True, False]
    assert (user.picture() != whole).any(axis=2).mean() > 0.2
    user.drag(user.screen("back"), user.screen("back") + np.array([20, 0]))
    assert user.session.sheet.position("back")[2] < -49
    user.press("N")  # the cut was for that landmark, and would hide the next
    assert user.view.cut is None


def test_the_heatmap_lies_on_its_landmark(placed):
    plain = placed.picture()
    placed.click(placed.screen("upper"))
    placed.press("H")
    rows, columns = np.nonzero(abs(placed.picture() - plain).sum(axis=2) > 60)
    assert (columns.mean(), rows.mean()) == pytest.approx(placed.screen("upper"), abs=12)
    placed.press("H")
    assert (placed.picture() == plain).all()


def test_labels_do_not_pile_up(placed):
    for code, x in zip(SPOTS, range(4), strict=True):
        placed.session.sheet.place(code, np.array([4.5 * x, x, 50.0]))
    image = QImage(placed.view.size(), QImage.Format.Format_ARGB32)
    with QPainter(image) as painter:
        boxes = overlay.paint(painter, placed.view).drawn
    assert len(boxes) > 1
    assert not any(a.intersects(b) for place, a in enumerate(boxes) for b in boxes[:place])


def test_dragging_does_not_draw_the_surface_again(placed):
    frames = []
    drawn = placed.window.viewer.scene.widget.GetRenderWindow()
    with placed.dragging(placed.screen("front"), placed.screen("front") + np.array([10, 0])):
        placed.settle()
        drawn.AddObserver("StartEvent", lambda *_: frames.append(1))
        placed.session.drag_to(np.array([5, 0, 49.7]))
        placed.settle()
    assert not frames


def test_a_point_on_the_profile_is_seen_but_not_nudged_round_the_side(placed):
    placed.pick_row(placed.window.tabs.landmarks.list, "front")
    placed.press("2")
    assert placed.view.sight.sees(np.array([(-3, 0, 49.9), (-20, 0, 45.8)])).tolist() == [1, 0]
    placed.press("Right", "Left")
    assert placed.session.sheet.points["front"].position == SPOTS["front"]
    assert "Turn the view" in placed.view.remark


def test_a_nudged_or_dragged_estimate_stays_one_and_stays_off_the_bone(placed):
    placed.session.sheet.estimate("front", np.array([0, 0, 60.0]))
    placed.pick_row(placed.window.tabs.landmarks.list, "front")
    placed.press("Right")
    placed.drag(placed.screen("front"), placed.screen("front") + np.array([20, 0]))
    assert len(placed.session.sheet.log.edits) == 4
    assert (statuses(placed)["front"], placed.session.off_surface()) == ("estimated", {})
    assert radius(placed, "front") > 59
