"""A network, shared by all landmarks, that finds one landmark in a patch around its estimate."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from facemark.networks.layers import PatchLinear, rectified, zeroed
from facemark.networks.patch_encoder import RINGS, PatchEncoder, Residual

_VOTING_RINGS = 2
_STEP = 0.03  # in sizes: the scale of the offsets that the points predict


@dataclass(frozen=True)
class RefinerConfig:
    ring_points: int = 32
    width: int = 64
    summary_width: int = 192
    looks: tuple[int, ...] = (1, 1, 2, 6)  # in placing: the patches averaged in each pass


class RefinerOutput(NamedTuple):
    offsets: Tensor  # (B, 3) from the patch's centre to the landmark
    whitening: Tensor  # (B, 3, 3) triangular; times the error, it gives unit variance
    presence: Tensor  # (B,) log odds that the landmark is on this patch at all


class Refiner(nn.Module):
    def __init__(self, landmarks: int, config: RefinerConfig) -> None:
        super().__init__()
        self.config = config
        width, wide = config.width, config.summary_width
        self.landmark_vectors = nn.Embedding(landmarks, RINGS * width + 3 * wide)
        nn.init.normal_(self.landmark_vectors.weight, std=0.2)
        self.encoder = PatchEncoder(width, wide, inner_radius=0.035)
        self.trunk = nn.Sequential(Residual(wide), Residual(wide), nn.LayerNorm(wide))
        self.vote_context = nn.Linear(wide, _VOTING_RINGS * width)
        self.vote_input = PatchLinear(width, width)
        self.vote_hidden = PatchLinear(width, width)
        self.vote_output = zeroed(nn.Linear(width, 4))
        self.confidence = nn.Sequential(nn.Linear(wide + width + 4, wide), nn.GELU())
        self.confidence_output = zeroed(nn.Linear(wide, 10))

    def forward(self, patches: Tensor, landmarks: Tensor) -> RefinerOutput:
        """Look in patches (B, RINGS, K, 6) for the landmarks with these indices (B,)."""
        batch, wide = len(patches), self.config.summary_width
        vectors = self.landmark_vectors(landmarks)
        gain, bias, confidence_bias = vectors[:, : 3 * wide].split(wide, 1)
        features, summary = self.encoder(patches, vectors[:, 3 * wide :].view(batch, RINGS, 1, -1))
        summary = self.trunk(summary * (1 + gain) + bias)

        context = self.vote_context(summary).view(batch, _VOTING_RINGS, 1, -1)
        features = rectified(self.vote_input(features[:, :_VOTING_RINGS]) + context)
        features = rectified(self.vote_hidden(features)).flatten(1, 2)
        votes = self.vote_output(features)
        shares = votes[:, None, :, 3].softmax(2)
        places = patches[:, :_VOTING_RINGS, :, :3].flatten(1, 2) + _STEP * votes[..., :3]
        offsets = (shares @ places)[:, 0]

        scatter = (shares @ (places - offsets[:, None]).square())[:, 0].add(1e-6).sqrt()
        spreads = torch.cat([scatter, offsets.norm(dim=1, keepdim=True)], 1).detach() / _STEP
        hidden = self.confidence(
            torch.cat([summary + confidence_bias, (shares @ features)[:, 0], spreads], 1)
        )
        raw = self.confidence_output(hidden)
        matrix = raw[:, :9].view(batch, 3, 3)
        diagonal = matrix.diagonal(dim1=1, dim2=2).clamp(-4, 3).exp()
        whitening = (matrix.tril(-1) + torch.diag_embed(diagonal)) / (0.5 * _STEP)
        return RefinerOutput(offsets, whitening, 3 * raw[:, 9])
