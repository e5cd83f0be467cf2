import csv
import subprocess
import sys
import time
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.surface import Surface
from facemark.api import training as api
from facemark.app.training.evaluating import evaluate_folder
from facemark.app.training.job import TrainingJob
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import write_landmarks
from facemark.formats.scans.table import read_scan, write_surface
from facemark.geometry.alignment import rms_radius
from facemark.geometry.sampling import unit
from facemark.placing.card import Card
from facemark.placing.devices import FELL_BACK
from facemark.placing.model_file import load_model, save_model
from facemark.placing.pipeline import place
from facemark.training import precision
from facemark.training.calibration import UNDERTRAINED, calibrated
from facemark.training.checkpoint import checkpoint_path, run_state
from facemark.training.dataset import Dataset, example_of
from facemark.training.loop import Loop, falling_pace
from facemark.training.preparation import prepare
from facemark.training.trainer import Settings, train
from facemark.training.view_pool import ViewPool
from facemark_resources import EXAMPLE
from tests.shapes import CODES, ball, knobbly
from tests.training.folders import MIXES, write_in_units


def command(*arguments):
    return [sys.executable, "-m", "facemark", *map(str, arguments)]


def facemark(*arguments):
    return subprocess.run(command(*arguments), capture_output=True, text=True)


def example(seed, change=lambda labels: labels):
    scan, labels = knobbly(seed)
    return example_of(scan, change(labels))


def prepared(examples, base=None):
    return prepare(Dataset(tuple(examples)), Card("test"), base)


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
    assert UNDERTRAINED not in model.card.measured


def test_a_model_that_has_learned_nothing_says_so():
    torch.manual_seed(0)
    start = prepared([example(seed) for seed in (100, 101)])
    assert calibrated(start.model, start.training, []).card.measured.endswith(UNDERTRAINED)


def test_labels_that_a_model_placed_do_not_flatter_the_card(trained):
    model = load_model(trained)
    start = prepared([example(seed) for seed in (100, 101)], model)
    for unscored, words in ((CODES[:1], "of 12 labelled points"), (CODES, "Nothing")):
        from_model = {specimen.name: unscored for specimen in start.training}
        result = calibrated(start.model, start.training, start.training, from_model)
        assert words in result.card.measured
        assert result.uncertainty_scale > 2


def test_repeating_a_killed_run_goes_on_with_its_time_counted(training_folder, tmp_path):
    path = tmp_path / "model.safetensors"
    checkpoint, call = checkpoint_path(path), ("train", training_folder, "-o", path)
    assert "nothing to resume" in facemark(*call, "--resume").stderr
    run = subprocess.Popen(command(*call, "--minutes", 0.3, "--hold-out", 1))
    while not checkpoint.exists():
        assert run.poll() is None
        time.sleep(0.1)
    run.kill()
    run.wait()
    assert not path.exists()
    state, saved = run_state(checkpoint), checkpoint.read_bytes()
    assert state.spent_seconds > 0
    again = facemark(*call, "--minutes", 0.3, "--hold-out", 1)
    assert (again.returncode, again.stderr) == (0, "")
    assert again.stdout.startswith("Going on from the checkpoint")
    assert load_model(path).card.training.startswith("0.3 minutes")
    assert not checkpoint.exists()

    # Other settings start afresh, and cost no checkpoint.
    checkpoint.write_bytes(saved)
    other = TrainingJob(training_folder, path, minutes=0.01)
    assert other.run().card.training.startswith("0.01 minutes")
    assert other.outputs[-1].read_bytes() == saved

    # Unless asked to resume, as a released checkpoint must be: it has no fingerprint.
    released = {"budget_seconds": 1.2, "spent_seconds": 1, "plasticity": 1, "seed": 0}
    save_model(load_model(other.outputs[-1]), checkpoint, released)
    resumed = TrainingJob(training_folder, path, resume=True).run()
    assert resumed.card.training.startswith("0.02 minutes")


