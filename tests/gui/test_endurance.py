"""Faults that nobody foresaw, and long days."""

import sys
import threading
import weakref
from functools import partial

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QPlainTextEdit

from facemark.faults import SENTENCE
from facemark.formats.scans.table import write_surface
from facemark.study.source import Source
from facemark_gui.background import ChildProcess
from facemark_gui.faults import catch_all
from facemark_gui.viewer import overlay
from tests.gui.ball import BALL
from tests.shapes import ball
from tests.workers import tasks


def stumble(*_):
    try:
        open("/cases/Doe Janet/ct.dcm")  # noqa: PTH123, SIM115
    except OSError as error:
        raise KeyError("Doe Janet") from error


def run_events(milliseconds):
    """As the program does: within `processEvents`, an error would come out to the caller."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def in_the_window(user, monkeypatch):
    QTimer.singleShot(0, stumble)


def in_every_paint(user, monkeypatch):
    monkeypatch.setattr(overlay, "paint", stumble)
    user.view.update()


def at_any_moment(user, monkeypatch):
    sys.excepthook(KeyError, KeyError("Doe Janet"), None)
    assert not user.messages  # that moment may be a paint, whose canvas a message would resize


def in_a_job(user, monkeypatch):
    user.window.exchange.background.run(stumble, print)


def in_a_thread(user, monkeypatch):
    threading.Thread(target=stumble, name="Doe Janet").start()


def in_a_worker(user, monkeypatch):
    child = ChildProcess(user.window, user.session.fail)
    child.call(partial(tasks.throw, KeyError("Doe Janet")), print)
    user.wait_until(lambda: not child.busy)


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_told_and_logged_without_names(placed, monkeypatch, tmp_path, capfd):
    user, study, log = placed, placed.session.study, placed.window.fault_log
    before = study.path.read_bytes()
    for module, hook in ((sys, "excepthook"), (sys, "unraisablehook"), (threading, "excepthook")):
        monkeypatch.setattr(module, hook, getattr(module, hook))  # so that they are put back
    catch_all(user.session.fail_later)
    faults = (in_the_window, in_a_job, in_a_thread, in_every_paint, at_any_moment, in_a_worker)
    for count, fault in enumerate(faults, 1):
        user.window.messages.clear()
        with monkeypatch.context() as patch:
            fault(user, patch)
            run_events(200)
        user.wait_until(lambda: user.messages)
        assert user.messages == SENTENCE
        assert log.text().count(" Facemark ") == count
    assert "builtins.KeyError" in log.text()
    assert "after builtins.FileNotFoundError" in log.text()
    assert "tests.workers.tasks:" in log.text()
    written = log.text() + "".join(capfd.readouterr())
    assert not any(word in written for word in ("Janet", "ball", tmp_path.name, "/", "\\"))
    shown = []
    with user.answering(lambda page: shown.append(page.findChild(QPlainTextEdit).toPlainText())):
        user.push("Show the log")
    assert shown == [log.text()]
    assert study.path.read_bytes() == before
    user.press("Space", "Space")
    assert user.session.sheet.points["side"].status == "confirmed"


def test_fifty_cases_in_a_row_leave_nothing_behind(user, tmp_path):
    window, scene, surface, sizes = user.window, user.window.viewer.scene, ball(50, detail=5), []
    window.garbage.stop()  # a scan is too large to wait for the collector
    try:
        for number in range(50):
            surface.vertices[0] += 0.01
            write_surface(surface, path := tmp_path / f"{number}.ply")
            window.opening.open_scan(path, setup=(BALL, "none"))
            user.wait_until(lambda: user.session.viewing and not (scene.busy or window.scans.busy))
            user.session.move("front", np.array([0, 0, 50.0]))
            user.wait_until(lambda: user.view.landmark_at(user.screen("front")))
            mesh = weakref.ref(user.session.shown.mesh)
            user.session.show(None)
            assert mesh() is None
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    finally:
        window.garbage.start()
    assert len(user.session.study.cases) == 50
    assert min(sizes[-5:]) - max(sizes[10:15]) < 12  # MB; each case has about 1 MB of arrays


def test_a_case_reopens_from_the_cache_until_that_is_turned_off(placed, monkeypatch):
    user, scans, picture = placed, placed.window.scans, placed.picture()
    with monkeypatch.context() as patch:
        patch.setattr(Source, "read", stumble)
        user.choose("reload")
    assert not user.messages
    assert (user.picture() == picture).all()
    user.drag(user.screen("front"), user.screen("front") + np.array([30, 0]))
    assert np.linalg.norm(user.session.position) == pytest.approx(50, abs=0.1)

    user.choose("keep_scans")
    user.choose("reload")
    assert not list(scans.cache.folder.iterdir())
    user.choose("keep_scans")
    user.choose("reload")
    assert list(scans.cache.folder.iterdir())
    with user.answering(None):
        user.choose("remove")
    assert not list(scans.cache.folder.iterdir())


def test_garbage_is_collected_on_the_windows_thread_alone(user):
    threads = []

    class Ring:
        def __del__(self):
            threads.append(threading.current_thread())

    def litter(progress):
        for _ in range(5000):
            ring = Ring()
            ring.itself = ring

    user.window.exchange.background.run(litter, lambda _: None)
    user.wait_until(lambda: len(threads) == 5000)
    assert set(threads) == {threading.main_thread()}
