import csv
import inspect
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import facemark
from facemark.cli.main import app
from tests.example_ct import example_ct
from tests.formats.scans.phantoms import datasets, save


@pytest.fixture(scope="module")
def landmarks():
    return facemark.place(str(facemark.EXAMPLE))


def test_importing_loads_nothing_and_reading_loads_no_torch():
    script = """
import sys, facemark
assert "numpy" not in sys.modules and "place" in dir(facemark)
facemark.read_scan(facemark.EXAMPLE)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_name_is_documented_and_seen_by_type_checkers():
    for name in facemark.__all__:
        assert re.search(rf"(        |import ){name},?\n", inspect.getsource(facemark))
        assert not inspect.isfunction(getattr(facemark, name)) or getattr(facemark, name).__doc__
    assert not hasattr(facemark, "plase")


def test_measurements_are_the_commands(landmarks, tmp_path):
    points, ours, theirs = (tmp_path / "new" / f"{name}.csv" for name in "abc")
    facemark.write_landmarks(landmarks, str(points))
    [saved] = facemark.read_landmarks(str(points))
    assert saved.model.startswith("skull ")
    facemark.write_measurements(facemark.measure(saved, distances=[("n", "ba")]), ours)
    CliRunner().invoke(app, ["measure", str(points), "-o", str(theirs), "--distance", "n,ba"])
    assert ours.read_bytes() == theirs.read_bytes()
    rows = {row[1]: row[2] for row in csv.reader(ours.read_text("utf-8").splitlines())}
    length = np.linalg.norm(np.diff(landmarks.observed(("n", "ba")), axis=0))
    assert float(rows["n-ba"]) == pytest.approx(length, abs=0.01)


def test_a_model_gets_its_own_layer_whichever_was_read(landmarks, tmp_path):
    skin = facemark.read_scan(save(datasets(example_ct()), tmp_path), layer="Skin")
    assert skin.threshold < 0
    errors = np.linalg.norm(facemark.place(skin).positions - landmarks.positions, axis=1)
    assert np.nanmedian(errors) < 3  # the skin lies over 7 mm away


def test_faults_are_facemark_errors(landmarks, tmp_path):
    for fault, call in {
        "does not exist": lambda: facemark.read_scan(tmp_path / "absent.ply"),
        "not one of bone, skin": lambda: facemark.read_scan(facemark.EXAMPLE, layer="fat"),
        "not one of mm, cm, m": lambda: facemark.place(facemark.EXAMPLE, units="inch"),
        "neither a model file": lambda: facemark.place(facemark.EXAMPLE, "mouse"),
        "times the size": lambda: facemark.measure(
            replace(landmarks, positions=landmarks.positions / 10)
        ),
        "has no landmark zz": lambda: facemark.measure(landmarks, distances=[("n", "zz")]),
        "none of the endings": lambda: facemark.write_landmarks(landmarks, tmp_path / "a.doc"),
    }.items():
        with pytest.raises(facemark.FacemarkError, match=fault):
            call()
