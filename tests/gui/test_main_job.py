"""The whole job, with the shipped model in its child process."""

import os
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest
import pyvista
from PySide6.QtWidgets import QPlainTextEdit
from typer.testing import CliRunner

from facemark.anatomy.surface import Surface
from facemark.app.placing import PlacingRequest, predict
from facemark.app.scan_cache import CachedScan, ScanCache
from facemark.cli.main import app
from facemark.formats.scans.table import write_surface
from facemark.study.source import Source
from facemark_gui.viewer.framing import head_axes
from facemark_resources import EXAMPLE
from tests.gui.user import position_in, rows_of, text_in
from tests.shapes import ball


def test_open_place_drag_undo_export(user, tmp_path):
    assert user.window.devicePixelRatio() == float(os.environ.get("QT_SCALE_FACTOR", 1))
    user.drop(shutil.copy(EXAMPLE, tmp_path / "skull.ply"))
    assert "non-commercial" in user.messages
    assert "practitioner" in user.messages
    user.export(tmp_path / "placed.csv")
    placed = rows_of(tmp_path / "placed.csv")
    assert list(placed) == list(user.session.case.protocol.codes)
    assert len(placed) == 78
    assert 160 < np.linalg.norm(position_in(placed["g"]) - position_in(placed["op"])) < 200

    camera, shift = user.view.camera, np.array([12, -40])
    user.drag(user.screen("g"), user.screen("g") + shift)
    user.drag(user.screen("pg"), user.screen("pg") + np.array([15, -5]))
    assert user.session.sheet.points["pg"].status == "manual"
    user.press("Ctrl+Z")
    user.export(tmp_path / "edited.csv")
    edited = rows_of(tmp_path / "edited.csv")
    assert [code for code in placed if edited[code] != placed[code]] == ["g", "op"]
    assert user.session.sheet.points["op"].origin.maker == "construction"  # the farthest from g
    assert edited["g"]["status"] == "manual"
    before, after = position_in(placed["g"]), position_in(edited["g"])
    assert camera.project(after) - camera.project(before) == pytest.approx(shift, abs=0.01)
    hits, _ = pyvista.read(EXAMPLE).ray_trace(after + 500 * camera.eye, after - camera.eye)
    assert after == pytest.approx(max(hits, key=camera.eye.dot), abs=0.01)

    # What VTK draws is what the cursor picks, whatever the display's scaling.
    picture, ratio = user.picture(), user.window.devicePixelRatio()
    screens = np.random.default_rng(0).uniform((0, 0), camera.size, (300, 2))
    columns, rows = (screens * ratio).astype(int).T
    drawn = (picture[rows, columns] != picture[0, 0]).any(axis=1)
    picked = [user.view.sight.pick(screen) is not None for screen in screens]
    assert drawn.sum() > 50
    assert (drawn != picked).sum() <= 3


@pytest.mark.skipif("QT_SCALE_FACTOR" in os.environ, reason="this is the scaled run")
def test_the_same_on_a_high_density_display():
    command = [sys.executable, "-m", "pytest", f"{__file__}::test_open_place_drag_undo_export"]
    run = subprocess.run(command, env=os.environ | {"QT_SCALE_FACTOR": "2"}, capture_output=True)
    assert run.returncode == 0, run.stdout.decode()


def test_the_example_in_one_click_then_to_a_report(user, tmp_path):
    user.push("Try it on the example skull")
    session, sheet = user.session, user.session.sheet
    assert len(sheet.points) == 78
    cards = []
    with user.answering(lambda page: cards.append(page.findChild(QPlainTextEdit).toPlainText())):
        user.push("Model card")
    assert session.case.first_part.prediction.model_checksum in cards[0]
    user.push("Understood")

    user.press("2")  # the left side, Frankfort level, the face to the left
    left, right, orbitale, vertex = map(user.screen, ("po_L", "po_R", "or_L", "v"))
    assert left == pytest.approx(right, abs=1)
    assert orbitale[1] == pytest.approx(left[1], abs=1)
    assert orbitale[0] < left[0]
    assert vertex[1] < left[1]

    user.press("T")
    pegs = {peg.code: peg for peg in user.view.layers.pegs}
    means = {each.code: each.tissue_depth_mm for each in session.case.protocol.landmarks}
    assert set(pegs) == {
        code for code, mean in means.items() if mean and sheet.position(code) is not None
    }
    assert not pegs["g"].measured
    assert pegs["g"].tip - pegs["g"].foot == pytest.approx(
        -means["g"] * head_axes(session)[0][1], abs=0.4 * means["g"]
    )

    user.press("T")
    user.pick_row(user.window.tabs.landmarks.list, "g")
    user.press("Up", "Shift+Up")
    user.pick_row(user.window.tabs.landmarks.list, "zy_R")
    user.press("M")
    user.pick_row(user.window.tabs.landmarks.list, "zy_R")
    user.press("E")
    assert sheet.position("zy_R") == pytest.approx(
        session.case.first_part.prediction.points["zy_R"].position, abs=6
    )
    mine = dict(sheet.points)
    user.press("A")
    assert sheet.points == mine
    assert not user.messages

    user.export(tmp_path / "window.csv", What="Measurements")
    user.export(tmp_path / "level.csv", Coordinates="Frankfort")
    level = rows_of(tmp_path / "level.csv")
    assert [position_in(level[code])[2] for code in ("po_R", "or_L")] == pytest.approx(
        [0, 0], abs=1e-6
    )
    CliRunner().invoke(app, ["measure", str(tmp_path / "level.csv"), "-o", str(tmp_path / "c.csv")])
    ours, theirs = (rows_of(tmp_path / name, "measurement") for name in ("window.csv", "c.csv"))
    assert ours["ZYB"]["value_mm"] == ""
    assert [float(row["value_mm"] or 0) for row in ours.values()] == pytest.approx(
        [float(row["value_mm"] or 0) for row in theirs.values()]
    )

    with user.answering(None, str(tmp_path / "report")):
        user.press("Ctrl+P")
    text = text_in(tmp_path / "report.pdf")
    for expected in (
        session.case.first_part.facts.checksum,
        session.case.first_part.prediction.model_checksum,
    ):
        assert expected in "".join(text.split())
    assert "nudge g by" in text
    assert session.study.author in text
    assert EXAMPLE.parent.parent.name not in text


