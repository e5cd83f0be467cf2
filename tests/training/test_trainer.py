import csv
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from facemark.anatomy.landmarks import Status
from facemark.errors import FacemarkError
from facemark.formats.scans.table import read_scan
from facemark.placing.card import Card
from facemark.placing.devices import FELL_BACK
from facemark.placing.library import reading_model
from facemark.placing.model_file import load_model, save_model
from facemark.placing.pipeline import place
from facemark.training import precision
from facemark.training.calibration import calibrated
from facemark.training.examples import Example
from facemark.training.loop import Loop, falling_pace
from facemark.training.preparation import prepare
from facemark.training.trainer import Settings, checkpoint_path, train
from facemark.training.view_pool import ViewPool
from facemark_resources import EXAMPLE
from tests.shapes import CODES, knobbly


def command(*arguments):
    return [sys.executable, "-m", "facemark", *map(str, arguments)]


def facemark(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True)


def example(seed, change=lambda labels: labels):
    scan, labels = knobbly(seed)
    return Example(scan.name, change(labels), lambda: (scan, change(labels)))


def prepared(examples, base=None):
    return prepare(examples, Card("test"), None, base, 0, np.inf, nullcontext)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Trained for a number of steps, since a number of seconds would test the machine."""
    torch.manual_seed(0)
    start = prepared([example(seed) for seed in range(12)])
    loop = Loop(start.model.networks, ViewPool(start.training, start.model.shape), [0])
    for name, steps in {"voter": 250, "refiner": 220, "heatmap": 10, "regressor": 10}.items():
        for step in range(steps):
            loop.stages[name].run(0, partial(falling_pace, step / steps))
    path = tmp_path_factory.mktemp("model") / "knobbly.safetensors"
    save_model(calibrated(start.model, start.training, start.held_out), path)
    return path


def test_a_tiny_model_learns(trained, test_folder, tmp_path):
    output = tmp_path / "scores.csv"
    result = facemark("evaluate", test_folder, "--model", trained, "--random-pose", "-o", output)
    assert (result.returncode, result.stderr) == (0, "")
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert [row["by"] for row in rows] == ["all"] + ["landmark"] * 7 + ["specimen"] * 4
    # The mean shape, fitted perfectly, is 1.9 mm off.
    assert float(rows[0]["mean_mm"]) < 1
    assert float(rows[0]["success_rate"]) > 0.9
    assert output.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_the_model_knows_its_pairs_and_how_it_was_calibrated(trained):
    model = load_model(trained)
    assert model.protocol.codes == CODES
    assert [CODES[row] for row in model.shape.partners[3:]] == ["ear_R", "ear_L", "eye_R", "eye_L"]
    assert "On 3 specimens kept out of training" in model.card.measured


def test_a_killed_run_resumes_with_its_time_counted(training_folder, tmp_path):
    path = tmp_path / "model.safetensors"
    assert "nothing to resume" in facemark("train", training_folder, "-o", path, "--resume").stderr
    run = subprocess.Popen(command("train", training_folder, "-o", path, "--minutes", 0.3))
    while not checkpoint_path(path).exists():
        assert run.poll() is None
        time.sleep(0.1)
    run.kill()
    run.wait()
    assert not path.exists()
    with reading_model(checkpoint_path(path)) as header:
        assert header["run"]["spent_seconds"] > 0
    assert facemark("train", training_folder, "-o", path, "--resume").returncode == 0
    assert load_model(path).card.training.startswith("0.3 minutes")
    assert not checkpoint_path(path).exists()


def test_bfloat16_learns_as_float32_does(monkeypatch):
    start = prepared([example(seed) for seed in range(2)])

    def losses(reduced):
        monkeypatch.setattr(precision, "has_bfloat16", lambda _: reduced)
        torch.manual_seed(0)
        loop = Loop(
            deepcopy(start.model.networks), ViewPool(start.training, start.model.shape), [0]
        )
        for stage in [*loop.stages.values()] * 2:
            stage.run(0, lambda: 1)
        return [stage.loss for stage in loop.stages.values()]

    reduced, full = losses(True), losses(False)
    assert reduced != full
    assert reduced == pytest.approx(full, rel=0.03)


def test_a_full_gpu_hands_training_to_the_processor_and_says_so(tmp_path):
    errors = [torch.OutOfMemoryError("CUDA out of memory.")]

    def run_out_once(*_):
        if errors:
            raise errors.pop()

    with torch.nn.modules.module.register_module_forward_pre_hook(run_out_once):
        model = train([example(2)], tmp_path / "model", Settings(0.05, Card("test")))
    assert model.card.training.endswith(FELL_BACK)


def test_a_bad_scan_is_named_and_the_rest_are_used(training_folder, tmp_path):
    for file in training_folder.glob("knobbly[234].*"):
        shutil.copy(file, tmp_path)
    (tmp_path / "knobbly3.ply").write_bytes(b"")
    result = facemark("train", tmp_path, "-o", tmp_path / "model", "--minutes", 0.2)
    assert result.returncode == 1
    assert result.stderr.splitlines() == ["knobbly3: knobbly3.ply is empty."]
    card = load_model(tmp_path / "model").card
    assert "on 2 specimens" in card.training
    assert "cautious" in card.measured


def test_missing_points_are_allowed_and_unplaced_landmarks_dropped():
    def without(*codes):
        def change(labels):
            gone = np.isin(CODES, codes)
            statuses = tuple(Status.MISSING if lost else Status.MANUAL for lost in gone)
            positions = np.where(gone[:, None], np.nan, labels.positions)
            return replace(labels, positions=positions, statuses=statuses)

        return change

    gaps = [without("pit", "ear_L"), without("pit", "snout"), without("pit")]
    model = prepared([example(seed, gap) for seed, gap in enumerate(gaps)]).model
    assert model.protocol.codes == tuple(code for code in CODES if code != "pit")
    assert np.isfinite(model.shape.covariance).all()


def test_one_landmark_is_enough_to_align_specimens():
    only_snout = [example(seed, lambda labels: labels.select(("snout",))) for seed in (2, 3, 4)]
    result = prepared(only_snout)
    snouts = np.array([specimen.truth[0] for specimen in result.training])
    assert np.ptp(snouts, axis=0).max() * result.model.shape.size_mm < 6


def test_fine_tuning_keeps_what_the_base_knew_of_shared_landmarks(trained):
    base, kept = load_model(trained), ("eye_R", "snout", "ear_L", "crest", "eye_L")
    model = prepared([example(s, lambda labels: labels.select(kept)) for s in (2, 3)], base).model
    scan, truth = knobbly(100)
    result = place(scan, model).landmarks
    assert result.codes == kept
    assert np.nanmean(np.linalg.norm(result.positions - truth.observed(kept), axis=1)) < 1.5
    assert torch.equal(model.networks.voter.output.weight, base.networks.voter.output.weight)


def test_files_without_any_point_are_refused():
    def blank(labels):
        return replace(labels, statuses=(Status.MISSING,) * len(CODES))

    with pytest.raises(FacemarkError, match="No landmark is placed"):
        prepared([example(2, blank)])


def test_fine_tuning_moves_the_mean_only_of_a_redefined_landmark():
    base, scan = load_model("skull"), read_scan(EXAMPLE)
    labels, row = place(scan, base).landmarks, base.protocol.codes.index("mso_L")
    labels.positions[row, 0] += 5
    shape = prepared([Example("skull", labels, lambda: (scan, labels))], base).model.shape
    shifts_mm = np.linalg.norm(shape.mean - base.shape.mean, axis=1) * shape.size_mm
    assert shifts_mm[row] == pytest.approx(5, abs=1.5)
    assert (shifts_mm == 0).sum() >= 70
