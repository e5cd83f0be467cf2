"""Position adaptive convolution (Xu et al. 2021), as Wang et al. use it."""

import torch
from torch import Tensor, nn

from facemark.networks.layers import BatchNorm, dense, gather


def edge_geometry(points: Tensor, neighbours: Tensor, unit: float) -> Tensor:
    """ScoreNet's input (B, N, K, 10): p_i, p_j, then p_j - p_i and its length in `unit`s."""
    ends = gather(points, neighbours)
    starts = points[:, :, None].expand_as(ends)
    edges = (ends - starts) / unit
    lengths = (edges.square().sum(3, keepdim=True) + 1e-12).sqrt()
    return torch.cat([starts, ends, edges, lengths], 3)


class PAConv(nn.Module):
    """g_i = sum over neighbours j and matrices m of s_ijm [f_j - f_i, f_j] W_m.

    Summing over j first gathers C numbers an edge instead of M x C.
    """

    def __init__(self, width: int, matrices: int, score_width: int) -> None:
        super().__init__()
        self.score_net = nn.Sequential(dense(10, score_width), nn.Linear(score_width, matrices))
        # The weight bank: the halves of each W_m that meet f_j - f_i and f_j, side by side.
        self.edge_bank = nn.Linear(matrices * width, width, bias=False)
        self.neighbour_bank = nn.Linear(matrices * width, width, bias=False)
        self.finish = nn.Sequential(BatchNorm(width), nn.ReLU())

    def forward(self, features: Tensor, neighbours: Tensor, geometry: Tensor) -> Tensor:
        scores = self.score_net(geometry).mT.softmax(2)  # (B, N, M, K)
        mixed = (scores @ gather(features, neighbours)).flatten(2)
        own = (scores.sum(3, keepdim=True) * features[:, :, None]).flatten(2)
        both = self.edge_bank.weight + self.neighbour_bank.weight
        return self.finish(nn.functional.linear(mixed, both) - self.edge_bank(own))
