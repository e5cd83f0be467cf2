"""Muon for the hidden matrices and AdamW for the rest."""

import torch
from torch import Tensor, nn

from facemark.training.precision import mixed_precision

_DECAY = 0.1
_MOMENTUM = 0.9
_SMALLEST_MATRIX = 16  # rows and columns; Muon gains nothing on a narrower one
_LARGEST_GRADIENT = 5.0
_ADAM_STEP = 0.2  # the usual size of Adam's update, to which Muon's is matched


class Optimiser:
    """torch's own Muon works only in bfloat16, which many laptop processors emulate."""

    def __init__(self, network: nn.Module, plasticity: float) -> None:
        """`plasticity` scales the rate of the weights that all landmarks share, and, far
        less, that of each landmark's own.
        """
        self._plasticity = plasticity
        self._parameters = list(network.parameters())
        self._velocities = {
            weights: torch.zeros_like(weights)
            for name, weights in network.named_parameters()
            if weights.ndim == 2
            and min(weights.shape) >= _SMALLEST_MATRIX
            and "output" not in name
            and "landmark_" not in name
        }
        own = {weights for name, weights in network.named_parameters() if "landmark_" in name}
        shared = [each for each in self._parameters if each not in own | self._velocities.keys()]
        # Decay would erase what a base model knew of its landmarks.
        groups = [
            {"params": shared, "weight_decay": _DECAY},
            {"params": list(own), "weight_decay": _DECAY * plasticity},
        ]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def step(self, loss: Tensor, rate: float) -> None:
        for weights in self._parameters:
            weights.grad = None
        loss.backward()
        if not nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT).isfinite():
            return
        shared, own = self._adam.param_groups
        own["lr"] = rate * self._plasticity**0.25
        shared["lr"] = rate = rate * self._plasticity
        self._adam.step()
        with torch.no_grad(), mixed_precision(loss.device):
            for weights, velocity in self._velocities.items():
                assert weights.grad is not None
                velocity.lerp_(weights.grad, 1 - _MOMENTUM)
                update = _orthogonalised(weights.grad.lerp(velocity, _MOMENTUM))
                weights.mul_(1 - rate * _DECAY)
                weights.sub_(update, alpha=_ADAM_STEP * rate * max(weights.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value toward 1, by Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
