"""From heatmaps to coordinates: the unfolding decoder of Wang et al., and its two baselines.

All take points (B, N, 3) and heat (B, N, L), and give landmarks (B, L, 3).
"""

import torch
from torch import Tensor

from facemark.networks.layers import gather

PATCH = 10
BETA = 10.0  # the paper's 1,000 would turn soft-argmax into argmax
_REGISTERED = 6


def argmax(points: Tensor, heat: Tensor) -> Tensor:
    return gather(points, heat.argmax(1)[..., None])[:, :, 0]


def near_peak(points: Tensor, heat: Tensor, radius: float) -> Tensor:
    """A mask (B, N, L) of the points within `radius` of each landmark's hottest point."""
    return torch.cdist(points, argmax(points, heat)) < radius


def soft_argmax(points: Tensor, heat: Tensor, patch: int = PATCH) -> Tensor:
    patches, heats = _hottest(points, heat, patch)
    return _centre(patches, heats)[..., 0, :]


def unfold(points: Tensor, heat: Tensor, patch: int = PATCH, weighted: bool = True) -> Tensor:
    """Flatten each hot patch by MDS, take the soft-argmax there, and register it back."""
    patches, heats = _hottest(points, heat, patch)
    if patches.is_mps:  # Apple's GPUs have no float64
        patches, heats = patches.cpu(), heats.cpu()
    patches, heats = patches.double(), heats.double()
    distances = torch.cdist(patches, patches)
    if weighted:  # the paper leaves the weights of its Eq. 8 open; they must be symmetric
        weights = heats.clamp(min=1e-3).sqrt()
        distances = distances * weights[..., None] * weights[..., None, :]
    flat = _classical_mds(distances)
    flat = flat - _centre(flat, heats)
    nearest = flat.norm(dim=-1).topk(min(_REGISTERED, patch), largest=False).indices[..., None]
    return _registered_origin(
        flat.take_along_dim(nearest, -2), patches.take_along_dim(nearest, -2)
    ).to(points)


def _hottest(points: Tensor, heat: Tensor, count: int) -> tuple[Tensor, Tensor]:
    heats, indices = heat.mT.topk(count)
    return gather(points, indices), heats


def _centre(patches: Tensor, heats: Tensor) -> Tensor:
    return (BETA * heats).softmax(-1)[..., None, :] @ patches


def _classical_mds(distances: Tensor) -> Tensor:
    squared = distances.square()
    squared = squared - squared.mean(-1, keepdim=True)
    values, vectors = torch.linalg.eigh(-0.5 * (squared - squared.mean(-2, keepdim=True)))
    return vectors[..., -2:] * values[..., None, -2:].clamp(min=0).sqrt()


def _registered_origin(flat: Tensor, solid: Tensor) -> Tensor:
    """Where the similarity that best carries (..., R, 2) onto (..., R, 3) sends the origin."""
    flat_centre, solid_centre = flat.mean(-2, keepdim=True), solid.mean(-2, keepdim=True)
    flat, solid = flat - flat_centre, solid - solid_centre
    u, singular, vt = torch.linalg.svd(flat.mT @ solid, full_matrices=False)
    scale = singular.sum(-1) / flat.square().sum((-2, -1)).clamp(min=1e-20)
    return (solid_centre - scale[..., None, None] * flat_centre @ u @ vt)[..., 0, :]
