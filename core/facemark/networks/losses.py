"""The two papers' losses. A landmark that is NaN in the truth adds nothing."""

from collections.abc import Iterable

import torch
from torch import Tensor

OMEGA, THETA, EPSILON, ALPHA = 14.0, 0.5, 1.0, 2.1
SURFACE_WEIGHT, DECAY_WEIGHT = 0.1, 1e-8
_WARM, _WARM_WEIGHT = 0.2, 10.0


def adaptive_wing(predicted: Tensor, target: Tensor) -> Tensor:
    """The loss of each heat: a power law up to THETA, and its tangent beyond."""
    error = (predicted - target).abs()
    power = ALPHA - target
    bent = error.clamp(1e-6, THETA)
    knee = (THETA / EPSILON) ** power
    slope = OMEGA * power * knee / (THETA * (1 + knee))
    curve = OMEGA * torch.log1p((power * (bent / EPSILON).log()).exp())
    return curve + slope * (error - THETA).relu()


def weight_map(target: Tensor) -> Tensor:
    """The weights that the Adaptive Wing loss was published with: few points are warm."""
    return 1 + _WARM_WEIGHT * (target >= _WARM)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def coordinate_loss(predicted: Tensor, truth: Tensor, weights: Tensor | float = 1) -> Tensor:
    """Jiao's Eq. 3, on landmarks (B, L, 3). Unsquared, so that the worst few do not rule it."""
    distances = (predicted - truth.nan_to_num()).norm(dim=2)
    return masked_mean(distances, weights * truth[..., 0].isfinite())


def surface_loss(predicted: Tensor, cloud: Tensor, on_surface: Tensor) -> Tensor:
    """Jiao's Eq. 4, unsquared, for landmarks in the mask (B, L) and points with normals (B, N, 6).

    The distance is to the nearest point's tangent plane: that to the point itself could not fall
    below the spacing of the points.
    """
    rows = torch.cdist(predicted.detach(), cloud[..., :3]).argmin(2, keepdim=True)
    points, normals = cloud.take_along_dim(rows, 1).split(3, 2)
    return masked_mean(((predicted - points) * normals).sum(2).abs(), on_surface)


def weight_loss(parameters: Iterable[Tensor]) -> Tensor:
    """Jiao's Eq. 5."""
    return torch.stack([weights.square().sum() for weights in parameters]).sum()