def test_placing_all_outlives_a_bad_scan_a_crash_and_a_stop(user, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    write_surface(ball(80), folder / "1 ball.ply")
    (folder / "2 empty.ply").touch()
    write_surface(ball(70), folder / "3 ball.ply")
    shutil.copy(EXAMPLE, folder / "4 skull.ply")
    user.drop(folder)
    cases, placer = user.session.study.cases, user.window.placing.placer
    user.press("Shift+A", settle=False)
    user.push("Stop")
    assert placer.process.worker.pid is None
    assert not any(case.sheet().log.edits for case in cases)

    user.press("Shift+A", settle=False)
    user.wait_until(lambda: placer.process.worker.pid)
    psutil.Process(placer.process.worker.pid).kill()
    user.settle()
    assert [len(case.sheet().points) for case in cases] == [0, 0, 0, 78]
    assert "Placing stopped on 1 ball.ply" in user.messages
    assert "2 empty.ply is empty" in user.messages
    assert "3 ball is not what" in user.messages


def test_a_dropped_scan_is_placed_once_and_an_early_result_serves_no_other_request(user, tmp_path):
    placer, session = user.window.placing.placer, user.session
    user.drop(EXAMPLE)
    assert len(session.sheet.points) == 78
    assert placer.process.worker.tasks_done == 2  # loading the model, and placing

    write_surface(ball(80), tmp_path / "ball.ply")
    user.drop(tmp_path / "ball.ply")
    placer.foresee("skull", *Source(EXAMPLE).read())
    user.wait_until(lambda: not placer.process.busy)
    user.press("A")
    assert not session.sheet.points
    assert "ball is not what" in user.messages


def test_the_worker_places_the_same_from_the_cache(tmp_path, monkeypatch):
    scan, source = Source(EXAMPLE).read()
    request, cache = PlacingRequest(source, "skull", None), ScanCache(tmp_path)
    fresh = predict(request, scans=cache)
    cache.keep(CachedScan(source, scan), read_since=np.inf)
    monkeypatch.delattr(Source, "read")
    cached = predict(request, scans=cache)
    assert (cached.facts, cached.prediction) == (fresh.facts, fresh.prediction)


def test_the_unit_that_the_model_finds_goes_with_an_undo_and_yields_to_a_scale(user, tmp_path):
    mesh = pyvista.read(EXAMPLE)
    write_surface(Surface(mesh.points / 1000, mesh.regular_faces), tmp_path / "metres.ply")
    user.drop(tmp_path / "metres.ply")
    case, in_metres = user.session.case, user.session.landmarks().observed(("g", "po_L"))
    assert case.mm_per_unit == 1000
    user.press("Ctrl+Return")
    assert {each.status for each in user.session.readings() if each.text[-2:] == "mm"} == {
        "doubtful"
    }
    with user.answering(None):
        user.push("Set the scale…")
    assert (case.mm_per_unit, "no unit" in user.messages) == (1000, False)
    assert "confirmed" in {each.status for each in user.session.readings()}
    user.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert case.mm_per_unit is None
    case.first_part.set_scale(1020)
    user.press("A")
    assert case.mm_per_unit == 1020
    assert user.session.landmarks().observed(("g", "po_L")) == pytest.approx(in_metres, abs=0.003)


def test_a_face_gets_the_model_that_knows_it(user, shared_data):
    user.drop(next((shared_data / "faces" / "real").glob("template-male.[pov]*")))
    assert (user.session.case.model, len(user.session.study.cases)) == ("face", 1)
    assert "now uses the face model" in user.messages
    assert user.session.sheet.position("prn") is not None
