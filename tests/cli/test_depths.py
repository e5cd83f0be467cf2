import csv

import numpy as np
import pytest
from typer.testing import CliRunner

from facemark.cli.main import app
from facemark.formats.scans.table import read_scan, write_surface
from tests.formats.scans.phantoms import BONE_CENTRE, BONE_RADIUS, datasets, save, scan_of

FEET = BONE_CENTRE + BONE_RADIUS * np.vstack([np.eye(3), -np.eye(3)])


def depths(*arguments):
    return CliRunner().invoke(app, ["depths", *map(str, arguments)])


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return {row["landmark"]: row for row in csv.DictReader(file)}


@pytest.fixture
def case(tmp_path):
    return save(datasets(scan_of()), tmp_path / "case")


@pytest.fixture
def points(tmp_path):
    """In RAS, while the scan is in LPS."""
    lines = ["specimen,landmark,x,y,z,status,frame", "case,lost,,,,missing,RAS"]
    for code, (x, y, z) in zip(["=a", *"bcdef"], FEET, strict=True):
        lines.append(f"case,{code},{-x},{-y},{z},confirmed,RAS")
    (path := tmp_path / "points.csv").write_text("\n".join(lines))
    return path


def test_depths_at_the_users_own_landmarks(case, points, tmp_path):
    result = depths(case, "--landmarks", points, "-o", tmp_path / "depths.csv")
    assert result.exit_code == 0
    rows = rows_of(tmp_path / "depths.csv")
    first, lost = rows["'=a"], rows["lost"]
    assert (first["status"], first["frame"], first["unit"]) == ("confirmed", "LPS", "mm")
    assert float(first["depth_mm"]) == pytest.approx(6.75, abs=0.3)
    skin = [float(first[f"skin_{axis}"]) for axis in "xyz"]
    assert skin == pytest.approx(FEET[0] + [6.75, 0, 0], abs=0.7)
    assert (lost["depth_mm"], lost["skin_x"], lost["status"]) == ("", "", "missing")


def test_a_mesh_and_a_scan_without_landmarks_fail_alone(case, points, tmp_path):
    write_surface(read_scan(case).surface, mesh := tmp_path / "mesh.ply")
    other = save(datasets(scan_of()), tmp_path / "other")
    result = depths(mesh, other, case, "--landmarks", points, "-o", tmp_path / "depths.csv")
    assert result.exit_code == 1
    first, second = result.stderr.splitlines()
    assert first.startswith("mesh.ply") and "not a CT" in first
    assert "named other" in second
    assert {row["specimen"] for row in rows_of(tmp_path / "depths.csv").values()} == {"case"}


def test_the_landmarks_are_not_overwritten(case, points):
    before = points.read_text()
    assert depths(case, "--landmarks", points, "-o", points).exit_code == 2
    assert points.read_text() == before


def test_a_real_head_with_the_shipped_model(shared_data, tmp_path):
    result = depths(shared_data / "ct" / "visible-human-female.nii.gz", "-o", tmp_path / "a.csv")
    assert result.exit_code == 0
    rows = rows_of(tmp_path / "a.csv")
    assert len(rows) == 78
    for code, depth in {"g": 7, "rhi": 4, "zy_L": 16, "zy_R": 16}.items():
        assert float(rows[code]["depth_mm"]) == pytest.approx(depth, abs=2)
    assert rows["ba"]["depth_mm"] == ""  # basion lies deep under the neck
