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


def type_in(table, row, column, text):
    table.model().setData(table.model().index(row, column), text)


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
    assert user.window.trainer.protocols.selected.name == "<b>ours"
    assert user.window.trainer.protocols.is_own


def test_a_changed_protocol_drops_no_point(placed, tmp_path):
    user, case = placed, placed.session.case
    user.pick_row(user.window.tabs.landmarks.list, "side")
    user.press("Space")
    before = dict(case.sheet().points)
    user.press("F6", "M", "Space", "Ctrl+Z")
    assert case.sheet().points == before

    def remove_side(editor):
        assert not editor.landmarks.source.index(0, 0).flags() & Qt.ItemFlag.ItemIsEditable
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
    assert user.window.trainer.protocols.selected == replace(case.protocol, name="ball 2")


def test_a_point_whose_definition_changes_is_no_longer_reviewed(placed):
    user, case = placed, placed.session.case
    for code in ("front", "upper"):
        user.pick_row(user.window.tabs.landmarks.list, code)
        user.press("Space")
    assert case.reviewed_count() == 2

    def redefine(editor):
        type_in(editor.landmarks, 0, 2, "Somewhere else.")
        assert editor.fault.text().endswith("will need a new review: front.")

    user.press("F6")
    with user.answering(redefine):
        user.push("Edit…")
    assert [code for code, point in case.points().items() if point.is_reviewed] == ["upper"]
    assert user.window.trainer.data.study_labels.examples[0].placed == ["upper"]
    user.press("F6", "Ctrl+Z")
    assert case.reviewed_count() == 2


def test_the_editor_keeps_measurements_and_rules_true(qtbot):
    skull, saved = shipped_protocol("skull"), []
    editor = ProtocolEditor(None, "", skull, ["Taken"])
    qtbot.addWidget(editor)
    editor._save = saved.append
    editor.accept()
    assert saved == [skull]

    ruled, rows = skull.rules[-1].code, editor.landmarks
    type_in(rows, skull.codes.index("ba"), 0, "basion")
    type_in(rows, skull.codes.index(ruled), 2, "As our lab has it.")
    editor.accept()
    assert len(saved[1].measurements) == len(skull.measurements)
    assert "basion" in next(each.points for each in saved[1].measurements if each.code == "BBH")
    assert ruled not in [rule.code for rule in saved[1].rules]

    editor.name.setText("taken")
    assert "already named" in editor.fault.text()
    editor.name.setText("ours")
    type_in(rows, 0, 0, "basion")
    editor.accept()
    assert (len(saved), editor.fault.text()) == (2, "More than one landmark has the code basion.")
