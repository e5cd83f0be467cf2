"""Where the anatomy's surface usually lies, and the poses in which a loose piece would fit it.

The pose network needs to see much of the anatomy. A piece is instead tried everywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from facemark.geometry.alignment import Similarity
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud, unit
from facemark.threads import blocks, in_parallel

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
_BYTE = 127
_BLOCK = 32_768  # samples in all the poses that are tried at once, which the cache holds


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
        return float(self._agreements(probes, np.eye(3, 4, dtype=np.float32)[:, None]).mean())

    def likely_poses(self, pyramid: Pyramid, count: int) -> list[Similarity]:
        """Up to `count` distinct poses that lay the scan on the mean surface, the best first."""
        rng, probes = np.random.default_rng(0), _probes(pyramid, _PROBES)
        centre = probes.points.mean(0)
        centred = Cloud(probes.points - centre, probes.normals)
        trials = self._trials(centred, rng)
        scores = self._scores(centred[:_FIRST_PROBES], trials)
        turns, shifts = trials[..., :3].swapaxes(0, 1), trials[..., 3].T
        scales, radius = np.ones(len(turns)), np.linalg.norm(centred.points, axis=1).mean()
        for kept, step in _ROUNDS:
            best = np.argpartition(-scores, min(kept, len(scores)) - 1)[:kept]
            best = best[np.argsort(-scores[best], kind="stable")]
            steps = step * rng.standard_normal((len(best), _NUDGES, 7), np.float32)
            steps[:, 0] = 0
            nudges = Rotation.from_rotvec(steps[..., :3].reshape(-1, 3) / radius).as_matrix()
            turns = nudges @ turns[best].repeat(_NUDGES, 0)
            scales = (scales[best, None] + 0.4 * steps[..., 6]).clip(*_SCALES).ravel()
            shifts = (shifts[best, None] + 0.6 * steps[..., 3:6]).reshape(-1, 3)
            trials = np.dstack([turns * scales[:, None, None], shifts]).swapaxes(0, 1)
            scores = self._scores(centred, trials.astype(np.float32)) / scales**2
            winners = scores.reshape(-1, _NUDGES).argmax(1) + _NUDGES * np.arange(len(best))
            turns, scales, shifts, scores = (e[winners] for e in (turns, scales, shifts, scores))

        poses: list[Similarity] = []
        for row in np.argsort(-scores, kind="stable"):
            turn = Rotation.from_matrix(turns[row]).as_matrix()  # true again, after float32
            pose = Similarity.of(shift=-centre).then(Similarity.of(turn, scales[row], shifts[row]))
            gaps = (pose(probes.points) - other(probes.points) for other in poses)
            if all(np.linalg.norm(each, axis=1).mean() > _SAME_POSE for each in gaps):
                poses.append(pose)
            if len(poses) == count:
                break
        return poses

    @cached_property
    def _sites(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells (N, 3) that the surface runs through, and `_frames` of their normals."""
        lengths = np.sqrt(np.einsum("...i,...i", self.normals, self.normals))
        cells = np.argwhere(lengths >= _ON_SURFACE * lengths.max())
        return cells, _frames(self.normals[tuple(cells.T)])

    @cached_property
    def _packed(self) -> np.ndarray:
        """Each normal as three signed bytes of one number, so that the cache holds the grid."""
        rounded = np.rint(_BYTE * self.normals.reshape(-1, 3)).astype(np.int8)
        return np.pad(rounded, [(0, 0), (0, 1)]).view("<i4").ravel()

    def _trials(self, probes: Cloud, rng: np.random.Generator) -> np.ndarray:
        """Motions (3, T, 4), as rows of matrices, that each lay a probe flat on the surface."""
        cells, frames = self._sites
        # A turn about a point near the middle moves the rest least.
        anchors = probes[np.linalg.norm(probes.points, axis=1).argsort()[: 4 * _ANCHORS : 4]]
        sites = np.sort(rng.integers(len(cells), size=(_SITES, len(anchors))).T)
        angles = np.outer(np.arange(_SPINS) * 2 * np.pi / _SPINS, [0, 0, 1])
        spun = Rotation.from_rotvec(angles).as_matrix() @ _frames(anchors.normals)[:, None]
        spun = np.concatenate([spun, -spun @ anchors.points[:, None, :, None]], 3)
        spun = spun.swapaxes(1, 2).reshape(len(anchors), 3, -1).astype(np.float32)
        trials = np.moveaxis(frames[sites], -1, 0).copy() @ spun  # (3, anchor, site, spin x 4)
        trials[..., 3::4] += np.moveaxis(self.corner + _CELL * cells[sites], -1, 0)[..., None]
        return trials.reshape(3, -1, 4)

    def _scores(self, samples: Cloud, motions: np.ndarray) -> np.ndarray:
        """How well (T,) samples suit the grid after each of the motions (3, T, 4).

        Disagreement is free, since a piece shows the back of its walls too.
        """

        def score(rows: slice) -> np.ndarray:
            agreements = self._agreements(samples, motions[:, rows]).clip(min=0)
            return np.einsum("nt,nt->t", agreements, agreements) / len(samples)

        return np.hstack(in_parallel(score, blocks(motions.shape[1], _BLOCK // len(samples))))

    def _agreements(self, samples: Cloud, motions: np.ndarray) -> np.ndarray:
        """The product (N, T) of each sample's normal and the grid's, after each motion."""
        motions, shape = motions.mT.copy(), self.normals.shape[:3]
        normals = samples.normals / _BYTE @ motions[:, :3]
        motions[:, 3] -= self.corner[:, None]
        places = np.hstack([samples.points, np.ones_like(samples.points[:, :1])]) / _CELL @ motions
        x, y, z = (
            each.clip(0, n - 1, out=each) for each, n in zip(np.rint(places), shape, strict=True)
        )
        cells = ((x * shape[1] + y) * shape[2] + z).astype(np.intp)
        found = self._packed.take(cells)
        for axis, along in enumerate(normals):
            along *= (found >> 8 * axis).astype(np.int8).astype(np.float32)
        return normals.sum(0)


def _bordered(grid: np.ndarray) -> np.ndarray:
    """With zeros in its outermost cells, which stand for all that lies beyond."""
    return np.pad(grid[1:-1, 1:-1, 1:-1], [(1, 1), (1, 1), (1, 1), (0, 0)])


def _probes(pyramid: Pyramid, count: int) -> Cloud:
    """Random samples of the open surface, with normals as blurred as the grid's."""
    coarse, fine = pyramid.levels[2], pyramid.levels[1]
    points = coarse.points[np.random.default_rng(0).permutation(len(coarse))[:count]]
    near = pyramid.nearest(points, _NORMAL_NEIGHBOURS, level=1)
    return Cloud(points, unit(fine.normals[near].sum(1)))


def _frames(normals: np.ndarray) -> np.ndarray:
    """Rotations (N, 3, 3) that turn normals (N, 3) onto the z axis."""
    up = unit(normals)
    side = unit(np.cross(up, np.eye(3)[np.abs(up).argmin(1)]))
    return np.stack([side, np.cross(up, side), up], 1).astype(np.float32)
