"""The coordinate regressor of Jiao et al."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from facemark.networks.layers import BatchNorm, EdgeConv, nearest_neighbours, pooled_max, zeroed

_SLOPE = 0.2


@dataclass(frozen=True)
class RegressorConfig:
    """The defaults are the paper's."""

    points: int = 1024
    normals: bool = True
    neighbours: int = 6  # 1 leaves no edges, which is PointNet
    widths: tuple[int, ...] = (64, 256, 512, 1024)
    head_widths: tuple[int, ...] = (1024, 512, 256)


class Regressor(nn.Module):
    def __init__(self, landmarks: int, config: RegressorConfig) -> None:
        super().__init__()
        self.config = config
        self.channels = 6 if config.normals else 3
        self.convolutions = nn.ModuleList(
            EdgeConv(*widths, _SLOPE) for widths in pairwise((self.channels, *config.widths))
        )
        self.head = nn.Sequential(BatchNorm(2 * config.widths[-1]))
        for widths in pairwise((2 * config.widths[-1], *config.head_widths)):
            self.head.extend([nn.Linear(*widths), nn.LeakyReLU(_SLOPE)])
        self.landmark_output = zeroed(nn.Linear(config.head_widths[-1], 3 * landmarks))

    def forward(self, cloud: Tensor) -> Tensor:
        """Offsets (B, L, 3) from the mean shape, for any number of points (B, N, 6)."""
        neighbours = nearest_neighbours(cloud[..., :3], self.config.neighbours)
        features = cloud[..., : self.channels]
        for convolution in self.convolutions:
            features = convolution(features, neighbours)
        summary = torch.cat([pooled_max(features), features.mean(1)], 1)
        return 0.1 * self.landmark_output(self.head(summary)).unflatten(1, (-1, 3))
