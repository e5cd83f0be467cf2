"""Placing and training in Python, and the two papers beside their equations as printed."""

import tracemalloc
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import torch

import facemark
from facemark.anatomy.surface import Layer, Surface
from facemark.geometry.sampling import Sampler
from facemark.networks import decoder, losses
from facemark.networks.heatmap import HeatmapConfig, HeatmapNetwork, gaussian_heatmaps
from facemark.networks.regressor import Regressor, RegressorConfig
from facemark.placing.searches import evened
from facemark.training.dataset import Dataset, example_of
from facemark.training.loop import Loop
from facemark.training.precision import has_bfloat16, mixed_precision
from facemark.training.preparation import prepare
from facemark.training.view_pool import ViewPool
from tests.benchmarks.speed.table import Row, median_seconds
from tests.networks import literal
from tests.shapes import random_motion

TRIANGLES = (30_000, 300_000, 3_000_000)
LANDMARKS, SCAN_POINTS = 78, 40_000
LITERAL = "literal form"


def rows(inputs):
    scan = facemark.read_scan(inputs.mesh(TRIANGLES[0]))
    yield from _placing(inputs)
    yield from _papers(scan, repeats=1 if inputs.quick else 5)
    yield from _training(scan, inputs.labels())


def _placing(inputs):
    rng = np.random.default_rng(0)
    for triangles in TRIANGLES[: 1 if inputs.quick else None]:
        scan = facemark.read_scan(inputs.mesh(triangles))
        yield _place(scan, "skull", rng, f"{triangles:,} triangles")
    points = replace(scan, surface=Surface(scan.surface.vertices, np.zeros((0, 3), int)))
    yield _place(points, "skull", rng, f"{len(scan.surface.vertices):,} bare points")
    skin = facemark.read_scan(inputs.ct(100), layer=Layer.SKIN)
    yield _place(skin, "face68", rng, f"{len(skin.surface.triangles):,} triangles")


def _place(scan, name, rng, size):
    model, vertices = facemark.load_model(name), scan.surface.vertices
    turned = random_motion(rng)(vertices).astype(vertices.dtype)
    place = partial(
        facemark.place, replace(scan, surface=replace(scan.surface, vertices=turned)), model
    )
    seconds = median_seconds(place)
    tracemalloc.start()
    place()
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return Row(f"Surface to landmarks, warm, `{name}`", size, seconds, peak_mb=peak_mb)


def _papers(scan, repeats):
    """At their published sizes, on the same weights."""
    sampler, rng = Sampler(scan.surface), np.random.default_rng(0)
    samples = sampler.sample(np.sqrt(sampler.area / SCAN_POINTS))
    samples = torch.from_numpy(rng.permutation(np.hstack([samples.points / 70, samples.normals])))
    heatmap = HeatmapNetwork(LANDMARKS, HeatmapConfig())
    regressor = Regressor(LANDMARKS, RegressorConfig())
    torch.nn.init.normal_(heatmap.landmark_output.weight, std=0.1)
    count, few = heatmap.config.points, regressor.config.points

    def wang():
        cloud = evened(samples[None], count)
        return decoder.unfold(cloud[..., :3], heatmap(cloud))

    def literal_wang():
        cloud = samples[literal.farthest_points(samples[:, :3].numpy(), count, 0)]
        points, heat = cloud[:, :3].numpy(), literal.heatmap_network(heatmap, cloud[None])[0]
        return [
            literal.unfold(points, h, decoder.PATCH, decoder.BETA, True)
            for h in heat.T.exp().numpy()
        ]

    def compared(what, size, *forms):
        return Row(what, size, *(median_seconds(form, repeats) for form in forms), LITERAL)

    with torch.inference_mode():
        heatmap.eval(), regressor.eval()
        size = f"{count:,} of {SCAN_POINTS:,} points"
        yield compared("Sampling, heatmap network and decoder", size, wang, literal_wang)
        forms = regressor, partial(literal.regressor, regressor)
        yield compared(
            "Regressor", f"{few:,} points", *(partial(f, samples[None, :few]) for f in forms)
        )

    truth = samples[None, :LANDMARKS, :3]
    target = gaussian_heatmaps(samples[None, :count, :3], truth, heatmap.config.sigma)
    precision = "bfloat16" if has_bfloat16("cpu") else "float32"
    for name, network, slow, batch, loss in (
        (
            "heatmap network",
            heatmap,
            literal.heatmap_network,
            2,
            partial(losses.adaptive_wing, target=target),
        ),
        (
            "regressor",
            regressor,
            literal.regressor,
            4,
            partial(losses.coordinate_loss, truth=truth),
        ),
    ):
        points = network.config.points
        step = partial(_step, network, samples[: batch * points].view(batch, points, 6), loss)
        yield compared(
            f"A training step of the {name}, {precision}",
            f"{batch} x {points:,} points",
            step(network, mixed_precision(samples.device)),
            step(partial(slow, network), nullcontext()),
        )


def _step(network, clouds, loss, forward, precision):
    optimiser = torch.optim.AdamW(network.train().parameters(), 1e-4, fused=True)

    def step():
        with precision:
            output = forward(clouds)
        loss(output.float()).mean().backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def _training(scan, labels):
    """The trainer's own steps, with their sampling and augmentation."""
    base = facemark.load_model()
    start = prepare(Dataset((example_of(scan, labels),)), base.card, base)
    loop = Loop(start.model.networks, ViewPool(start.training, start.model.shape), [0])
    loop.run_round(1, lambda: 0.1)
    before, seconds = sum(stage.steps for stage in loop.stages.values()), 6
    loop.run_round(seconds, lambda: 0.1)
    steps = sum(stage.steps for stage in loop.stages.values()) - before
    yield Row("A step of the trainer, over its four networks", "78 landmarks", seconds / steps)
