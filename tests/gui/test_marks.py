import numpy as np
import pytest
from PySide6.QtWidgets import QPlainTextEdit

from facemark.app.marks import described_marks
from tests.gui.user import cells_of


def on_ball(x, y):
    return np.array([x, y, np.sqrt(50**2 - x**2 - y**2)])


def draw(user, key, *spots):
    user.press(key)
    for spot in spots:
        user.click(user.view.camera.project(on_ball(*spot)))


def test_a_defect_is_measured_outlined_and_described(placed):
    user, case, sheet = placed, placed.session.case, placed.session.sheet
    case.first_part.set_scale(1)
    points = dict(sheet.points)
    draw(user, "Ctrl+1", (0, 0), (0, -30))  # the first click is on a landmark
    draw(user, "Ctrl+3", (0, -10), (25, -10), (30, 20))
    user.press("Ctrl+Z")
    for spot in ((25, -20), (0, -20)):
        user.click(user.view.camera.project(on_ball(*spot)))
    user.press("Space")
    with user.answering(lambda dialog: dialog.findChild(QPlainTextEdit).setPlainText("<b> bevel")):
        draw(user, "Ctrl+4", (20, 20))
    draw(user, "Ctrl+2", (0, 10))
    user.press("Esc")

    ruler, outline, note = cells_of(user.window.tabs.marks.list)
    assert float(ruler[1].split()[0]) == pytest.approx(np.hypot(30, 10), abs=0.4)
    assert float(outline[1].split()[4]) == pytest.approx(275, abs=10)
    assert (note, sheet.points) == (["Note 1", "<b> bevel"], points)

    user.drag(*user.view.camera.project(np.array([on_ball(0, -30), on_ball(0, -40)])))
    assert float(described_marks(case)[0][1].split()[0]) == pytest.approx(np.hypot(40, 20), abs=0.6)
    user.pick_row(user.window.tabs.marks.list, "Outline 1")
    user.push("Erase")
    user.press("Ctrl+Z")
    assert [edit.title for edit in sheet.log.edits[-3:]] == [
        *("change Ruler 1", "erase Outline 1", "undo erase Outline 1")
    ]
    assert len(sheet.marks) == 3
