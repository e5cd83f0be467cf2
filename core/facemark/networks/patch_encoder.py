"""A small PointNet over a patch of four rings, each wider and sparser than the last."""

import torch
from torch import Tensor, nn

from facemark.networks.layers import PatchLinear, pooled_max, rectified

RINGS = 4


class PatchEncoder(nn.Module):
    """Reads patches (B, RINGS, K, 6) of offsets and normals."""

    radii: Tensor

    def __init__(self, width: int, summary_width: int, inner_radius: float) -> None:
        super().__init__()
        radii = inner_radius * 6 ** (torch.arange(RINGS) / 2)
        self.register_buffer("radii", radii[:, None, None], persistent=False)
        self.embeddings = nn.Parameter(torch.randn(RINGS, 10, width) * 0.4)
        self.first = PatchLinear(width, width)
        self.second = PatchLinear(width, width)
        self.summarise = nn.Sequential(
            nn.LayerNorm(2 * RINGS * width), nn.Linear(2 * RINGS * width, summary_width)
        )

    def forward(self, patches: Tensor, query: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Point features (B, RINGS, K, width) and a summary (B, summary_width).

        `query` (B, RINGS, 1, width) says what to look for.
        """
        channels = patches.permute(3, 1, 0, 2).contiguous()  # long rows are much the faster
        offsets, normals = channels[:3] / self.radii, channels[3:]
        # A ring around a centre in mid-air lies far off; keep its numbers in range.
        squared = offsets.square().sum(0, keepdim=True)
        shrink = (1 + squared / 4).rsqrt()
        offsets = offsets * shrink
        height = (offsets * normals).sum(0, keepdim=True)
        inputs = torch.cat([offsets, normals, height, squared * shrink**2, shrink, shrink**0])
        features = inputs.permute(2, 1, 3, 0) @ self.embeddings
        if query is not None:
            features = features.add_(query)
        features = rectified(self.second(rectified(self.first(features.relu_()))))
        pooled = torch.cat([pooled_max(features), 2 * features.mean(2)], 2)
        return features, self.summarise(pooled.flatten(1))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)
