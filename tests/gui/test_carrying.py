import numpy as np
import pytest

from facemark.anatomy.landmarks import Status
from facemark.anatomy.surface import Surface
from facemark.formats.scans.table import write_surface
from tests.gui.ball import BALL, POSITIONS, hollow_ball
from tests.gui.user import cells_of
from tests.study.studies import predict


def on_ball(x, y):
    return np.array([x, y, np.sqrt(50**2 - x**2 - y**2)])


def test_a_point_and_a_curve_are_marked_once_and_carried(placed, tmp_path):
    user, first, screen = placed, placed.session.case, placed.view.camera.project
    ball = hollow_ball()
    write_surface(Surface(ball.vertices * 1.1, ball.triangles), tmp_path / "larger.ply")
    second = user.session.study.add(tmp_path / "larger.ply", (BALL, "none"))
    predict(second, POSITIONS * 1.1)
    for case in (first, second):
        case.first_part.set_scale(1)
    assert not user.window.tabs.isTabVisible(user.window.tabs.indexOf(user.window.tabs.curves))

    with user.answering("mine"):
        user.choose("add_landmark")
    user.click(screen(on_ball(-15, -30)))
    with user.answering({"Name": "arc", "Starts at": "front", "Ends at": "side"}):
        user.choose("add_curve")
    user.click(screen(on_ball(20, -10)))
    user.press("Space")
    assert cells_of(user.window.tabs.curves.list) == [["arc", "10", "manual"]]
    user.drag(*screen(np.array([on_ball(20, -10), on_ball(20, -20)])))
    codes = first.protocol.point_codes[4:]
    drawn = first.sheet().landmarks(codes).positions
    assert np.linalg.norm(drawn, axis=1) == pytest.approx(50, abs=0.1)
    assert drawn[1:, 1].min() == pytest.approx(-19, abs=2)

    user.choose("carry")
    assert "Carried points to 1 case." in user.messages
    carried = second.sheet().landmarks(codes)
    assert np.linalg.norm(carried.positions - 1.1 * drawn, axis=1).max() < 0.5
    assert set(carried.statuses) <= {Status.PREDICTED, Status.DOUBTFUL}
    user.press("PgDown")
    user.push("Confirm")
    assert cells_of(user.window.tabs.curves.list) == [["arc", "10", "confirmed"]]
