"""Searches among a scan's samples, where those lie.

The processor is fastest with trees. A GPU compares everything at once, and finds the same.
"""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from facemark.geometry.neighbours import farthest_points
from facemark.networks.layers import gather

_CENTRES_AT_ONCE = 128


def ranked_rows(points: Tensor, tree: KDTree, centres: np.ndarray, ranks: np.ndarray) -> Tensor:
    """The rows (Q, K) of points (N, 3) that are `ranks` (K,) closest to each of centres (Q, 3)."""
    if points.is_cpu:
        return torch.from_numpy(tree.query(centres, ranks + 1)[1])
    return ranked_at_once(points, points.new_tensor(centres), ranks)


def ranked_at_once(points: Tensor, centres: Tensor, ranks: np.ndarray) -> Tensor:
    rows = [
        (points - block[:, None]).square_().sum(2).topk(int(ranks.max()) + 1, largest=False).indices
        for block in centres.split(_CENTRES_AT_ONCE)
    ]
    return torch.cat(rows)[:, ranks.tolist()]


def evened(clouds: Tensor, count: int) -> Tensor:
    """A farthest point sample (B, count, 6) of each of clouds (B, N, 6)."""
    points = clouds[..., :3]
    if clouds.is_cpu:
        rows = torch.from_numpy(np.stack([farthest_points(each, count) for each in points.numpy()]))
    else:
        rows = farthest_at_once(points, count)
    return gather(clouds, rows[..., None])[:, :, 0]


def farthest_at_once(points: Tensor, count: int) -> Tensor:
    """`farthest_points` for a batch (B, N, 3), as rows (B, count)."""
    low = points.amin(1, keepdim=True)
    latest = low - (points - low).amax((1, 2), keepdim=True)
    gaps, rows = torch.full_like(points[..., 0], torch.inf), []
    for _ in range(count):
        gaps = gaps.minimum((points - latest).square_().sum(2))
        rows.append(gaps.argmax(1, keepdim=True))
        latest = points.take_along_dim(rows[-1][..., None], 1)
    return torch.cat(rows, 1)
