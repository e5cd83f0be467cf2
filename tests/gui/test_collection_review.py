import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from facemark.formats.scans.table import write_surface
from facemark_gui.notices import Tone
from facemark_gui.panels import messages
from tests.gui.ball import POSITIONS
from tests.gui.user import cells_of
from tests.shapes import ball, random_motion
from tests.study import studies
from tests.study.studies import predict


def add(user, path, setup, positions, **how):
    write_surface(ball(50, 3), path)
    predict(case := user.session.study.add(path, setup), positions, **how)
    return case


def test_space_runs_worst_first_across_all_cases(placed, tmp_path):
    user, session = placed, placed.session
    add(user, tmp_path / "b.ply", session.case.setup, POSITIONS)
    add(user, tmp_path / "c.ply", session.case.setup, POSITIONS, doubtful=["front", "back"])
    user.choose("route_study")
    to_do = [row[::2] for row in cells_of(user.window.docks.cases.list)]
    assert to_do == [["case-003", "2 doubtful"], ["case-001", "1 doubtful"], ["case-002", "4 left"]]
    stops = []
    for _ in range(4):
        stops.append((session.case.name[-1], session.selected))
        user.press("Space")
    assert stops == [("3", "back"), ("3", "front"), ("1", "side"), ("1", "back")]
    assert [case.name[-1] for case in session.cases] == ["3", "1", "2"]  # it holds still


def test_one_landmark_goes_through_every_case_in_the_same_view(bare, tmp_path):
    user, session, setup = bare, bare.session, (studies.PROTOCOL, "none")
    for seed in range(2):
        posed = random_motion(np.random.default_rng(seed)).turn(studies.POSITIONS) / 2
        case = add(user, tmp_path / f"{seed}.ply", setup, posed)
    user.pick_row(user.window.docks.cases.list, "case-002")
    user.choose("route_landmark")
    user.pick_row(user.window.tabs.landmarks.list, "n")
    user.drag((300, 400), (340, 420))
    seen = user.view.camera.project(session.landmarks().positions) - user.screen("n")
    user.press("Space")
    assert (session.case, session.selected) == (case, "n")
    again = user.view.camera.project(session.landmarks().positions) - user.screen("n")
    assert again == pytest.approx(seen, abs=1.5)
    user.press("Space")
    assert user.view.remark == "n is reviewed in every case."


def test_a_second_observers_points_are_drawn_beside_the_firsts_but_never_while_blind(placed):
    session = placed.session
    session.case.sheet("Bo").place("front", np.array([3, 0, 50.0]))
    placed.choose("beside")
    (drawing,) = session.sketch.drawings
    assert drawing.line == pytest.approx(np.array([[3, 0, 50], [0, 0, 50]]))
    session.observe_as("Cy")
    assert not session.sketch.drawings


def test_the_list_is_searched_without_setting_off_any_key(placed):
    panel = placed.window.tabs.landmarks
    placed.click((20, 8), on=panel.search)
    QTest.keyClicks(panel.search, "the up")
    assert [row[0] for row in cells_of(panel.list)] == ["upper"]
    QTest.keyClick(panel.search, Qt.Key.Key_Return)
    placed.press("Space")
    assert placed.session.sheet.log.edits[-1].title == "confirm upper"


def test_notices_do_not_stack_and_good_news_fades(placed, monkeypatch):
    monkeypatch.setattr(messages, "_GOOD_NEWS_MS", 1)
    session, strip = placed.session, placed.window.messages
    session.tell("Wrote out.csv.")
    placed.wait_until(lambda: not strip.sizeHint().height())
    session.tell("First", Tone.WARNING, "a")
    session.tell("Second", Tone.ERROR, "b")
    placed.settle()
    height = strip.sizeHint().height()
    session.tell("Third", Tone.WARNING, "c")
    placed.settle()
    assert (strip.sizeHint().height(), strip.more.text()) == (height, "2 more notices")
