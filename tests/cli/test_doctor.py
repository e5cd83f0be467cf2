import getpass
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

import facemark
from facemark.api import landmarks as api
from facemark.cli import doctor
from facemark.cli.main import app

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="breaks the display as X11 has it")


def test_every_check_passes_and_nothing_names_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEMARK_HOME", str(tmp_path / "home"))
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 0, result.output
    passed = re.findall(r"^ok +(\w+)", result.output, re.MULTILINE)
    assert passed == ["System", "Libraries", "GPU", "Load", "Place", "Window", "Train"]
    assert "OpenGL" in result.output
    assert getpass.getuser() not in result.output.split()
    assert str(Path.home()) not in result.output
    assert not (tmp_path / "home").exists()


def test_a_wrong_result_fails_and_the_other_checks_go_on(monkeypatch):
    place = api.place

    def stretched(scan):
        landmarks = place(scan)
        return replace(landmarks, positions=1.1 * landmarks.positions)

    monkeypatch.setattr(api, "place", stretched)
    monkeypatch.setattr(doctor, "_train", lambda: "Reached.")
    result = CliRunner().invoke(app, ["doctor", "--no-window"])
    assert result.exit_code == 1
    assert result.output.endswith("Reached.\nFailed: Place.\n")
    assert "Window" not in result.output


@on_linux
def test_no_display_is_a_plain_finding(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(facemark.FacemarkError, match=r"^There is no display"):
        doctor._window()


@on_linux
def test_no_opengl_is_a_plain_finding(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("QT_XCB_GL_INTEGRATION", "none")
    with pytest.raises(facemark.FacemarkError, match=r"^This display has no OpenGL 3\.2"):
        doctor._window()


def test_a_crash_of_the_window_is_a_finding(monkeypatch):
    crash = "import os, sys; print('the driver', file=sys.stderr, flush=True); os._exit(3)"
    monkeypatch.setattr(doctor, "module_command", lambda _: [sys.executable, "-c", crash])
    with pytest.raises(facemark.FacemarkError, match=r"^The window crashed .* 3\. the driver$"):
        doctor._window()
