"""The heatmap graph network of Wang et al. (AAAI 2022)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from facemark.networks.configuration import Configuration
from facemark.networks.layers import (
    BatchNorm,
    EdgeConv,
    dense,
    nearest_neighbours,
    pooled_max,
    zeroed,
)
from facemark.networks.paconv import PAConv, edge_geometry
from facemark.networks.regions import FourierFeatures, Regions

_FAR = 16.0  # squared radii, past which a region's prior falls no further


@dataclass(frozen=True)
class HeatmapConfig:
    """The defaults are the paper's."""

    points: int = 2048
    sigma: float = 0.15  # in sizes; 10 mm on a skull
    normals: bool = False
    neighbours: int = 30
    width: int = 64
    layers: int = 4
    matrices: int = 8
    score_width: int = 16
    summary_width: int = 1024
    head_width: int = 256
    dropout: float = 0.5
    edge_unit: float = 1.0  # in sizes: ScoreNet measures edges by it
    waves: int = 0  # Fourier features of position
    focused: bool = False  # points are drawn near the regions, which also give a prior
    dilation: int = 1  # each layer picks its neighbours from so many times fewer points
    configuration_width: int = 0  # of the layer in which a focused network's peaks meet
    samplings: int = 1  # whose heat is decoded together, when the network is used alone


def gaussian_heatmaps(points: Tensor, landmarks: Tensor, sigma: float) -> Tensor:
    """Heat (B, N, L) at points (B, N, 3) for landmarks (B, L, 3); 0 for a NaN landmark."""
    distances = torch.cdist(points, landmarks.nan_to_num(1e3))
    return torch.exp((-0.5 * (distances / sigma).square()).clamp(min=-30))


class SpatialTransformer(nn.Module):
    """Applies a 3 x 3 map that it reads from the cloud; the identity at first."""

    def __init__(self, width: int, summary_width: int) -> None:
        super().__init__()
        self.edges = EdgeConv(3, width)
        self.lift = dense(width, summary_width // 4)
        self.head = nn.Sequential(nn.Linear(summary_width // 4, width), nn.ReLU())
        self.output = zeroed(nn.Linear(width, 9))

    def forward(self, points: Tensor, neighbours: Tensor) -> Tensor:
        summary = pooled_max(self.lift(self.edges(points, neighbours)))
        return points + 0.1 * points @ self.output(self.head(summary)).view(-1, 3, 3)


class HeatmapNetwork(nn.Module):
    def __init__(self, landmarks: int, config: HeatmapConfig) -> None:
        super().__init__()
        self.config = config
        width, head = config.width, config.head_width
        stacked = width * (config.layers + 1)
        self.transformer = SpatialTransformer(width, config.summary_width)
        self.encoding = FourierFeatures(config.waves)
        self.stem = EdgeConv((6 if config.normals else 3) + 2 * config.waves, width)
        self.convolutions = nn.ModuleList(
            PAConv(width, config.matrices, config.score_width) for _ in range(config.layers)
        )
        self.lift = dense(stacked, config.summary_width)
        # The head's first layer in two parts, so that the cloud's summary is multiplied once.
        self.from_point = nn.Linear(stacked, head, bias=False)
        self.from_summary = nn.Linear(config.summary_width, head, bias=False)
        self.head = nn.Sequential(
            BatchNorm(head),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            dense(head, head),
            nn.Dropout(config.dropout),
            dense(head, head // 2),
        )
        self.landmark_output = zeroed(nn.Linear(head // 2, landmarks))
        if config.focused:
            self.landmark_prior = nn.Parameter(torch.ones(landmarks))
        if config.configuration_width:
            self.configuration = Configuration(landmarks, config.configuration_width, config.sigma)

    def forward(self, cloud: Tensor, regions: Regions | None = None) -> Tensor:
        """Heat (B, N, L) for points with normals (B, N, 6). A focused network needs `regions`."""
        config = self.config
        neighbours = nearest_neighbours(cloud[..., :3], config.neighbours)
        points = self.transformer(cloud[..., :3], neighbours)
        geometry = edge_geometry(points, neighbours, config.edge_unit)
        inputs = torch.cat([points, cloud[..., 3:]], 2) if config.normals else points
        layers = [self.stem(self.encoding(inputs, cloud[..., :3]), neighbours)]
        for depth, convolution in enumerate(self.convolutions):
            stride = min(config.dilation**depth, points.shape[1] // config.neighbours)
            if stride > 1:
                neighbours = nearest_neighbours(cloud[..., :3], config.neighbours, stride)
                geometry = edge_geometry(points, neighbours, config.edge_unit * stride**0.5)
            layers.append(convolution(layers[-1], neighbours, geometry))
        stacked = torch.cat(layers, 2)
        summary = pooled_max(self.lift(stacked))[:, None]
        output = self.landmark_output(
            self.head(self.from_point(stacked) + self.from_summary(summary))
        )
        if not config.focused:
            return output
        assert regions is not None
        distances = regions.squared_distances(cloud[..., :3]).clamp(max=_FAR)
        scores = output - self.landmark_prior * distances
        if not config.configuration_width:
            return scores.sigmoid()
        return self.configuration(scores, cloud[..., :3], regions)
