"""Random smooth deformations, which turn a few specimens into many."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import normalize

from facemark.geometry.sampling import unit

_WAVES = 6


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
        self, batch: int, strength: Strength, rng: np.random.Generator, device: torch.device
    ) -> None:
        normal = rng.standard_normal
        turns = Rotation.from_rotvec(strength.degrees * normal((batch, 3)), degrees=True)
        stretches = np.eye(3) + strength.stretch * normal((batch, 3, 3)).clip(-2.5, 2.5)
        linear = turns.as_matrix() @ stretches * np.exp(strength.scale * normal((batch, 1, 1)))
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
