"""What each part of the pipeline is worth.

python -m tests.benchmarks.ablations TRAIN_FOLDER TEST_FOLDER MODEL [SECONDS]

MODEL gives the pose, the decoders' heatmaps and the regressor that is run on more points. Each
other variant is trained afresh for SECONDS of one core's time.
"""

import sys
import time
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from facemark.app.training.from_folder import read_folder
from facemark.networks import decoder
from facemark.placing.coarse import find_heat, regress
from facemark.placing.locating import locate
from facemark.placing.model import Networks
from facemark.placing.model_file import load_model
from facemark.training.dataset import Dataset
from facemark.training.loop import Stage, falling_pace
from facemark.training.preparation import prepare
from facemark.training.specimens import read_specimens
from facemark.training.view_pool import ViewPool


def main(train_folder, test_folder, model_file, seconds="30"):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = load_model(model_file, "cpu")
    training, testing = (
        read_folder(Path(folder), model.protocol) for folder in (train_folder, test_folder)
    )
    size = model.shape.size_mm
    tests = read_specimens(testing, model.protocol.codes, size, np.inf, nullcontext)[0]
    estimates = [locate(specimen.pyramid, model) for specimen in tests]
    prepared = prepare(Dataset(training), model.card, model)
    pool = ViewPool(prepared.training, model.shape)

    @torch.inference_mode()
    def report(name, positions):
        errors = [
            np.linalg.norm(estimate.view.pose.inverse()(positions(estimate)) - test.labels, axis=1)
            for estimate, test in zip(estimates, tests, strict=True)
        ]
        print(f"{name:46}{np.nanmean(errors) * size:.3f} mm", flush=True)

    def trained(name, **changes):
        config = replace(getattr(model.networks.architecture, name), **changes)
        torch.manual_seed(0)
        architecture = replace(model.networks.architecture, **{name: config})
        networks = Networks(len(model.shape.mean), architecture)
        stage, start = Stage(name, networks, pool, [0]), time.process_time()
        while (progress := (time.process_time() - start) / float(seconds)) < 1:
            stage.run(0.5, partial(falling_pace, progress))
        return replace(model, networks=networks)

    def decoded(variant, *decode):
        return lambda estimate: find_heat(estimate.view, variant, *decode).positions

    def regressed(variant):
        return lambda estimate: regress(estimate.view, variant)

    report("mean shape in the final pose", lambda _: model.shape.mean)
    report("refiner without the shape model", lambda estimate: estimate.detections.positions)
    report("refiner with the shape model", lambda estimate: estimate.fusion.positions)
    report("argmax", decoded(model, decoder.argmax))
    report("soft-argmax", decoded(model, decoder.soft_argmax))
    report("unfolding, weighted", decoded(model, decoder.unfold))
    for patch in (6, 10, 15, 20):
        unfold = partial(decoder.unfold, patch=patch, weighted=False)
        report(f"unfolding, unweighted, r = {patch}", decoded(model, unfold))
    for points in (512, 1024, 2048, 16_384):
        variant = deepcopy(model)
        variant.networks.regressor.config = replace(model.networks.regressor.config, points=points)
        report(f"regressor run on {points} points", regressed(variant))
    for count in (5, 10, 20, 30):
        report(f"short heatmap run, k = {count}", decoded(trained("heatmap", neighbours=count)))
    report("short regressor run", regressed(trained("regressor")))
    report("short regressor run, no normals", regressed(trained("regressor", normals=False)))
    report("short regressor run, no edges", regressed(trained("regressor", neighbours=1)))


if __name__ == "__main__":
    main(*sys.argv[1:])
