"""The spatial configuration of heatmaps, after Payer et al. (Medical Image Analysis, 2019)."""

import torch
from torch import Tensor, nn

from facemark.networks.layers import full_precision
from facemark.networks.regions import Regions

_SHARPNESS = 3  # the power of the heat by which points count toward a peak's place
_FAINT = 0.05  # a peak that weighs so little in all is only half believed
_STEP = 0.2  # in sigmas: the scale of what other peaks add to a landmark's place
_COLDEST = -30.0  # of log heat; colder values would be denormal, and slow


class Configuration(nn.Module):
    """Blends each landmark's heat with a blob where all the peaks together put that landmark.

    A point on a smooth jaw or vault cannot tell its place from its neighbours alone.
    """

    def __init__(self, landmarks: int, width: int, sigma: float) -> None:
        super().__init__()
        self.sigma = sigma
        scale = (4 * landmarks) ** -0.5
        self.landmark_inputs = nn.Parameter(scale * torch.randn(landmarks, 4, width))
        self.hidden = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.landmark_outputs = nn.Parameter(torch.zeros(landmarks, width, 3))
        self.landmark_shortcut = nn.Parameter(torch.eye(3).repeat(landmarks, 1, 1))
        self.landmark_share = nn.Parameter(torch.zeros(landmarks))  # the blob's, as a logit

    def forward(self, scores: Tensor, points: Tensor, regions: Regions) -> Tensor:
        """Heat (B, N, L) from its logits (B, N, L) at points (B, N, 3)."""
        log_heat = nn.functional.logsigmoid(scores.float())
        with full_precision(points):
            centres = self._centres(log_heat, points, regions.centres)
            sigmas = torch.full_like(regions.radii, self.sigma)
            blobs = -0.5 * Regions(centres, sigmas).squared_distances(points)
        return log_heat.lerp(blobs, self.landmark_share.sigmoid()).clamp(min=_COLDEST).exp()

    def _centres(self, log_heat: Tensor, points: Tensor, means: Tensor) -> Tensor:
        """(B, L, 3), for landmarks whose mean places are (L, 3)."""
        weights = (_SHARPNESS * log_heat).clamp(min=_COLDEST).exp().mT
        sums = weights @ torch.cat([points, torch.ones_like(points[..., :1])], 2)
        places, beliefs = (sums / (_FAINT + sums[..., 3:])).split(3, 2)
        offsets = (places - beliefs * means) / self.sigma
        seen = torch.cat([offsets, 1 - beliefs], 2).flatten(1) @ self.landmark_inputs.flatten(0, 1)
        from_others = torch.einsum("bw,lwc->blc", seen + self.hidden(seen), self.landmark_outputs)
        from_own = (offsets[..., None] * self.landmark_shortcut).sum(2)
        return means + self.sigma * (from_own + _STEP * from_others)
