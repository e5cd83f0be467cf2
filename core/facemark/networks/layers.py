"""Pieces that the point networks share. Features are last: (batch, points, channels)."""

from functools import reduce

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

_POINTS_AT_ONCE = 4096


def full_precision(beside: Tensor) -> torch.autocast:
    """A block that mixed precision leaves alone, on the device of `beside`."""
    return torch.autocast(beside.device.type, enabled=False)


def nearest_neighbours(points: Tensor, count: int, stride: int = 1) -> Tensor:
    """Indices (B, N, count) of the nearest of points (B, N, 3), each point itself included.

    With a `stride`, only every so-manyth point can be a neighbour, so that edges reach further.
    """
    points = points.detach()
    if not points.is_cpu:
        return neighbours_at_once(points, count, stride)
    rows = [
        KDTree(each[::stride], balanced_tree=False, compact_nodes=False).query(each, count)[1]
        for each in points.numpy()
    ]
    return stride * torch.from_numpy(np.stack(rows)).view(*points.shape[:2], count)


def neighbours_at_once(points: Tensor, count: int, stride: int = 1) -> Tensor:
    """`nearest_neighbours` by comparing everything, as suits a GPU."""
    candidates = points[:, ::stride]
    halves = -0.5 * candidates.square().sum(2)[:, None]
    blocks = points.split(_POINTS_AT_ONCE, 1)
    with full_precision(points):  # bfloat16 would blur the ranks
        closeness = (torch.baddbmm(halves, block, candidates.mT) for block in blocks)
        return stride * torch.cat([each.topk(count, sorted=False).indices for each in closeness], 1)


def gather(features: Tensor, indices: Tensor) -> Tensor:
    """Rows of features (B, N, C) at indices (B, M, K), as (B, M, K, C)."""
    batch, count, channels = features.shape
    rows = indices + count * torch.arange(batch, device=indices.device)[:, None, None]
    picked = features.reshape(-1, channels).index_select(0, rows.flatten())
    return picked.view(*indices.shape, channels)


def pooled_max(features: Tensor) -> Tensor:
    """The maximum (..., C) of features (..., K, C)."""
    if not (features.is_cpu and features.requires_grad):
        return features.amax(-2)
    # The processor differentiates pooling ten times faster.
    *batch, count, channels = features.shape
    images = features.reshape(-1, 1, count, channels).permute(0, 3, 1, 2)
    return nn.functional.max_pool2d(images, (1, count)).reshape(*batch, channels)


def neighbour_max(features: Tensor, neighbours: Tensor) -> Tensor:
    """The maximum (B, N, C) of features (B, N, C) over each point's neighbours (B, N, K)."""
    if features.requires_grad or not features.is_cpu:
        return pooled_max(gather(features, neighbours))
    # One neighbour at a time stays in the processor's cache.
    columns = (gather(features, column)[:, :, 0] for column in neighbours.split(1, 2))
    return reduce(Tensor.clamp_min_, columns)


class PatchLinear(nn.Linear):
    """A linear layer for the points of patches (B, RINGS, K, C)."""

    def forward(self, features: Tensor) -> Tensor:
        if torch.is_grad_enabled():
            return super().forward(features)
        # On the processor, PyTorch's convolutions are twice as fast as its matrix products.
        images, kernel = features.permute(0, 3, 1, 2), self.weight[..., None, None]
        return nn.functional.conv2d(images, kernel, self.bias).permute(0, 2, 3, 1)


def rectified(features: Tensor) -> Tensor:
    """ReLU of a layer's own output. Working in place is quicker only without gradients."""
    return nn.functional.relu(features, inplace=not features.requires_grad)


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
        self.finish = nn.Sequential(BatchNorm(outputs), nn.LeakyReLU(slope, inplace=True))

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        own = nn.functional.linear(features, self.centre.weight - self.edge.weight)
        return self.finish(own.add_(neighbour_max(self.edge(features), neighbours)))
