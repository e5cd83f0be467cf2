"""Smooth deformations of the template, as sums of bumps of several widths."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from recipes.skull.marks import Marks, named, on_jaw, stacked
from recipes.skull.meshes import cell_keys

HINGE = np.array([0.0, -11.0, -6.0])  # the jaw opens about the x axis through this point


@dataclass(frozen=True)
class Level:
    radius_mm: float
    height_mm: float  # the usual displacement of one bump
    parts_apart: bool  # whether jaw and cranium have bumps of their own

    def place(self, points: np.ndarray, is_jaw: np.ndarray) -> np.ndarray:
        """Points (N, 4) whose last coordinate may put the jaw out of the cranium's reach."""
        return np.column_stack([points, 1000.0 * (is_jaw & self.parts_apart)])


LEVELS = (
    Level(200, 6.0, False),
    Level(70, 2.5, False),
    Level(90, 2.0, True),
    Level(28, 1.2, True),
    Level(12, 0.6, True),
)


class Bumps:
    """Wendland functions, half a radius apart over the template's samples."""

    def __init__(self, points: np.ndarray, is_jaw: np.ndarray) -> None:
        self._centres = []
        for level in LEVELS:
            placed = level.place(points, is_jaw)
            keys = 2 * cell_keys(points, level.radius_mm / 2) + (placed[:, 3] > 0)
            self._centres.append(KDTree(placed[np.unique(keys, return_index=True)[1]]))
        self.ends = np.cumsum([centres.n for centres in self._centres])

    def at(self, points: np.ndarray, is_jaw: np.ndarray) -> sparse.csr_array:
        """The height (N, K) of every bump at template points (N, 3)."""
        blocks = []
        for level, centres in zip(LEVELS, self._centres, strict=True):
            pairs = KDTree(level.place(points, is_jaw)).sparse_distance_matrix(
                centres, level.radius_mm, output_type="ndarray"
            )
            r = pairs["v"] / level.radius_mm
            heights = level.height_mm * (1 - r) ** 4 * (4 * r + 1)
            blocks.append(
                sparse.csr_array((heights, (pairs["i"], pairs["j"])), (len(points), centres.n))
            )
        return sparse.hstack(blocks, "csr", np.float32)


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
