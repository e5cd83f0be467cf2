"""Writing a protocol, placing it by hand, and changing it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from facemark.formats.protocols import read_protocol, shipped_protocol
from facemark.formats.scans.table import write_surface
from facemark_gui.trainer.editor import ProtocolEditor
from tests.gui.ball import BALL, hollow_ball
from tests.gui.user import rows_of


def push(editor, text):
    buttons = editor.findChildren(QPushButton)
    next(each for each in buttons if each.text() == text and each.isVisible()).click()


def test_a_new_protocol_is_placed_point_after_point_without_a_model(start, tmp_path):
    def write(editor):
        assert "from 1 to" in editor.fault.text()
        editor.activateWindow()
        user.wait_until(lambda: QApplication.activeWindow() is editor)
        editor.name.setText("<b>ours")
        for code in ("tip", "base"):  # the last is still being typed when Save is pressed
            push(editor, "Add")
            QTest.keyClicks(QApplication.focusWidget(), code)

    user = start()
    user.open_tab("Trainer")
    with user.answering(write):
        user.push("New…")
    user.push("Use in this study")
    write_surface(hollow_ball(), tmp_path / "ball.ply")
    user.drop(tmp_path / "ball.ply")
    assert not user.window.actions_by_name["place"].isEnabled()
    user.press("Space")
    for step in (0, 60):
        user.click(np.array(user.view.camera.size) / 2 + step)
    user.export(tmp_path / "out.csv")
    assert {code: row["status"] for code, row in rows_of(tmp_path / "out.csv").items()} == {
        "tip": "manual",
        "base": "manual",
    }
    user.window.close()
    user = start()
    user.press("F6")
    assert user.window.protocols.selected.name == "<b>ours"
    assert user.window.protocols.is_own


def test_a_changed_protocol_drops_no_point(placed, tmp_path):
    user, case = placed, placed.session.case
    user.pick_row(user.window.landmarks.list, "side")
    user.press("Space")
    before = dict(case.sheet().points)
    user.press("F6", "M", "Space", "Ctrl+Z")
    assert case.sheet().points == before

    def remove_side(editor):
        assert not editor.landmarks.item(0, 0).flags() & Qt.ItemFlag.ItemIsEditable
        assert not editor.layer.isEnabled()
        editor.landmarks.selectRow(2)
        push(editor, "Remove")

    with user.answering(remove_side):
        user.push("Edit…")
    assert user.session.study.cases == [case]
    assert user.session.landmarks().codes == ("front", "upper", "back")
    assert "stay stored" in user.messages
    user.press("F6", "Ctrl+Z", "Ctrl+Y", "N", "F6")

    with user.answering(lambda editor: editor.landmarks.append(BALL.landmarks[2])):
        user.push("Edit…")
    assert case.points() == before
    with user.answering(str(tmp_path / "ours")):
        user.push("Export…")
    assert read_protocol(tmp_path / "ours.protocol.json") == case.protocol
    with user.answering(str(tmp_path / "ours.protocol.json"), None):
        user.push("Import…")
    assert user.window.protocols.selected == replace(case.protocol, name="ball 2")


def test_the_editor_keeps_measurements_and_rules_true(qtbot):
    skull, saved = shipped_protocol("skull"), []
    editor = ProtocolEditor(None, "", skull, ["Taken"])
    qtbot.addWidget(editor)
    editor._save = saved.append
    editor.accept()
    assert saved == [skull]

    ruled, rows = skull.rules[-1].code, editor.landmarks
    rows.item(skull.codes.index("ba"), 0).setText("basion")
    rows.item(skull.codes.index(ruled), 2).setText("As our lab has it.")
    editor.accept()
    assert len(saved[1].measurements) == len(skull.measurements)
    assert "basion" in next(each.points for each in saved[1].measurements if each.code == "BBH")
    assert ruled not in [rule.code for rule in saved[1].rules]

    editor.name.setText("taken")
    assert "already named" in editor.fault.text()
    editor.name.setText("ours")
    rows.item(0, 0).setText("basion")
    editor.accept()
    assert (len(saved), editor.fault.text()) == (2, "More than one landmark has the code basion.")
