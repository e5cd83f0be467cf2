"""Where the anatomy's surface usually lies, and the poses in which a loose piece would fit it.

The pose network needs to see much of the anatomy. A piece is instead tried everywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation
from torch import Tensor

from facemark.geometry.alignment import Similarity
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud, unit

_CELL = 0.04  # in sizes: about as far as specimens differ
_MARGIN = 0.4  # of the grid, past the outermost landmarks
_REACH = 2.2  # of the grid at most, which bounds the size of the model
_BLUR_CELLS = 0.8
_ON_SURFACE = 0.85  # the length of a cell's vector, from which on the surface runs through it
_NORMAL_NEIGHBOURS = 8
_ANCHORS, _SITES, _SPINS = 24, 900, 12  # each anchor of the piece is laid on each site, and spun
_FIRST_PROBES, _PROBES = 32, 120
# Each round keeps so many poses, and nudges each by about so much, in sizes.
_ROUNDS = ((1200, 0.06), (250, 0.05), (120, 0.035), (80, 0.025), (60, 0.02), (60, 0.012))
_NUDGES = 10
_SCALES = (0.9, 1.1)  # a piece says little of the size of the whole
_SAME_POSE = 0.2  # the mean distance between the piece's points in two poses
_BLOCK = 2000  # poses at once, which the processor's cache holds


@dataclass(frozen=True, eq=False)
class MeanSurface:
    """A grid of mean normals in the model's frame. They fade to nothing away from the surface."""

    corner: np.ndarray  # (3,) the middle of the first cell
    normals: np.ndarray  # (X, Y, Z, 3) float32, no longer than 1; zero in the outermost cells

    @classmethod
    def of(cls, clouds: Sequence[Cloud], landmarks: np.ndarray) -> Self | None:
        """From even samples of aligned specimens, if any lie near their mean shape (L, 3)."""
        corner = np.maximum(landmarks.min(0) - _MARGIN, -_REACH)
        end = np.minimum(landmarks.max(0) + _MARGIN, _REACH)
        counts = np.ceil((end - corner) / _CELL).astype(int)
        sums = np.zeros((*counts, 3), np.float32)
        for cloud in clouds:
            cells = ((cloud.points - corner) / _CELL).round().astype(int).clip(0, counts - 1)
            np.add.at(sums, tuple(cells.T), cloud.normals)
        sums = gaussian_filter(_bordered(sums), _BLUR_CELLS, axes=(0, 1, 2))
        lengths = np.linalg.norm(sums, axis=3, keepdims=True)
        if not lengths.any():
            return None
        # A part that few specimens have, such as a jaw, should count nearly as much as the rest.
        usual = np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf")
        return cls(corner, _bordered(sums / np.hypot(lengths, 0.5 * usual)).astype(np.float32))

    def fit(self, pyramid: Pyramid, pose: Similarity) -> float:
        """Near 1 if all of the scan lies on the mean surface, and near 0 if none does."""
        probes = _probes(pyramid, 4 * _PROBES).moved(pose)
        samples = torch.from_numpy(np.hstack([probes.points, probes.normals]))
        unmoved = torch.eye(3)[None], torch.ones(1), torch.zeros(1, 3)
        return float(self._agreements(samples, *unmoved).mean())

    def likely_poses(self, pyramid: Pyramid, count: int) -> list[Similarity]:
        """Up to `count` distinct poses that lay the scan on the mean surface, the best first."""
        rng, probes = np.random.default_rng(0), _probes(pyramid, _PROBES)
        centre = probes.points.mean(0)
        points = probes.points - centre
        samples = torch.from_numpy(np.hstack([points, probes.normals]))
        turns, shifts = self._trials(Cloud(points, probes.normals), rng)
        scales = torch.ones(len(turns))
        scores = self._scores(samples[:_FIRST_PROBES], turns, scales, shifts)
        radius = np.linalg.norm(points, axis=1).mean()
        for kept, step in _ROUNDS:
            best = scores.topk(min(kept, len(scores))).indices
            steps = step * rng.standard_normal((len(best), _NUDGES, 7), np.float32)
            steps[:, 0] = 0
            nudges = _tensor(
                Rotation.from_rotvec(steps[..., :3].reshape(-1, 3) / radius).as_matrix()
            )
            turns = nudges @ turns[best].repeat_interleave(_NUDGES, 0)
            scales = (scales[best, None] + 0.4 * _tensor(steps[..., 6])).clamp(*_SCALES).flatten()
            shifts = (shifts[best, None] + 0.6 * _tensor(steps[..., 3:6])).flatten(0, 1)
            scores, winners = self._scores(samples, turns, scales, shifts).view(-1, _NUDGES).max(1)
            winners += _NUDGES * torch.arange(len(best))
            turns, scales, shifts = turns[winners], scales[winners], shifts[winners]

        poses: list[Similarity] = []
        for row in scores.argsort(descending=True, stable=True):
            turn = Rotation.from_matrix(turns[row].numpy()).as_matrix()
            pose = Similarity.of(shift=-centre).then(
                Similarity.of(turn, float(scales[row]), shifts[row].numpy())
            )
            gaps = (pose(probes.points) - other(probes.points) for other in poses)
            if len(poses) < count and all(
                np.linalg.norm(each, axis=1).mean() > _SAME_POSE for each in gaps
            ):
                poses.append(pose)
        return poses

    def _trials(self, probes: Cloud, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Turns (T, 3, 3) and shifts (T, 3) that each lay one of the probes flat on the surface."""
        lengths = np.linalg.norm(self.normals, axis=3)
        cells = np.argwhere(lengths >= _ON_SURFACE * lengths.max())
        cells = cells[rng.integers(len(cells), size=_ANCHORS * _SITES)]
        # A turn about a point near the middle moves the rest least.
        anchors = probes[np.linalg.norm(probes.points, axis=1).argsort()[: 4 * _ANCHORS : 4]]
        anchors = anchors[np.arange(len(cells)) % len(anchors)]
        angles = np.outer(np.arange(_SPINS) * 2 * np.pi / _SPINS, [0, 0, 1])
        spins = _tensor(Rotation.from_rotvec(angles).as_matrix())
        onto = _frames(self.normals[tuple(cells.T)]).mT[:, None]
        turns = onto @ spins @ _frames(anchors.normals)[:, None]
        moved = (turns * _tensor(anchors.points)[:, None, None]).sum(3)
        shifts = _tensor(self.corner + _CELL * cells)[:, None] - moved
        return turns.flatten(0, 1), shifts.flatten(0, 1)

    def _scores(self, samples: Tensor, *poses: Tensor) -> Tensor:
        """How well (T,) samples (N, 6) suit the grid, in T poses of turns, scales and shifts.

        Disagreement is free, since a piece shows the back of its walls too.
        """
        blocks = zip(*(each.split(_BLOCK) for each in poses), strict=True)
        agreements = (self._agreements(samples, *block) for block in blocks)
        return torch.cat([each.relu_().square_().mean(1) for each in agreements])

    def _agreements(self, samples: Tensor, turns: Tensor, scales: Tensor, shifts: Tensor) -> Tensor:
        """The product (T, N) of each sample's normal and the grid's, in each pose."""
        _, rows, columns, _ = self.normals.shape
        last = _tensor(np.array(self.normals.shape[:3]) - 1)[:, None]
        places = scales[:, None, None] / _CELL * turns @ samples[:, :3].T
        places += (shifts - _tensor(self.corner))[..., None] / _CELL
        x, y, z = places.round_().clamp_(min=0).minimum(last).unbind(1)
        cells = ((x * rows + y) * columns + z).int().flatten()
        found = torch.from_numpy(self.normals).view(-1, 3).index_select(0, cells)
        return (found.view(len(turns), -1, 3).mT * (turns @ samples[:, 3:].T)).sum(1)


def _bordered(grid: np.ndarray) -> np.ndarray:
    """With zeros in its outermost cells, which stand for all that lies beyond."""
    return np.pad(grid[1:-1, 1:-1, 1:-1], [(1, 1), (1, 1), (1, 1), (0, 0)])


def _probes(pyramid: Pyramid, count: int) -> Cloud:
    """Random samples of the open surface, with normals as blurred as the grid's."""
    coarse, fine = pyramid.levels[2], pyramid.levels[1]
    points = coarse.points[np.random.default_rng(0).permutation(len(coarse))[:count]]
    near = pyramid.trees[1].query(points, np.arange(_NORMAL_NEIGHBOURS) % len(fine) + 1)[1]
    return Cloud(points, unit(fine.normals[near].sum(1)))


def _frames(normals: np.ndarray) -> Tensor:
    """Rotations (N, 3, 3) that turn normals (N, 3) onto the z axis."""
    up = unit(normals)
    side = unit(np.cross(up, np.eye(3)[np.abs(up).argmin(1)]))
    return _tensor(np.stack([side, np.cross(up, side), up], 1))


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.astype(np.float32))
