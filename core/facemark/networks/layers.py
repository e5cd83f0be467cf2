"""Pieces that the point networks share. Features are last: (batch, points, channels)."""

import torch
from torch import Tensor, nn


def nearest_neighbours(points: Tensor, count: int) -> Tensor:
    """Indices (B, N, count) of the nearest of points (B, N, 3), each point itself included."""
    points = points.detach()
    halves = -0.5 * points.square().sum(2)[:, None]
    blocks = (torch.baddbmm(halves, block, points.mT) for block in points.split(256, 1))
    return torch.cat([closeness.topk(count, sorted=False).indices for closeness in blocks], 1)


def gather(features: Tensor, indices: Tensor) -> Tensor:
    """Rows of features (B, N, C) at indices (B, M, K), as (B, M, K, C)."""
    batch, count, channels = features.shape
    rows = indices + count * torch.arange(batch, device=indices.device)[:, None, None]
    picked = features.reshape(-1, channels).index_select(0, rows.flatten())
    return picked.view(*indices.shape, channels)


def pooled_max(features: Tensor) -> Tensor:
    """The maximum (..., C) of features (..., K, C). Pooling is ten times faster than `max`."""
    *batch, count, channels = features.shape
    images = features.reshape(-1, 1, count, channels).permute(0, 3, 1, 2)
    return nn.functional.max_pool2d(images, (1, count)).reshape(*batch, channels)


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation of the last axis."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).view_as(features)


def dense(inputs: int, outputs: int) -> nn.Sequential:
    """A 1 x 1 convolution, batch normalisation and ReLU."""
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), BatchNorm(outputs), nn.ReLU())


def zeroed(layer: nn.Linear) -> nn.Linear:
    """An output layer that starts by saying nothing."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class EdgeConv(nn.Module):
    """max over neighbours j of W [f_i, f_j - f_i], then normalisation and activation.

    W is linear, so it is applied to each point once and not to each edge.
    """

    def __init__(self, inputs: int, outputs: int, slope: float = 0.0) -> None:
        super().__init__()
        self.centre = nn.Linear(inputs, outputs, bias=False)
        self.edge = nn.Linear(inputs, outputs, bias=False)
        self.finish = nn.Sequential(BatchNorm(outputs), nn.LeakyReLU(slope))

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        own = nn.functional.linear(features, self.centre.weight - self.edge.weight)
        return self.finish(own + pooled_max(gather(self.edge(features), neighbours)))
