"""Long, resumable training, which the skull and face recipes share."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pyvista
import torch

from facemark.anatomy.surface import Surface
from facemark.geometry.sampling import Sampler
from facemark.placing.locating import locate
from facemark.placing.model import Model, Networks
from facemark.placing.model_file import save_model
from facemark.placing.sampled_scan import SampledScan
from facemark.training.checkpoint import RunState
from facemark.training.loop import Stage, falling_pace
from facemark.training.view_pool import LabelledView, ViewPool

# For each network, its seconds in a round and its highest learning rate. Long runs want low rates.
Schedule = dict[str, tuple[float, float]]

_RENEWALS = 24  # damaged views made in each round
_LUMPS, _LUMP_WAVES, _LUMP_RADII_MM = 24, 40, (20, 80)


def learn(
    model: Model, pool: ViewPool, schedule: Schedule, run: RunState, checkpoint: Path
) -> None:
    """Train the scheduled networks on one core, for what is left of the run's processor time."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    seed = int(run.spent_seconds)
    rng = np.random.default_rng(seed)
    pool.batch_factor = 2  # over hours, fewer and surer steps do better
    stages = {}
    for index, (name, (_, rate)) in enumerate(schedule.items()):
        stages[name] = stage = Stage(name, model.networks, pool, [seed, index])
        stage.plan = replace(stage.plan, rate=rate)
    began = time.process_time() - run.spent_seconds

    def pace() -> float:
        return falling_pace((time.process_time() - began) / run.budget_seconds)

    while run.spent_seconds < run.budget_seconds:
        for name, stage in stages.items():
            for _ in range(_RENEWALS // len(stages)):
                pool.renew_one(rng)
            stage.run(schedule[name][0], pace)
        run = replace(run, spent_seconds=time.process_time() - began)
        save_model(model, checkpoint, asdict(run))
        losses = ", ".join(f"{name} {stage.loss:.4g}" for name, stage in stages.items())
        print(f"{run.spent_seconds / 60:.1f} min: {losses}", flush=True)


def with_weights(networks: Networks, earlier: Networks) -> Networks:
    """With each tensor of `earlier` that has a namesake of the same shape."""
    state = networks.state_dict()
    for name, tensor in earlier.state_dict().items():
        if name in state and state[name].shape == tensor.shape:
            state[name].copy_(tensor)
    return networks.eval()


def refused_views(
    surfaces: Iterable[Surface], model: Model, spared: Sequence[str]
) -> list[LabelledView]:
    """Each in the pose that `model` gives it, with no landmark where the model would put one.

    Nothing is said of the `spared` landmarks.
    """
    presence, views = np.where(np.isin(model.protocol.codes, spared), np.nan, 0), []
    for surface in surfaces:
        pyramid = SampledScan(Sampler(surface), model.shape.size_mm).pyramid
        if estimate := locate(pyramid, model):
            expected = estimate.fusion.positions
            views.append(LabelledView(estimate.view, expected * np.nan, expected, presence))
    return views


def lumps(rng: np.random.Generator) -> Iterator[Surface]:
    ball = pyvista.Icosphere(nsub=6)
    for _ in range(_LUMPS):
        waves = rng.standard_normal((3, _LUMP_WAVES)) * np.geomspace(1, 10, _LUMP_WAVES)
        phases = rng.uniform(0, 2 * np.pi, _LUMP_WAVES)
        heights = np.sin(ball.points @ waves + phases) @ np.geomspace(0.15, 0.015, _LUMP_WAVES)
        radii = rng.uniform(*_LUMP_RADII_MM) * np.exp(rng.uniform(0.3, 1) * heights)
        yield Surface(np.asarray(ball.points) * radii[:, None], ball.regular_faces)
