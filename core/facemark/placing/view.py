"""A scan as the networks see it: in the model's frame. Training and placing share this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from facemark.geometry.alignment import Similarity
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud
from facemark.placing.devices import CPU
from facemark.placing.searches import ranked_rows

SPACING = 1 / 70  # of the densest samples, in sizes: about 1 mm on a skull
FINE_RINGS = range(4)  # the levels that the refiner sees
WIDE_RINGS = range(1, 5)  # and the voter
CANDIDATES = 3  # for each point of a farthest point sample
_MARGIN = 0.35  # the global networks see this far past the outermost landmark


@dataclass(frozen=True, eq=False)
class View:
    pyramid: Pyramid  # in the scan's own axes, in sizes
    pose: Similarity  # from there to the model's frame
    device: torch.device = CPU  # where its tensors are made

    def moved(self, motion: Similarity) -> "View":
        return replace(self, pose=self.pose.then(motion))

    def rethinned(self, turn: int) -> "View":
        return replace(self, pyramid=self.pyramid.rethinned(turn))

    def patches(
        self, centres: np.ndarray, rings: range, count: int, rng: np.random.Generator
    ) -> Tensor:
        """Offsets and normals (Q, 4, count, 6) around centres (Q, 3)."""
        centres, found = self.pose.inverse()(centres), []
        for ring in rings:
            points = self._levels[ring][0]
            ranks = rng.permutation(count * 5 // 4)[:count] % len(points)
            found.append(
                self._samples(ring, ranked_rows(points, self.pyramid.trees[ring], centres, ranks))
            )
        patches = torch.stack(found, 1)
        patches[..., :3] -= patches.new_tensor(centres)[:, None, None]
        return self._turned(patches)

    def overview(
        self, mean: np.ndarray, count: int, rng: np.random.Generator, candidates: int = 1
    ) -> Tensor:
        """Random points and normals (candidates * count, 6) near the mean shape (L, 3)."""
        reach = max(np.linalg.norm(mean, axis=1).max(), 1) + _MARGIN
        for level in (2, 1, 0):
            radii = np.linalg.norm(self.pose(self.pyramid.levels[level].points), axis=1)
            rows = np.flatnonzero(radii <= max(reach, radii.min()))
            if len(rows) >= 2 * count:
                break
        rows = np.resize(rng.permutation(rows), candidates * count)
        cloud = self._turned(self._samples(level, torch.from_numpy(rows).to(self.device)))
        cloud[:, :3] += cloud.new_tensor(self.pose.shift)
        return cloud

    def nearest(self, points: np.ndarray) -> Cloud:
        """The densest level's closest sample to each of points (Q, 3)."""
        rows = self.pyramid.trees[0].query(self.pose.inverse()(points))[1]
        return self.pyramid.levels[0][rows].moved(self.pose)

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """Distances (Q,) from points to the surface, to within about SPACING."""
        return np.linalg.norm(self.nearest(points).points - points, axis=1)

    @cached_property
    def _levels(self) -> list[list[Tensor]]:
        """Points and normals. On the processor they share the pyramid's memory."""
        return [
            [torch.from_numpy(array).to(self.device) for array in (level.points, level.normals)]
            for level in self.pyramid.levels
        ]

    def _samples(self, level: int, rows: Tensor) -> Tensor:
        halves = [half.index_select(0, rows.flatten()) for half in self._levels[level]]
        return torch.cat(halves, 1).view(*rows.shape, 6)

    def _turned(self, samples: Tensor) -> Tensor:
        turn = np.kron(np.diag([self.pose.scale, 1]), self.pose.rotation.T)
        return samples @ samples.new_tensor(turn)
