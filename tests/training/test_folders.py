"""Reading and guarding a labelled folder."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from facemark.anatomy.landmarks import Status
from facemark.anatomy.space import Unit
from facemark.app.training.checking import check_folder
from facemark.cli.main import app
from facemark.formats.landmarks.table import write_landmarks
from facemark.placing.library import model_path
from tests.shapes import knobbly
from tests.training.folders import MIXES, write_in_units


@pytest.mark.parametrize("mix", MIXES)
def test_a_specimen_is_read_in_millimetres(mix, tmp_path):
    write_in_units(tmp_path, "a", 2, *MIXES[mix])
    (example,) = check_folder(tmp_path).usable.examples
    (scan, labels), (true_scan, true_labels) = example.read(), knobbly(2)
    assert labels.positions == pytest.approx(true_labels.positions, abs=0.01)
    extents = [np.ptp(each.surface.vertices, axis=0) for each in (scan, true_scan)]
    assert extents[0] == pytest.approx(extents[1], abs=0.01)


def test_a_person_settles_what_the_files_leave_open(tmp_path):
    write_in_units(tmp_path, "a", 2, 10, 10, None)
    assert "No file states a unit" in check_folder(tmp_path).problems[-1].text
    (example,) = check_folder(tmp_path, unit=Unit.CM).usable.examples
    assert example.labels.positions == pytest.approx(knobbly(2)[1].positions, abs=0.01)


def test_a_mask_without_a_voxel_size_asks_for_it(tmp_path):
    mask = np.linalg.norm(np.indices((24, 24, 24)) - 12, axis=0) < 10
    header = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 24 24 24\nencoding: raw\n\n"
    (tmp_path / "a.nrrd").write_bytes(header.encode() + mask.tobytes())
    on_ball = 24 + 19 * np.vstack([np.eye(3), -np.eye(3), [[0.6, 0.8, 0]]])
    write_landmarks([replace(knobbly(2)[1], positions=on_ball)], tmp_path / "a.csv")
    assert "--voxel-size" in check_folder(tmp_path).problems[-1].text
    (example,) = check_folder(tmp_path, voxel_size=(2, 2, 2)).usable.examples
    assert np.ptp(example.read()[0].surface.vertices, axis=0) == pytest.approx(39, abs=2)


def test_a_model_s_own_points_are_known_as_such(tmp_path):
    write_in_units(tmp_path, "a", 2, *MIXES["plain"])
    statuses = (Status.PREDICTED, Status.DOUBTFUL, *[Status.MANUAL] * 5)
    write_landmarks([replace(knobbly(2)[1], statuses=statuses)], tmp_path / "a.csv")
    checked = check_folder(tmp_path)
    assert checked.dataset.examples[0].from_model == {"snout", "crest"}
    assert checked.problems[-1].text.startswith("2 of its labels lie just where a model put them")


def test_a_fault_is_left_out_unless_a_person_keeps_it(tmp_path):
    for seed in range(2, 6):
        write_in_units(tmp_path, f"k{seed}", seed, *MIXES["plain"])
    labels = knobbly(2)[1]
    swapped = replace(labels, positions=labels.positions[[0, 1, 2, 4, 3, 5, 6]])
    write_landmarks([swapped], tmp_path / "k2.csv")
    checked = check_folder(tmp_path)
    assert checked.usable.label_count == 26
    (row,) = [row for row, each in enumerate(checked.problems) if each.specimen]
    kept = checked.deciding(row, leave_out=False)
    assert kept.usable.label_count == checked.as_decided_in(kept).usable.label_count == 28


@pytest.mark.parametrize(
    "call",
    [
        "train lab -o lab/a.obj",
        "train lab -o lab/a.csv",
        "train lab -o lab/skin.mtl",
        "train lab -o lab/skin.png",
        "train lab -o lab/a.fcsv",
        "train lab -o lab/b.ply",
        "train lab -o base --from base",
        "train lab -o lab/../base --from base",
        "train lab -o new --from new.checkpoint",
        "evaluate lab -o lab/a.csv",
        "evaluate lab -o lab/skin.csv",
        "evaluate lab -o plot.csv --model plot.png",
    ],
)
def test_no_output_lands_on_an_input(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (lab := tmp_path / "lab").mkdir()
    (lab / "a.obj").write_text("mtllib skin.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3\n")
    (lab / "skin.mtl").write_text("newmtl m\nmap_Kd skin.png\n")
    (lab / "skin.png").write_text("a texture")
    write_landmarks([knobbly(2)[1]], lab / "a.csv")
    if "--" in call:
        shutil.copy(model_path("face"), call.split()[-1])

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before, result = contents(), CliRunner().invoke(app, call.split())
    assert result.exit_code == 2
    assert "input" in result.output
    assert contents() == before
