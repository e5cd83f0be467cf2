"""Endless streams of losses for the two papers' networks, which look at the whole anatomy."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from facemark.geometry.symmetry import MIRROR, UNPAIRED
from facemark.networks import losses
from facemark.networks.heatmap import gaussian_heatmaps
from facemark.placing.model import Networks
from facemark.training.lessons import Lessons
from facemark.training.warps import Strength, Warp

_WARP = Strength(degrees=3, scale=0.04, stretch=0.025, ripple=0.03, wave_numbers=(1, 5))
_SHIFT = 0.03  # like the turn and the scale above, about what the pose stage leaves


def regressor_losses(
    networks: Networks, lessons: Lessons, rng: np.random.Generator
) -> Iterator[Tensor]:
    network, mean = networks.regressor, networks.tensor(lessons.shape.mean)
    while True:
        cloud, truth, presence = _batch(networks, lessons, 8, network.config.points, False, rng)
        predicted = mean + network(cloud)
        yield (
            losses.coordinate_loss(predicted, truth)
            + losses.SURFACE_WEIGHT * losses.surface_loss(predicted, cloud, presence == 1)
            + losses.DECAY_WEIGHT * losses.weight_loss(network.parameters())
        )


def heatmap_losses(
    networks: Networks, lessons: Lessons, rng: np.random.Generator
) -> Iterator[Tensor]:
    network = networks.heatmap
    while True:
        cloud, truth, presence = _batch(networks, lessons, 4, network.config.points, True, rng)
        visible = truth.where(presence[..., None] == 1, torch.nan)
        target = gaussian_heatmaps(cloud[..., :3], visible, network.config.sigma)
        each = losses.adaptive_wing(network(cloud), target).mean(1)
        yield losses.masked_mean(each, presence.isfinite())


def _batch(
    networks: Networks,
    lessons: Lessons,
    batch: int,
    points: int,
    even: bool,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor, Tensor]:
    """Clouds (B, N, 6), their landmarks (B, L, 3) and those landmarks' presence (B, L)."""
    shape, drawn = lessons.shape, []
    for _ in range(batch):
        lesson = lessons.draw(rng)
        cloud = lesson.view.overview(shape.mean, points, rng, even)
        truth, presence = lesson.truth, lesson.presence
        if shape.symmetric and rng.random() < 0.5:
            cloud, truth = cloud * np.tile(MIRROR, 2), shape.mirrored(truth)
            presence = np.where(shape.partners == UNPAIRED, np.nan, presence[shape.partners])
        shift = _SHIFT * rng.standard_normal(3)
        cloud[:, :3] += shift
        drawn.append((cloud, truth + shift, presence))
    clouds, truths, presences = (networks.tensor(np.stack(c)) for c in zip(*drawn, strict=True))
    warp = Warp(batch, _WARP, rng, clouds.device)
    return warp.cloud(clouds), warp.points(truths), presences
