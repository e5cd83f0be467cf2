import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import facemark
from facemark.anatomy.surface import Surface
from facemark.cli.main import app
from facemark.formats.protocols import EXTENDED_MARKS
from facemark.formats.scans.table import write_surface

[KNOWN] = facemark.read_landmarks(EXTENDED_MARKS)
MARKS = KNOWN.select(("i", "ju_L", *KNOWN.curves["orbit_R"].codes))


def carry(*arguments):
    return CliRunner().invoke(app, ["carry", *map(str, arguments)])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "marked").mkdir()
    shutil.copy(facemark.EXAMPLE, tmp_path / "marked" / "A.ply")
    facemark.write_landmarks(MARKS, tmp_path / "marked" / "A.mrk.json")
    return tmp_path / "marked"


def test_only_the_marks_are_written_and_a_bad_scan_stops_no_other(folder, tmp_path):
    surface, turn = facemark.read_scan(facemark.EXAMPLE).surface, Rotation.random(rng=0)
    write_surface(Surface(turn.apply(surface.vertices), surface.triangles), tmp_path / "B.ply")
    (tmp_path / "bad.ply").write_text("ply")
    scans = tmp_path / "bad.ply", tmp_path / "B.ply"
    result = carry(*scans, "--from", folder, "-o", tmp_path / "out.csv")
    assert result.exit_code == 1
    assert [line.split()[0].strip(":") for line in result.stderr.splitlines()] == ["bad.ply"]
    [found] = facemark.read_landmarks(tmp_path / "out.csv")
    assert (found.specimen, found.codes, found.curves) == ("B", MARKS.codes, MARKS.curves)
    assert np.linalg.norm(found.positions - turn.apply(MARKS.positions), axis=1).max() < 1
    assert np.isfinite(found.uncertainties_mm).all()


@pytest.mark.parametrize("name", ["A.mrk.json", "A.csv", "{specimen}.mrk.json"])
def test_no_output_lands_on_the_marks_or_among_them(folder, name):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = carry(folder / "A.ply", "--from", folder, "-o", folder / name, "--overwrite")
    assert result.exit_code == 2
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
