"""`facemark predict` with the shipped model, as a user runs it."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.protocols import shipped_protocol
from facemark.geometry.measurements import measure
from facemark_resources import EXAMPLE

SKULL = shipped_protocol("skull")


def predict(folder, line):
    command = [sys.executable, "-m", "facemark", "predict", *line.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collection")
    shutil.copy(EXAMPLE, folder)
    (folder / "cut.ply").write_bytes((folder / "skull.ply").read_bytes()[:5000])
    return folder, predict(folder, "cut.ply skull.ply -o out.csv --pictures checks")


def test_the_good_scan_is_written_and_the_bad_one_named(collection):
    folder, done = collection
    assert done.returncode == 1
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["cut.ply"]
    [skull] = read_landmarks(folder / "out.csv")
    assert (skull.specimen, skull.codes) == ("skull", SKULL.codes)
    readings = measure(skull, SKULL.measurements)
    assert all(each.text and not each.unusual for each in readings)
    assert imread(folder / "checks" / "skull.png").std() > 0.05


def test_a_finished_scan_is_resumed_and_nothing_is_left_behind(collection):
    folder, _ = collection
    before = (folder / "out.csv").read_text()
    done = predict(folder, "skull.ply -o out.csv")
    assert (done.returncode, done.stderr) == (0, "")
    assert "1 of 1" in done.stdout
    assert (folder / "out.csv").read_text() == before
    assert not list(folder.glob(".*"))


def test_a_cluster_gives_the_same_landmarks(collection):
    distributed = pytest.importorskip("distributed")
    folder, _ = collection
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        done = predict(folder, f"skull.ply -o far.csv --cluster {cluster.scheduler_address}")
    assert (done.returncode, done.stderr) == (0, "")
    [near], [far] = (read_landmarks(folder / name) for name in ("out.csv", "far.csv"))
    np.testing.assert_allclose(far.positions, near.positions, atol=0.05)
