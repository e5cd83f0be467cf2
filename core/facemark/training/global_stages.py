"""Batches and losses for the two papers' networks, which look at the whole anatomy."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from facemark.geometry.symmetry import MIRROR, UNPAIRED
from facemark.networks import losses
from facemark.networks.heatmap import HeatmapConfig, gaussian_heatmaps
from facemark.networks.regions import Regions
from facemark.networks.regressor import RegressorConfig
from facemark.placing.coarse import input_cloud, regions_of
from facemark.placing.model import Networks
from facemark.training.precision import run_mixed
from facemark.training.view_pool import ViewPool
from facemark.training.warps import Deformation, ShapeChange, Strength, log_uniform

# The turn, scale and shift are about what the pose stage leaves: less on a whole specimen, and
# more on a fragment, hence the range of gains.
_JITTER = Strength(degrees=1.5, scale=0.02, stretch=0.012, ripple=0.02, wave_numbers=(2, 12))
_SHIFT = 0.012
_GAINS = (0.4, 2.5)
_DAMAGED_SHARE = 0.3
_ABSENT_WEIGHT = 0.25  # of a landmark that is not on the scan, which can only be guessed
_REGRESSOR_BATCH, _HEATMAP_BATCH = 4, 4
_DRAWN_AT_ONCE = 16
_INVERSION_STEPS = 3

Batch = tuple[Tensor, ...]


def regressor_batches(
    networks: Networks, pool: ViewPool, rng: np.random.Generator
) -> Iterator[Batch]:
    return _batches(networks, pool, networks.regressor.config, _REGRESSOR_BATCH, rng)


def heatmap_batches(
    networks: Networks, pool: ViewPool, rng: np.random.Generator
) -> Iterator[Batch]:
    return _batches(networks, pool, networks.heatmap.config, _HEATMAP_BATCH, rng)


def regressor_loss(networks: Networks, batch: Batch) -> Tensor:
    cloud, expected, presence, mean, radii = batch
    network, present = networks.regressor, presence == 1
    predicted = mean + run_mixed(network, cloud, Regions(mean, radii))
    return (
        losses.coordinate_loss(predicted, expected, torch.where(present, 1, _ABSENT_WEIGHT))
        + losses.SURFACE_WEIGHT * losses.surface_loss(predicted, cloud, present)
        + losses.DECAY_WEIGHT * losses.weight_loss(network.parameters())
    )


def heatmap_loss(networks: Networks, batch: Batch) -> Tensor:
    cloud, expected, presence, mean, radii = batch
    network = networks.heatmap
    visible = expected.where(presence[..., None] == 1, torch.nan)
    target = gaussian_heatmaps(cloud[..., :3], visible, network.config.sigma)
    each = losses.adaptive_wing(run_mixed(network, cloud, Regions(mean, radii)), target)
    return losses.masked_mean((each * losses.weight_map(target)).mean(1), presence.isfinite())


def _batches(
    networks: Networks,
    pool: ViewPool,
    config: HeatmapConfig | RegressorConfig,
    size: int,
    rng: np.random.Generator,
) -> Iterator[Batch]:
    """Clouds (B, N, 6), their landmarks (B, L, 3), those landmarks' presence (B, L), regions."""
    shape, count = pool.shape, _DRAWN_AT_ONCE * pool.batch_factor
    regions, mirror = regions_of(shape, networks), networks.tensor(np.tile(MIRROR, 2))
    while True:
        drawn = [pool.draw(_DAMAGED_SHARE, rng) for _ in range(count)]
        flips = shape.symmetric & (rng.random(count) < 0.5)
        expected = np.stack([each.expected for each in drawn])
        presence = np.stack([each.presence for each in drawn])
        for row in np.flatnonzero(flips):
            expected[row] = shape.mirrored(expected[row])
            presence[row] = np.where(
                shape.partners == UNPAIRED, np.nan, presence[row, shape.partners]
            )
        warp = _Warp(ShapeChange(shape, expected, rng, pool.device), rng)
        # Points are drawn where the warp will bring them to the regions. Drawn first and warped
        # after, their density would give the answer away.
        sources = warp.sources(shape.mean)
        sources[flips] *= MIRROR
        clouds = torch.stack(
            [
                input_cloud(each.view, shape, config, rng, centres) * (mirror if flip else 1)
                for each, centres, flip in zip(drawn, sources, flips, strict=True)
            ]
        )
        landmarks = warp.points(networks.tensor(expected))
        columns = warp.cloud(clouds), landmarks, networks.tensor(presence)
        for batch in zip(*(each.split(size * pool.batch_factor) for each in columns), strict=True):
            yield *batch, *regions


class _Warp:
    """A change of shape, then the error of a pose, for each of a batch."""

    def __init__(self, shape_change: ShapeChange, rng: np.random.Generator) -> None:
        count, device = len(shape_change.weights), shape_change.weights.device
        gains = log_uniform(_GAINS, (count, 1, 1), rng)
        self._shape_change = shape_change
        self._jitter = Deformation(count, _JITTER, rng, device, gains)
        shifts = _SHIFT * gains * rng.standard_normal((count, 1, 3))
        self._shifts = shape_change.weights.new_tensor(shifts)

    def points(self, points: Tensor) -> Tensor:
        return self._jitter.points(self._shape_change.points(points)) + self._shifts

    def cloud(self, cloud: Tensor) -> Tensor:
        cloud = self._jitter.cloud(self._shape_change.cloud(cloud))
        cloud[..., :3] += self._shifts
        return cloud

    def sources(self, targets: np.ndarray) -> np.ndarray:
        """The points (B, L, 3) that are carried to targets (L, 3)."""
        sources = goals = self._shifts.new_tensor(targets).expand(len(self._shifts), -1, -1)
        for _ in range(_INVERSION_STEPS):
            sources = sources + goals - self.points(sources)
        return sources.cpu().numpy()
