"""Stages 2 and 3: the two papers' networks, which look at the whole anatomy at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch import Tensor

from facemark.networks import decoder
from facemark.placing.model import Model
from facemark.placing.searches import evened
from facemark.placing.view import CANDIDATES, View

_GATE_SIGMAS = 2.5  # a patch reaching further from its peak could straddle left and right
_DECODER = partial(decoder.unfold, weighted=False)

Decoder = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True, eq=False)
class Heat:
    points: np.ndarray  # (N, 3)
    values: np.ndarray  # (N, L)
    positions: np.ndarray  # (L, 3)
    peaks: np.ndarray  # (L,) near 1 where the network is sure
    second_peaks: np.ndarray  # (L,) the highest heat away from the peak


def regress(view: View, model: Model) -> np.ndarray:
    """Every landmark (L, 3) in the model's frame, whether or not its bone is there."""
    network, mean = model.networks.regressor, model.shape.mean
    cloud = view.overview(mean, network.config.points, np.random.default_rng(0))
    return mean + network(cloud[None])[0].cpu().numpy()


def find_heat(view: View, model: Model, decode: Decoder = _DECODER) -> Heat:
    network, mean = model.networks.heatmap, model.shape.mean
    overview = view.overview(mean, network.config.points, np.random.default_rng(0), CANDIDATES)
    cloud = evened(overview[None], network.config.points)
    points, heat = cloud[..., :3], network(cloud)
    near = decoder.near_peak(points, heat, _GATE_SIGMAS * network.config.sigma)
    positions = decode(points, heat.where(near, -1))
    fields = (points, heat, positions, heat.amax(1), heat.where(~near, 0).amax(1))
    return Heat(*(field[0].cpu().double().numpy() for field in fields))
