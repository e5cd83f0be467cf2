"""No command writes over what it reads, or over a person's work."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from facemark import EXAMPLE, LandmarkSet, Status, read_landmarks, write_landmarks
from facemark.app.outputs import refuse_reviewed
from facemark.cli.main import app
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import WRITABLE_FORMATS
from tests.formats.scans.phantoms import datasets, save, scan_of

POINTS = LandmarkSet(
    "a", ("n", "b", "ba"), 50 * np.eye(3), (Status.MANUAL,) * 3, np.full(3, np.nan)
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_landmarks(POINTS, "lab/a.csv")
    write_landmarks(POINTS, "skull.fcsv")
    shutil.copy(EXAMPLE, tmp_path)
    (tmp_path / "link.csv").symlink_to(tmp_path / "lab" / "a.csv")
    (tmp_path / "tex.mtl").write_text("newmtl skin\nmap_Kd tex.png\n")
    (tmp_path / "tex.obj").write_text("mtllib tex.mtl\nusemtl skin\nv 0 0 0\n")
    Image.new("RGB", (2, 2)).save(tmp_path / "tex.png")
    (tmp_path / "head.mhd").write_text("ElementDataFile = voxels.stl\n")
    (tmp_path / "voxels.stl").write_bytes(b"voxels")
    (save(datasets(scan_of()), tmp_path / "ct") / "I3.dcm").rename(tmp_path / "ct" / "slice.ply")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("convert lab -o lab/{specimen}.csv", "is also an input"),
        ("convert lab -o link.csv", "is also an input"),
        ("measure lab -o lab/../lab/a.csv", "is also an input"),
        ("predict tex.obj -o out.csv --pictures .", "belongs to the input tex.obj"),
        ("extract head.mhd -o voxels.stl", "belongs to the input head.mhd"),
        ("extract ct -o ct/slice.ply", "belongs to the input ct"),
        ("predict skull.ply -o lab/a.csv", "--overwrite"),
        ("predict skull.ply -o {specimen}.fcsv", "--overwrite"),
    ],
)
def test_a_wrong_output_is_refused_before_any_work(folder, line, cause):
    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before, result = contents(), CliRunner().invoke(app, line.split())
    assert (result.exit_code, contents()) == (2, before)
    assert cause in " ".join(result.output.split())


def test_overwrite_replaces_reviewed_points(folder):
    result = CliRunner().invoke(app, ["predict", "skull.ply", "-o", "lab/a.csv", "--overwrite"])
    assert (result.exit_code, len(read_landmarks("lab/a.csv")[0].codes)) == (0, 78)


@pytest.mark.parametrize("ending", [each.endings[0] for each in WRITABLE_FORMATS])
def test_in_every_format_only_a_models_own_points_may_be_replaced(tmp_path, ending):
    statuses = (Status.PREDICTED, Status.DOUBTFUL, Status.PREDICTED)
    write_landmarks(replace(POINTS, statuses=statuses), path := tmp_path / f"a{ending}")
    refuse_reviewed([path])
    write_landmarks(replace(POINTS, statuses=(Status.CONFIRMED, *statuses[1:])), path)
    with pytest.raises(FacemarkError, match="a person"):
        refuse_reviewed([path])