def test_python_trains_as_the_command_does_and_spares_its_inputs(training_folder, tmp_path):
    with pytest.raises(FacemarkError, match="also an input"):
        api.train(training_folder, min(training_folder.iterdir()))
    for minutes in (0, -1, float("nan"), float("inf")):
        with pytest.raises(FacemarkError, match="more than 0 minutes"):
            api.train(training_folder, tmp_path / "m.safetensors", minutes=minutes)
    api.train(str(training_folder), str(path := tmp_path / "new" / "m.safetensors"), minutes=0.01)
    assert load_model(path).card.training.startswith("0.01 minutes")


def test_evaluate_gives_millimetres_whatever_the_files_are_in(trained, tmp_path):
    mixes = {"plain": MIXES["plain"], "m": MIXES["mesh in m"], "cm": (10, 10, None)}
    for name, mix in mixes.items():
        write_in_units(tmp_path, name, 100, *mix)
    result = evaluate_folder(tmp_path, trained)
    assert [outcome.specimen for outcome in result.outcomes] == sorted(mixes)
    plain = next(each for each in result.outcomes if each.specimen == "plain")
    for outcome in result.outcomes:
        assert outcome.span_mm == pytest.approx(plain.span_mm, rel=1e-4)
        assert np.nanmean(outcome.errors_mm) < 1.5


def test_a_refused_scan_counts_against_the_model(trained, tmp_path):
    scan, labels = knobbly(100)
    smooth = ball(25, detail=5)
    write_surface(smooth, tmp_path / "ball.ply")
    on_ball = 25 * unit(labels.positions - scan.surface.vertices.mean(0))
    write_landmarks([replace(labels, positions=on_ball)], tmp_path / "ball.csv")
    result = evaluate_folder(tmp_path, trained)
    assert result.scores()["all"]["all"].success_rate == 0
    assert [each.specimen for each in result.problems if each.costs_the_specimen] == ["ball"]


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
        model = train(Dataset((example(2),)), tmp_path / "model", Settings(0.05, Card("test")))
    assert model.card.training.endswith(FELL_BACK)


def test_a_bad_scan_is_named_and_meshes_in_metres_are_used(tmp_path):
    for seed in (2, 3, 4):
        write_in_units(tmp_path, f"knobbly{seed}", seed, *MIXES["mesh in m"])
    (tmp_path / "knobbly3.ply").write_bytes(b"")
    result = facemark("train", tmp_path, "-o", tmp_path / "model", "--minutes", 0.2)
    assert result.returncode == 1
    assert result.stderr.splitlines() == ["knobbly3: knobbly3.ply is empty."]
    model = load_model(tmp_path / "model")
    card = model.card
    assert model.shape.size_mm == pytest.approx(rms_radius(knobbly(2)[1].positions), rel=0.1)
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


def test_a_point_on_an_inner_wall_is_not_moved_to_the_outer_surface():
    scan, labels = knobbly(2)
    outer, centre = scan.surface, scan.surface.vertices.mean(0)
    vertices = np.vstack([outer.vertices, centre + 0.8 * (outer.vertices - centre)])
    triangles = np.vstack([outer.triangles, outer.triangles[:, ::-1] + len(outer.vertices)])
    labels.positions[0] = centre + 0.8 * (labels.positions[0] - centre)
    hollow = example_of(replace(scan, surface=Surface(vertices, triangles)), labels)
    dataset = Dataset((hollow,), Protocol("knobs", tuple(map(Landmark, CODES))))
    protocol = prepare(dataset, Card("test")).model.protocol
    assert protocol.name == "knobs"
    assert [each.code for each in protocol.landmarks if not each.on_surface] == ["snout"]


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
    shape = prepared([example_of(scan, labels)], base).model.shape
    shifts_mm = np.linalg.norm(shape.mean - base.shape.mean, axis=1) * shape.size_mm
    assert shifts_mm[row] == pytest.approx(5, abs=1.5)
    assert (shifts_mm == 0).sum() >= 70
