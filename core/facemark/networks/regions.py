"""What the two papers' networks are told of position: where each landmark is expected."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from facemark.networks.layers import full_precision

_WAVE_NUMBERS = (3.0, 30.0)  # radians a size: from the whole anatomy down to one region
_GOLDEN_ANGLE = torch.pi * (3 - 5**0.5)


class Regions(NamedTuple):
    """A ball for each landmark, in the model's frame."""

    centres: Tensor  # (L, 3), or (B, L, 3) for a batch
    radii: Tensor  # (L,)

    def squared_distances(self, points: Tensor) -> Tensor:
        """From points (..., N, 3) to each centre, in units of its radius: (..., N, L)."""
        ends = torch.cat([points, points.square().sum(-1, True), points[..., :1] * 0 + 1], -1)
        centres = self.centres
        factors = [-2 * centres, torch.ones_like(centres[..., :1]), centres.square().sum(-1, True)]
        with full_precision(points):  # bfloat16 would cancel badly
            return ends @ (torch.cat(factors, -1).mT / self.radii.square())


class FourierFeatures(nn.Module):
    """Appends to each point the sine and cosine of plane waves, which tell near places apart."""

    waves: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        steps = torch.arange(count) + 0.5
        z, angle = steps / max(count, 1), steps * _GOLDEN_ANGLE
        ring = (1 - z**2).sqrt()
        low, high = _WAVE_NUMBERS
        numbers = low * (high / low) ** (steps * 2**0.5 % 1)
        waves = torch.stack([ring * angle.cos(), ring * angle.sin(), z]) * numbers
        self.register_buffer("waves", waves, persistent=False)

    def forward(self, features: Tensor, points: Tensor) -> Tensor:
        """Features (B, N, C + 2 * count) from features (B, N, C) at points (B, N, 3)."""
        with full_precision(points):
            angles = points @ self.waves
        return torch.cat([features, 0.5 * angles.sin(), 0.5 * angles.cos()], 2)
