"""Endless streams of losses for the two papers' networks, which look at the whole anatomy."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from facemark.geometry.symmetry import MIRROR, UNPAIRED
from facemark.networks import losses
from facemark.networks.heatmap import gaussian_heatmaps
from facemark.placing.model import Networks
from facemark.placing.searches import evened
from facemark.placing.view import CANDIDATES
from facemark.training.precision import run_mixed
from facemark.training.view_pool import ViewPool
from facemark.training.warps import Deformation, Strength

_WARP = Strength(degrees=3, scale=0.04, stretch=0.025, ripple=0.03, wave_numbers=(1, 5))
_SHIFT = 0.03  # like the turn and the scale above, about what the pose stage leaves
_BATCHES_AT_ONCE = 4


def regressor_losses(
    networks: Networks, pool: ViewPool, rng: np.random.Generator
) -> Iterator[Tensor]:
    network, mean = networks.regressor, networks.tensor(pool.shape.mean)
    for cloud, truth, presence in _batches(networks, pool, 8, network.config.points, 1, rng):
        predicted = mean + run_mixed(network, cloud)
        yield (
            losses.coordinate_loss(predicted, truth)
            + losses.SURFACE_WEIGHT * losses.surface_loss(predicted, cloud, presence == 1)
            + losses.DECAY_WEIGHT * losses.weight_loss(network.parameters())
        )


def heatmap_losses(
    networks: Networks, pool: ViewPool, rng: np.random.Generator
) -> Iterator[Tensor]:
    network, config = networks.heatmap, networks.heatmap.config
    for cloud, truth, presence in _batches(networks, pool, 4, config.points, CANDIDATES, rng):
        visible = truth.where(presence[..., None] == 1, torch.nan)
        target = gaussian_heatmaps(cloud[..., :3], visible, config.sigma)
        each = losses.adaptive_wing(run_mixed(network, cloud), target).mean(1)
        yield losses.masked_mean(each, presence.isfinite())


def _batches(
    networks: Networks,
    pool: ViewPool,
    batch: int,
    points: int,
    candidates: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Tensor, ...]]:
    """Clouds (B, N, 6), their landmarks (B, L, 3) and those landmarks' presence (B, L)."""
    batch *= pool.batch_factor
    while True:
        drawn = [_draw(pool, points, candidates, rng) for _ in range(batch * _BATCHES_AT_ONCE)]
        clouds = torch.stack([each[0] for each in drawn])
        truths, presences = (networks.tensor(np.stack([d[i] for d in drawn])) for i in (1, 2))
        clouds = evened(clouds, points) if candidates > 1 else clouds
        shifts = networks.tensor(_SHIFT * rng.standard_normal((len(drawn), 1, 3)))
        clouds[..., :3] += shifts
        warp = Deformation(len(drawn), _WARP, rng, clouds.device)
        columns = warp.cloud(clouds), warp.points(truths + shifts), presences
        yield from zip(*(column.split(batch) for column in columns), strict=True)


def _draw(
    pool: ViewPool, points: int, candidates: int, rng: np.random.Generator
) -> tuple[Tensor, np.ndarray, np.ndarray]:
    shape, labelled = pool.shape, pool.draw(rng)
    cloud = labelled.view.overview(shape.mean, points, rng, candidates)
    if not shape.symmetric or rng.random() < 0.5:
        return cloud, labelled.truth, labelled.presence
    presence = np.where(shape.partners == UNPAIRED, np.nan, labelled.presence[shape.partners])
    return cloud * cloud.new_tensor(np.tile(MIRROR, 2)), shape.mirrored(labelled.truth), presence
