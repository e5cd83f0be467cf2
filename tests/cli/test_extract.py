import subprocess
import sys

import pytest

from facemark.formats.scans.table import read_scan
from tests.formats.scans.phantoms import (
    FLESH_CENTRE,
    FLESH_RADIUS,
    HALF_VOXEL,
    datasets,
    distance_from,
    save,
    scan_of,
)


def extract(*arguments):
    command = [sys.executable, "-c", "from facemark.cli.main import main; main()", "extract"]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


@pytest.fixture
def case(tmp_path):
    save(datasets(scan_of(heights=range(-30, 31, 3)), SeriesNumber=7), tmp_path / "case" / "thick")
    return save(datasets(scan_of()), tmp_path / "case")


def test_skin_is_written_in_patient_coordinates(case, tmp_path):
    result = extract(case, "-o", tmp_path / "new" / "skin.stl", "--surface", "skin")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("case: Of 2 series, series 2 (CT, axial")
    mesh = read_scan(tmp_path / "new" / "skin.stl")
    assert distance_from(mesh.surface, FLESH_CENTRE, FLESH_RADIUS) < HALF_VOXEL
    assert mesh.frame == "LPS"


def test_series_and_threshold(case, tmp_path):
    result = extract(case, "-o", tmp_path / "a.ply", "--series", "7", "--threshold", "-500")
    assert "series 7" in result.stdout
    assert distance_from(read_scan(tmp_path / "a.ply").surface, FLESH_CENTRE, FLESH_RADIUS) < 1.5


def test_a_failure_is_one_line_and_changes_nothing(case, tmp_path):
    (old := tmp_path / "a.ply").write_text("earlier work")
    result = extract(case, "-o", old, "--threshold", "5000")
    assert (result.returncode, result.stderr) == (1, "case shows no bone: no voxel reaches 5000.\n")
    assert extract(old, "-o", old).returncode == 2
    assert extract(case, "-o", tmp_path / "a.csv").returncode == 2
    assert old.read_text() == "earlier work"
