"""A scan as the networks see it: in the model's frame. Training and placing share this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from facemark.geometry.alignment import Similarity
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud
from facemark.networks.regions import Regions
from facemark.placing.devices import CPU
from facemark.placing.searches import ranked_rows

SPACING = 1 / 70  # of the densest samples, in sizes: about 1 mm on a skull
FINE_RINGS = range(4)  # the levels that the refiner sees
WIDE_RINGS = range(1, 5)  # and the voter
_MARGIN = 0.35  # the global networks see this far past the outermost landmark
_EVEN_SHARE = 0.15  # of a focused sample: spread over the whole anatomy, to show its form
_RUN = 16  # neighbouring samples that are given one density


@dataclass(frozen=True, eq=False)
class PosedScan:
    pyramid: Pyramid  # in the scan's own axes, in sizes
    pose: Similarity  # from there to the model's frame
    device: torch.device = CPU  # where its tensors are made

    def moved(self, motion: Similarity) -> "PosedScan":
        return replace(self, pose=self.pose.then(motion))

    def rethinned(self, turn: int) -> "PosedScan":
        return replace(self, pyramid=self.pyramid.rethinned(turn)) if turn else self

    def patches(
        self, centres: np.ndarray, rings: range, count: int, rng: np.random.Generator
    ) -> Tensor:
        """Offsets and normals (Q, 4, count, 6) around centres (Q, 3)."""
        return self.ranked_patches(centres, rings, random_ranks(len(rings), count, rng))

    def ranked_patches(self, centres: np.ndarray, rings: range, ranks: np.ndarray) -> Tensor:
        """`patches` of the samples that are `ranks` (4, count) closest in each ring."""
        centres, found = self.pose.inverse()(centres), []
        for ring, own in zip(rings, ranks, strict=True):
            points, tree = self._levels[ring][0], self.pyramid.tree(ring)
            found.append(self._samples(ring, ranked_rows(points, tree, centres, own % len(points))))
        patches = torch.stack(found, 1)
        patches[..., :3] -= patches.new_tensor(centres)[:, None, None]
        return self._turned(patches)

    def overview(
        self, mean: np.ndarray, count: int, rng: np.random.Generator, candidates: int = 1
    ) -> Tensor:
        """Random points and normals (candidates * count, 6) near the mean shape (L, 3)."""
        reach = _reach(mean)
        for level in (2, 1, 0):
            radii = np.linalg.norm(self.pose(self.pyramid.levels[level].points), axis=1)
            rows = np.flatnonzero(radii <= max(reach, radii.min()))
            if len(rows) >= 2 * count:
                break
        return self._cloud(level, np.resize(rng.permutation(rows), candidates * count))

    def focused(
        self, centres: np.ndarray, radii: np.ndarray, count: int, rng: np.random.Generator
    ) -> Tensor:
        """Points and normals (count, 6), most of them within radii (L,) of centres (L, 3)."""
        samples = self.pyramid.levels[0].points
        probes = self.pose(samples[_RUN // 2 % len(samples) :: _RUN].copy())
        regions = Regions(*(torch.from_numpy(each).float() for each in (centres, radii)))
        squared = regions.squared_distances(torch.from_numpy(probes).float())
        near = 1 / squared.pow_(3).add_(1).mul_(regions.radii**2).amin(1).double().numpy()
        within = np.einsum("ij,ij->i", probes, probes) < _reach(centres) ** 2
        density = (1 - _EVEN_SHARE) * near / near.sum() + _EVEN_SHARE * within / (1 + within.sum())
        totals = np.append(0, density.cumsum())
        marks = (np.arange(count) + rng.random(count)) * (totals[-1] / count)
        places = np.interp(marks, totals, np.linspace(0, len(samples) - 1, len(totals)))
        return self._cloud(0, places.round().astype(int))

    def nearest(self, points: np.ndarray) -> Cloud:
        """The densest level's closest sample to each of points (Q, 3)."""
        rows = self.pyramid.tree(0).query(self.pose.inverse()(points))[1]
        return self.pyramid.levels[0][rows].moved(self.pose)

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """Distances (Q,) from points to the surface, to within about SPACING."""
        return np.linalg.norm(self.nearest(points).points - points, axis=1)

    def is_near(self, points: np.ndarray, reach: float) -> np.ndarray:
        """A mask (Q,) of the points within about `reach` of the surface. Quicker than `gaps`."""
        tree, back = self.pyramid.tree(1), self.pose.inverse()
        return np.isfinite(tree.query(back(points), distance_upper_bound=reach * back.scale)[0])

    @cached_property
    def _levels(self) -> list[list[Tensor]]:
        """Points and normals. On the processor they share the pyramid's memory."""
        return [
            [torch.from_numpy(array).to(self.device) for array in (level.points, level.normals)]
            for level in self.pyramid.levels
        ]

    def _cloud(self, level: int, rows: np.ndarray) -> Tensor:
        cloud = self._turned(self._samples(level, torch.from_numpy(rows).to(self.device)))
        cloud[:, :3] += cloud.new_tensor(self.pose.shift)
        return cloud

    def _samples(self, level: int, rows: Tensor) -> Tensor:
        halves = [half.index_select(0, rows.flatten()) for half in self._levels[level]]
        return torch.cat(halves, 1).view(*rows.shape, 6)

    def _turned(self, samples: Tensor) -> Tensor:
        turn = np.kron(np.diag([self.pose.scale, 1]), self.pose.rotation.T)
        return samples @ samples.new_tensor(turn)


def random_ranks(rings: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(rings, count): four in five of the closest samples, so that no two looks are alike."""
    return np.array([rng.permutation(count * 5 // 4)[:count] for _ in range(rings)])


def _reach(landmarks: np.ndarray) -> float:
    return max(np.linalg.norm(landmarks, axis=1).max(), 1) + _MARGIN
