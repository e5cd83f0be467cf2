"""Smooth deformations of the template, as sums of bumps of several widths."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from facemark.geometry.registration import Bumps, Level
from recipes.skull.marks import Marks, named, on_jaw, stacked

HINGE = np.array([0.0, -11.0, -6.0])  # the jaw opens about the x axis through this point


# In millimetres. The finer bumps leave the jaw and the cranium apart.
LEVELS = (
    Level(200, 6.0, False),
    Level(70, 2.5, False),
    Level(90, 2.0, True),
    Level(28, 1.2, True),
    Level(12, 0.6, True),
)


@dataclass(frozen=True, eq=False)
class Warp:
    """Open the template's jaw, add the bumps, then move into the scan."""

    opening_degrees: float
    bumps: Bumps
    weights: np.ndarray  # (K, 3)
    pose: Similarity

    def __call__(self, points: np.ndarray, is_jaw: np.ndarray) -> np.ndarray:
        """Template points (N, 3) in the scan."""
        moves = self.bumps.at(points, is_jaw) @ self.weights
        return self.pose(opened(points, is_jaw, self.opening_degrees) + moves)

    def carry(self, marks: Marks) -> Marks:
        """Where the registration alone puts the template's marks, on bone or not."""
        return named(marks, self(stacked(marks), np.array([on_jaw(code) for code in marks])))

    def bend(self, part: Surface, is_jaw: bool) -> Surface:
        return Surface(self(part.vertices, np.full(len(part.vertices), is_jaw)), part.triangles)

    def turn(self, normals: np.ndarray, is_jaw: np.ndarray) -> np.ndarray:
        """Normals (N, 3) in the scan. The bumps turn them too little to matter."""
        return self.pose.turn(opened(normals, is_jaw, self.opening_degrees, np.zeros(3)))


def opened(
    points: np.ndarray, is_jaw: np.ndarray, degrees: float, hinge: np.ndarray = HINGE
) -> np.ndarray:
    turn = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    return np.where(is_jaw[:, None], (points - hinge) @ turn.T + hinge, points)
