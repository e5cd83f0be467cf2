"""The coordinate regressor of Jiao et al."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from facemark.networks.layers import (
    BatchNorm,
    EdgeConv,
    full_precision,
    nearest_neighbours,
    pooled_max,
    zeroed,
)
from facemark.networks.regions import FourierFeatures, Regions

_SLOPE = 0.2
_STEP = 0.1  # in sizes: the scale of the offsets that the head predicts
_FAR = 16.0  # squared radii, past which a point counts for nothing in a region


@dataclass(frozen=True)
class RegressorConfig:
    """The defaults are the paper's."""

    points: int = 1024
    normals: bool = True
    neighbours: int = 6  # 1 leaves no edges, which is PointNet
    widths: tuple[int, ...] = (64, 256, 512, 1024)
    head_widths: tuple[int, ...] = (1024, 512, 256)
    waves: int = 0  # Fourier features of position
    region_width: int = 0  # features pooled in each region, where points are then drawn too
    samplings: int = 1  # whose results are averaged, when the network is used alone

    @property
    def focused(self) -> bool:
        return self.region_width > 0


class RegionPooling(nn.Module):
    """A weighted mean over each landmark's region. Pooling the whole cloud loses such detail."""

    def __init__(self, landmarks: int, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.landmark_scores = zeroed(nn.Linear(inputs, landmarks))
        self.values = nn.Linear(inputs, width)
        pooled = width + 4
        scale = 0.5 * (landmarks * pooled) ** -0.5
        self.landmark_inputs = nn.Parameter(scale * torch.randn(landmarks, pooled, outputs))
        self.landmark_shortcut = nn.Parameter(0.5 * torch.eye(pooled, 3).repeat(landmarks, 1, 1))

    def forward(self, features: Tensor, points: Tensor, regions: Regions) -> tuple[Tensor, Tensor]:
        """A term (B, outputs) of the head's first layer, and one (B, L, 3) of its last."""
        scores = self.landmark_scores(features) - regions.squared_distances(points).clamp(max=_FAR)
        weights = scores.clamp(max=30).exp().mT
        values = torch.cat([points, torch.ones_like(points[..., :1]), self.values(features)], 2)
        with full_precision(points):
            sums = weights @ values
        # The 1 makes an empty region pool to nothing.
        places, shares, rest = (sums / (1 + sums[..., 3:4])).tensor_split((3, 4), 2)
        pooled = torch.cat([(places - shares * regions.centres) / _STEP, shares, rest], 2)
        hidden = pooled.flatten(1) @ self.landmark_inputs.flatten(0, 1)
        return hidden, (pooled[..., None] * self.landmark_shortcut).sum(2)


class Regressor(nn.Module):
    def __init__(self, landmarks: int, config: RegressorConfig) -> None:
        super().__init__()
        self.config = config
        self.channels = 6 if config.normals else 3
        self.encoding = FourierFeatures(config.waves)
        widths = (self.channels + 2 * config.waves, *config.widths)
        self.convolutions = nn.ModuleList(EdgeConv(*pair, _SLOPE) for pair in pairwise(widths))
        # The statistics of a batch of a few clouds would add more noise than the error sought.
        normalisation = nn.LayerNorm if config.focused else BatchNorm
        self.head = nn.Sequential(normalisation(2 * config.widths[-1]))
        for pair in pairwise((2 * config.widths[-1], *config.head_widths)):
            self.head.extend([nn.Linear(*pair), nn.LeakyReLU(_SLOPE)])
        self.landmark_output = zeroed(nn.Linear(config.head_widths[-1], 3 * landmarks))
        if config.focused:
            self.regional = RegionPooling(
                landmarks, config.widths[-1], config.region_width, config.head_widths[0]
            )

    def forward(self, cloud: Tensor, regions: Regions | None = None) -> Tensor:
        """Offsets (B, L, 3) from the mean shape, for any number of points (B, N, 6).

        A focused network needs `regions`.
        """
        points = cloud[..., :3]
        neighbours = nearest_neighbours(points, self.config.neighbours)
        features = self.encoding(cloud[..., : self.channels], points)
        for convolution in self.convolutions:
            features = convolution(features, neighbours)
        summary = torch.cat([pooled_max(features), features.mean(1)], 1)
        if not self.config.focused:
            return _STEP * self.landmark_output(self.head(summary)).unflatten(1, (-1, 3))
        assert regions is not None
        hidden, shortcut = self.regional(features, points, regions)
        hidden = self.head[2:](self.head[:2](summary) + hidden)
        return _STEP * (self.landmark_output(hidden).unflatten(1, (-1, 3)) + shortcut)
