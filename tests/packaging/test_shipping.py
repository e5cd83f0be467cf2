"""What can be checked of the wheel and the bundle in seconds. installs.py tries them whole."""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hatchling.build import build_wheel

import facemark_gui
import facemark_resources
from facemark.processes import module_command
from facemark.study import STUDY_ENDING

ROOT = Path(__file__).parents[2]
FROZEN = ROOT / "packaging" / "frozen"


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        names = set(wheel.namelist())
    folders = [ROOT / "core" / "facemark", Path(*facemark_gui.__path__), facemark_resources.FOLDER]
    wanted = {
        file.relative_to(folder.parent).as_posix()
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {name for name in names if ".dist-info/" not in name} == wanted
    assert {"facemark/py.typed", "facemark_resources/models/skull.safetensors"} <= wanted
    assert any(name.endswith("licenses/NOTICE.md") for name in names)


@pytest.mark.parametrize("launcher", [[], [FROZEN / "launcher.py"]], ids=["python", "bundle"])
def test_a_child_runs_our_module_and_not_one_in_the_working_folder(launcher, tmp_path):
    (tmp_path / "facemark_gui.py").write_text("raise SystemExit(7)")
    program, *arguments = module_command("facemark_gui.main")
    command = [program, *launcher, *arguments, "--help"]
    assert b"Open the Facemark window" in subprocess.check_output(command, cwd=tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_menu_entry_points_at_the_bundle_wherever_it_lies(tmp_path):
    bundle = Path(shutil.copytree(FROZEN, tmp_path / 'lab "B" 100%'))
    subprocess.run([bundle / "add-to-menu"], env=os.environ | {"XDG_DATA_HOME": str(tmp_path)})
    lines = (tmp_path / "applications" / "facemark.desktop").read_text().splitlines()
    entry = dict(line.split("=", 1) for line in lines[1:])
    command = entry["Exec"].replace("\\\\", "\\").replace("%%", "%")
    assert shlex.split(command) == [str(bundle / "facemark-gui"), "%F"]
    assert entry["Icon"] == str(bundle / "facemark.png")
    (kind,) = ElementTree.parse(tmp_path / "mime" / "packages" / "facemark-study.xml").getroot()
    assert entry["MimeType"] == f"{kind.get('type')};"
    assert kind.find("{*}glob").get("pattern") == f"*{STUDY_ENDING}"
