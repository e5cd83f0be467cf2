"""Everything that is learned about one protocol on one anatomy."""

from dataclasses import asdict, dataclass, field, replace

import numpy as np
import torch
from torch import Tensor, nn

from facemark.anatomy.protocol import Protocol
from facemark.networks.heatmap import HeatmapConfig, HeatmapNetwork
from facemark.networks.refiner import Refiner, RefinerConfig
from facemark.networks.regressor import Regressor, RegressorConfig
from facemark.networks.voter import Voter, VoterConfig
from facemark.placing.card import Card
from facemark.placing.devices import FELL_BACK
from facemark.placing.mean_surface import MeanSurface
from facemark.placing.shape_model import ShapeModel
from facemark.placing.surface_model import SurfaceModel

# At their published widths the papers' networks would see too few scans in minutes of CPU time.
_SLIM_REGRESSOR = RegressorConfig(
    widths=(48, 48, 64, 96), head_widths=(256, 192, 128), waves=16, region_width=12, samplings=8
)
_SLIM_HEATMAP = HeatmapConfig(
    points=1024,
    sigma=0.065,
    normals=True,
    neighbours=6,
    width=48,
    layers=3,
    matrices=4,
    score_width=8,
    summary_width=128,
    head_width=128,
    dropout=0.0,
    edge_unit=0.08,
    waves=24,
    focused=True,
    dilation=4,
    configuration_width=64,
    samplings=32,
)
_REFINER = RefinerConfig(looks=(1, 2, 10))  # it starts close; the last pass steadies the result
_LIMITS = {
    "points": 16_384,
    "ring_points": 256,
    "neighbours": 64,
    "layers": 8,
    "matrices": 32,
    "width": 512,
    "waves": 256,
    "region_width": 64,
    "dilation": 16,
    "configuration_width": 512,
    "samplings": 32,
    "looks": 32,
}


@dataclass(frozen=True)
class Architecture:
    voter: VoterConfig = field(default_factory=VoterConfig)
    regressor: RegressorConfig = _SLIM_REGRESSOR
    heatmap: HeatmapConfig = _SLIM_HEATMAP
    refiner: RefinerConfig = _REFINER

    def is_within_limits(self) -> bool:
        """Whether it can be built and run in a laptop's memory, whatever a file claims."""
        configs = asdict(self).values()
        counts = (*self.refiner.looks, self.regressor.samplings, self.heatmap.samplings)
        return min(counts) > 0 and all(
            0 < len(np.atleast_1d(value)) <= 8 and np.max(value) <= _LIMITS.get(name, 2048)
            for config in configs
            for name, value in config.items()
        )


class Networks(nn.Module):
    """The four stages. Parameters whose names hold `landmark_` have rows for each landmark."""

    def __init__(self, landmarks: int, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.voter = Voter(architecture.voter)
        self.regressor = Regressor(landmarks, architecture.regressor)
        self.heatmap = HeatmapNetwork(landmarks, architecture.heatmap)
        self.refiner = Refiner(landmarks, architecture.refiner)

    @property
    def device(self) -> torch.device:
        return self.voter.output.weight.device

    def tensor(self, array: np.ndarray) -> Tensor:
        """An array on the networks' device, with real numbers as float32."""
        tensor = torch.from_numpy(array.astype(np.float32) if array.dtype == float else array)
        return tensor.to(self.device)


@dataclass(frozen=True, eq=False)
class Model:
    protocol: Protocol
    shape: ShapeModel
    networks: Networks
    card: Card
    uncertainty_scale: float = 1.0  # from raw doubt to the radius that holds 9 errors in 10
    familiarity: float = 0.0  # how clearly it sees its landmarks on its own specimens
    checksum: str = ""  # of the file that it was loaded from
    surface: SurfaceModel | None = None
    mean_surface: MeanSurface | None = None  # without it, small pieces are refused
    usual_evidence: np.ndarray | None = None  # (L,) as `familiarity`, for each landmark
    # What widens every uncertainty of a model that learned on made scans, so that it holds people's
    # points on real ones. It is the same everywhere, and so makes no point doubtful.
    label_spread_mm: float = 0.0
    # The landmarks on the edge of the lips, each with the way into the lip in the model's frame.
    vermilion: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # sentences to show with each of its results

    def fallen_back(self) -> "Model":
        """A copy on the processor, for when the GPU is full."""
        networks = Networks(len(self.shape.mean), self.networks.architecture)
        networks.load_state_dict(self.networks.state_dict())
        return replace(self, networks=networks.eval(), notes=(FELL_BACK,))
