"""Random smooth deformations, which turn a few specimens into many."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import normalize

from facemark.geometry.sampling import unit
from facemark.networks.regions import Regions
from facemark.placing.shape_model import ShapeModel

_WAVES = 6
_BUMP_WIDTH = 0.35  # in sizes: how far a landmark's move carries into the surface
_STIFFNESS = 0.1  # a landmark that moves alone has a noisy label, which the surface ignores


@dataclass(frozen=True)
class Strength:
    degrees: float
    scale: float
    stretch: float
    ripple: float  # the strain of each wave
    wave_numbers: tuple[float, float]  # radians a size


def log_uniform(
    bounds: tuple[float, float], shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    return bounds[0] * (bounds[1] / bounds[0]) ** rng.random(shape)


class Deformation:
    """A different deformation for each of a batch. The origin stays where it is."""

    def __init__(
        self,
        batch: int,
        strength: Strength,
        rng: np.random.Generator,
        device: torch.device,
        gains: np.ndarray | float = 1,
    ) -> None:
        """`gains` (B, 1, 1) scale the turn and the change of size."""
        normal = rng.standard_normal
        angles = (gains * strength.degrees * normal((batch, 1, 3)))[:, 0]
        turns = Rotation.from_rotvec(angles, degrees=True).as_matrix()
        stretches = np.eye(3) + strength.stretch * normal((batch, 3, 3)).clip(-2.5, 2.5)
        linear = turns @ stretches * np.exp(gains * strength.scale * normal((batch, 1, 1)))
        numbers = log_uniform(strength.wave_numbers, (batch, _WAVES, 1), rng)
        arrays = (
            linear,
            np.linalg.inv(linear),
            numbers * unit(normal((batch, _WAVES, 3))),
            strength.ripple * normal((batch, _WAVES, 3)) / numbers,
            rng.uniform(0, 2 * np.pi, (batch, 1, _WAVES)),
        )
        self._linear, self._inverse, self._waves, self._heights, self._phases = (
            torch.tensor(array, dtype=torch.float32, device=device) for array in arrays
        )

    def points(self, points: Tensor) -> Tensor:
        """Deform points (B, N, 3)."""
        swell = self._angles(points).sin() - self._phases.sin()
        return (points + swell @ self._heights) @ self._linear.mT

    def cloud(self, cloud: Tensor) -> Tensor:
        """Deform points with normals (B, ..., 6)."""
        points, normals = (part.contiguous() for part in cloud.flatten(1, -2).split(3, 2))
        tilt = (self._angles(points).cos() * (normals @ self._heights.mT)) @ self._waves
        normals = normalize((normals - tilt) @ self._inverse, dim=2)
        return torch.cat([self.points(points), normals], 2).view_as(cloud)

    def _angles(self, points: Tensor) -> Tensor:
        return points @ self._waves.mT + self._phases


class ShapeChange:
    """Bends each of a batch of specimens toward a new shape, drawn from the shape model."""

    def __init__(
        self,
        shape: ShapeModel,
        landmarks: np.ndarray,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        """`landmarks` (B, L, 3) are the specimens' own, or NaN."""
        own = np.nan_to_num(landmarks - shape.mean)
        drawn = np.tensordot(rng.standard_normal((len(own), len(shape.modes))), shape.modes, 1)
        # Mixed by cosine and sine, the new shapes vary as much as real ones.
        angles = rng.uniform(0, np.pi / 2, (len(own), 1, 1))
        moves = (np.cos(angles) - 1) * own + np.sin(angles) * drawn
        bumps = np.exp(-0.5 * cdist(shape.mean, shape.mean, "sqeuclidean") / _BUMP_WIDTH**2)
        weights = np.linalg.inv(bumps + _STIFFNESS * np.eye(len(bumps))) @ moves
        self._centres, self.weights = (
            torch.tensor(array, dtype=torch.float32, device=device)
            for array in (shape.mean, weights)
        )

    def points(self, points: Tensor) -> Tensor:
        """Deform points (B, N, 3)."""
        return points + self._bumps(points) @ self.weights

    def cloud(self, cloud: Tensor) -> Tensor:
        """Deform points with normals (B, N, 6)."""
        points, normals = (part.contiguous() for part in cloud.split(3, 2))
        bumps = self._bumps(points)
        lifts = bumps * (normals @ self.weights.mT) / _BUMP_WIDTH**2
        tilt = lifts @ self._centres - lifts.sum(2, keepdim=True) * points
        return torch.cat([points + bumps @ self.weights, normalize(normals - tilt, dim=2)], 2)

    def _bumps(self, points: Tensor) -> Tensor:
        widths = torch.full_like(self._centres[:, 0], _BUMP_WIDTH)
        return Regions(self._centres, widths).squared_distances(points).mul_(-0.5).exp_()
