"""What each part of the pipeline, and each departure from the two papers, is worth.

python -m tests.benchmarks.ablations TRAIN_FOLDER TEST_FOLDER MODEL [SECONDS]

MODEL gives the pose, the decoders' heatmaps and the regressor that is run on more points. Each
other variant is trained afresh for SECONDS of one core's time.
"""

import sys
import time
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from facemark.app.training.from_folder import read_folder
from facemark.networks import decoder
from facemark.placing.coarse import UNFOLDING, find_heat, regress
from facemark.placing.locating import locate
from facemark.placing.model import Networks
from facemark.placing.model_file import load_model
from facemark.training.dataset import Dataset
from facemark.training.loop import Stage, falling_pace
from facemark.training.preparation import prepare
from facemark.training.specimens import read_specimens
from facemark.training.view_pool import ViewPool

DECODERS = {
    "argmax": lambda points, heat, _: decoder.argmax(points, heat),
    "soft-argmax": decoder.soft_argmax,
    "unfolding": UNFOLDING,
    "weighted unfolding": decoder.unfold,
    "unfolding, r = 6": lambda points, heat, _: UNFOLDING(points, heat, 6),
    "unfolding, r = 20": lambda points, heat, _: UNFOLDING(points, heat, 20),
}
VARIANTS = {
    "heatmap": [{}, {"focused": False, "waves": 0}, {"neighbours": 30}],
    "regressor": [{}, {"region_width": 0, "waves": 0}, {"normals": False}, {"neighbours": 1}],
}


def compare(model, training, tests, seconds):
    pool, rng = ViewPool(training, model.shape), np.random.default_rng(0)
    for _ in range(32):
        pool.renew_one(rng)
    estimates = [locate(specimen.pyramid, model) for specimen in tests]

    @torch.inference_mode()
    def report(name, find):
        """`find` gives points in the scan's own axes."""
        errors = [find(each) - test.labels for each, test in zip(estimates, tests, strict=True)]
        mean = np.nanmean(np.linalg.norm(errors, axis=2))
        print(f"{name:56}{mean * model.shape.size_mm:.3f} mm", flush=True)

    def after_pose(find):
        return lambda each: each.first_view.pose.inverse()(find(each.first_view))

    def decoded(variant, decode=UNFOLDING, samplings=None):
        return after_pose(lambda view: find_heat(view, variant, decode, samplings).positions)

    def regressed(variant):
        return after_pose(partial(regress, model=variant))

    report("mean shape", after_pose(lambda _: model.shape.mean))
    report("refiner", lambda each: each.view.pose.inverse()(each.detections.positions))
    report("refiner and shape model", lambda each: each.view.pose.inverse()(each.fusion.positions))
    for name, decode in DECODERS.items():
        for samplings in (1, model.networks.heatmap.config.samplings):
            report(f"{name}, {samplings} samplings", decoded(model, decode, samplings))
    for points in (512, 1024, 4096):
        variant = deepcopy(model)
        variant.networks.regressor.config = replace(model.networks.regressor.config, points=points)
        report(f"regressor run on {points} points", regressed(variant))
    for name, variants in VARIANTS.items():
        for changes in variants:
            variant = trained(model, pool, seconds, name, changes)
            alone = decoded if name == "heatmap" else regressed
            report(f"short {name} run {changes}", alone(variant))


def trained(model, pool, seconds, name, changes):
    torch.manual_seed(0)
    config = replace(getattr(model.networks.architecture, name), **changes)
    architecture = replace(model.networks.architecture, **{name: config})
    networks = Networks(len(model.shape.mean), architecture)
    stage, start = Stage(name, networks, pool, [0]), time.process_time()
    while (progress := (time.process_time() - start) / seconds) < 1:
        stage.run(0.5, partial(falling_pace, progress))
    return replace(model, networks=networks)


def main(train_folder, test_folder, model_file, seconds="60"):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = load_model(model_file, "cpu")
    training, testing = (
        read_folder(Path(folder), model.protocol) for folder in (train_folder, test_folder)
    )
    tests = read_specimens(testing, model.protocol.codes, model.shape.size_mm)[0]
    compare(model, prepare(Dataset(training), model.card, model).training, tests, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
