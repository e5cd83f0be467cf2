"""Wang's Table 4, Jiao's ablations and Table II, and what our departures from both are worth.

python -m tests.benchmarks.ablations TRAIN_FOLDER TEST_FOLDER MODEL

MODEL gives the pose, and the networks in our form. Those in the papers' form, but narrow, are
trained afresh, each for a quarter, a half and all of its steps.
"""

import sys
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from facemark.app.training.from_folder import read_folder
from facemark.networks import decoder
from facemark.networks.heatmap import HeatmapConfig, gaussian_heatmaps
from facemark.networks.regressor import RegressorConfig
from facemark.placing.coarse import UNFOLDING, find_heat, regress
from facemark.placing.locating import locate
from facemark.placing.model import Networks
from facemark.placing.model_file import load_model
from facemark.training.inheritance import onto_base
from facemark.training.loop import PLANS
from facemark.training.optimiser import Optimiser
from facemark.training.scoring import outcome_of, score
from facemark.training.specimens import align, read_specimens
from facemark.training.view_pool import ViewPool

WANG = HeatmapConfig(
    points=1024,
    neighbours=8,
    width=32,
    layers=3,
    matrices=4,
    score_width=8,
    summary_width=128,
    head_width=96,
    dropout=0.0,
)
JIAO = RegressorConfig(points=512, widths=(24, 32, 32, 96), head_widths=(128, 128, 96))
REGRESSORS = {
    "Jiao": JIAO,
    "Jiao without normals": replace(JIAO, normals=False),
    "Jiao without edges": replace(JIAO, neighbours=1),
}
WANG_STEPS, JIAO_STEPS = 2400, 16_000
PACE, WARM_UP_STEPS = 0.6, 30  # the share of the trainer's highest learning rate
COOLING = 0.2  # of a run: its last steps, in which the learning rate falls to nothing
TABLE_II = (0.5, 1, 2, 16)  # times the points that a regressor was trained on
DECODERS = {
    "argmax": lambda points, heat, _: decoder.argmax(points, heat),
    "soft-argmax as printed": lambda points, heat, _: (1000 * heat).softmax(1).mT @ points,
    "soft-argmax of the patch": decoder.soft_argmax,
    "unfolding": UNFOLDING,
    "weighted unfolding": decoder.unfold,
}


class Bench:
    """The test specimens, each in the pose that the model's first stages give it."""

    def __init__(self, model, tests):
        self.model = model
        self.estimates = [locate(specimen.pyramid, model) for specimen in tests]
        self.views = [estimate.first_view for estimate in self.estimates]
        self.labels = [specimen.labels for specimen in tests]

    def report(self, name, found):
        """`found` has each specimen's points (L, 3) in the frame of its view."""
        size, protocol = self.model.shape.size_mm, self.model.protocol
        outcomes = [
            outcome_of(
                "", protocol, size * view.pose.inverse()(points), size * labels, points[:, 0]
            )
            for view, points, labels in zip(self.views, found, self.labels, strict=True)
        ]
        result = score(outcomes)
        print(
            f"{name:64}{result.mean_mm:.2f} ± {result.sd_mm:.2f} mm, SR "
            f"{result.success_rate:.1%}, NME {result.nme:.4f}",
            flush=True,
        )

    def later_stages(self):
        self.report("mean shape", [self.model.shape.mean] * len(self.views))
        for name in ("detections", "fusion"):
            found = (
                each.view.pose.inverse().then(each.first_view.pose)(getattr(each, name).positions)
                for each in self.estimates
            )
            self.report(f"the refiner's {name}", found)

    @torch.inference_mode()
    def table_4(self, name, model, samplings=1, with_true_heat=False):
        """Every decoder reads the same heat."""
        sigma = model.networks.heatmap.config.sigma
        found = {title: [] for title in DECODERS}

        def by_every_decoder(truth, points, heat, patch):
            if with_true_heat:
                heat = gaussian_heatmaps(points, points.new_tensor(truth)[None], sigma)
            for title, decode in DECODERS.items():
                found[title].append((positions := decode(points, heat, patch))[0].numpy())
            return positions

        for view, labels in zip(self.views, self.labels, strict=True):
            find_heat(view, model, partial(by_every_decoder, view.pose(labels)), samplings)
        for title, points in found.items():
            self.report(f"{name}: {title}", points)

    @torch.inference_mode()
    def table_ii(self, name, model):
        network = model.networks.regressor
        config = network.config
        for count in (int(factor * config.points) for factor in TABLE_II):
            network.config = replace(config, points=count)
            self.report(f"{name}: {count} points", [regress(each, model, 1) for each in self.views])
        network.config = config


def runs(model, pool, name, configs, steps):
    """Titles and models after a quarter, a half and all of the steps, on the same batches.

    Each run cools by itself, since any curve flattens as its learning rate falls. Until then they
    are one run.
    """
    plan, trunks, taken = PLANS[name], {}, 0
    for title, config in configs.items():
        torch.manual_seed(0)
        architecture = replace(model.networks.architecture, **{name: config})
        networks = Networks(len(model.shape.mean), architecture)
        trunks[title] = networks, Optimiser(networks.get_submodule(name), 1)
    batches = plan.batches(networks, pool, np.random.default_rng(0))

    def learn(learners, paces):
        for pace, batch in zip(paces, batches, strict=False):
            for networks, optimiser in learners.values():
                optimiser.step(plan.loss(networks, batch), plan.rate * float(pace))

    for length in (steps // 4, steps // 2, steps):
        warm = int((1 - COOLING) * length)
        learn(trunks, PACE * np.minimum(1, np.arange(taken + 1, warm + 1) / WARM_UP_STEPS))
        learn(branches := deepcopy(trunks), np.linspace(PACE, 0, length - warm))
        taken = warm
        for title, (networks, _) in branches.items():
            yield f"{title}, {length} steps", replace(model, networks=networks.eval())


def our_form(bench):
    bench.later_stages()
    for samplings in (1, bench.model.networks.heatmap.config.samplings):
        bench.table_4(f"our heatmaps, {samplings} samplings", bench.model, samplings)
    bench.table_ii("our regressor", bench.model)


def wang(bench, pool):
    configs = {"Wang": replace(WANG, sigma=10 / bench.model.shape.size_mm)}
    for title, trained in runs(bench.model, pool, "heatmap", configs, WANG_STEPS):
        bench.table_4(title, trained)
    bench.table_4("Wang, true heat", trained, with_true_heat=True)


def jiao(bench, pool):
    pool.batch_factor = 2  # the paper's head normalises over the batch, for which 4 are too few
    for title, trained in runs(bench.model, pool, "regressor", REGRESSORS, JIAO_STEPS):
        bench.table_ii(title, trained)


def main(train_folder, test_folder, model_file):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = load_model(model_file, "cpu")
    codes = model.protocol.codes
    training, tests = (
        read_specimens(read_folder(Path(folder), model.protocol), codes, model.shape.size_mm)[0]
        for folder in (train_folder, test_folder)
    )
    our_form(bench := Bench(model, tests))
    pool = ViewPool(onto_base(align(training), model, np.arange(len(codes))), model.shape)
    wang(bench, pool)
    jiao(bench, pool)


if __name__ == "__main__":
    main(*sys.argv[1:])
