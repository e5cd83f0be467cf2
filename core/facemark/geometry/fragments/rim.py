"""Where a fragment's smooth faces end: at an open border, or at the lip of a solid break.

It is found on samples, so that triangles, their absence and the terraces of voxels do not matter.
"""

from dataclasses import dataclass

import numpy as np

from facemark.geometry.alignment import Similarity
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud, unit

INSET = 0.28  # the outermost sample lies about so far inside the true edge
_BANDS = np.array([-2.0, 0.0, 2.0])  # along the rim: each look gives the outermost sample of each
_LIP = 1.5  # the width of the rounded edge of a solid break
_FEWEST_ON_BREAK = 4
_HALF_BAND = 1.3
_FURTHEST_RIM = 2.0  # from a look's centre: with nothing beyond that, the face has truly ended
_LEAST_SHARE = 0.3  # of a full disc of samples; less is a splinter, or the narrow face of a break


@dataclass(frozen=True)
class _Look:
    level: int  # of the pyramid
    neighbours: int
    radius: float
    thickness: float  # samples further than this from a face's plane are not on it
    lopsided: float  # the middle of the samples lies at least so far off, beside a rim


_GLANCE = _Look(level=1, neighbours=20, radius=7.0, thickness=1.4, lopsided=1.3)
_CLOSE_LOOK = _Look(level=0, neighbours=56, radius=4.2, thickness=0.8, lopsided=0.8)


@dataclass(frozen=True, eq=False)
class Rim:
    points: np.ndarray  # (N, 3) float32, about 1.5 apart
    normals: np.ndarray  # (N, 3) of the face that ends there
    outward: np.ndarray  # (N, 3) along that face and across the rim: where the bone went on

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: np.ndarray) -> "Rim":
        """Rows of any shape; `take` is several times as fast as an index."""
        return Rim(*(each.take(rows, 0) for each in (self.points, self.normals, self.outward)))

    def moved(self, motion: Similarity) -> "Rim":
        """Rigidly."""
        turn, shift = motion.rotation.T.astype(np.float32), motion.shift.astype(np.float32)
        return Rim(self.points @ turn + shift, self.normals @ turn, self.outward @ turn)


def find_rim(pyramid: Pyramid, spacing: float) -> tuple[Rim, np.ndarray]:
    """The rim, and a mask (N,) of where it is an open border.

    `spacing` is that of the pyramid's finest samples, in its own unit.
    """
    centres = pyramid.levels[1]
    for look in (_GLANCE, _CLOSE_LOOK):
        ranks = np.arange(look.neighbours) % len(pyramid.levels[look.level]) + 1
        rows = pyramid.tree(look.level).query(centres.points, ranks, eps=0.2)[1]
        level = pyramid.levels[look.level]
        offsets = (level.points.take(rows, 0) - centres.points[:, None]) / np.float32(spacing)
        on_face, normals, middles = _faces(Cloud(offsets, level.normals.take(rows, 0)), look)
        inward = middles - normals * np.vecdot(middles, normals)[:, None]
        near_rim = np.vecdot(inward, inward) > look.lopsided**2
        centres = centres[near_rim]
    rows, offsets, on_face, normals, middles, outward = (
        each[near_rim] for each in (rows, offsets, on_face, normals, middles, -unit(inward))
    )

    across = np.matvec(offsets, outward)
    along = np.matvec(offsets, np.cross(normals, outward))
    in_band = on_face[:, None] & (np.abs(along[:, None] - _BANDS[:, None]) < _HALF_BAND)
    reaches = np.where(in_band, across[:, None], -np.inf)
    ends = np.abs(reaches.max(2)) < _FURTHEST_RIM
    is_wide = on_face.sum(1) > _LEAST_SHARE * np.pi * _CLOSE_LOOK.radius**2
    looks, bands = np.nonzero(ends & (ends[:, 1] & is_wide)[:, None])
    outermost = reaches.argmax(2)[looks, bands]
    firsts = np.unique(rows[looks, outermost], return_index=True)[1]
    looks, outermost = looks[firsts], outermost[firsts]

    # A solid break's lip is rounded, so each point is lifted into the plane of the face behind it.
    around = level.normals.take(rows[looks], 0)
    is_solid = (np.matvec(around, outward[looks]) > 0.6).sum(1) > _FEWEST_ON_BREAK
    ends = across[looks, outermost] - np.where(is_solid, _LIP, -1)
    behind = on_face[looks] & (across[looks] < ends[:, None])
    weights = (behind + np.float32(1e-3) * on_face[looks]).astype(np.float32)
    normals = unit(np.vecmat(weights, around))
    middles = np.vecmat(weights, offsets[looks]) / weights.sum(1, keepdims=True)
    points, outward = offsets[looks, outermost], outward[looks]
    points -= normals * np.vecdot(points - middles, normals)[:, None]
    outward = unit(outward - normals * np.vecdot(outward, normals)[:, None])
    points += centres.points[looks] / np.float32(spacing)
    return Rim(points, normals, outward), ~is_solid


def _faces(around: Cloud, look: _Look) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From offsets and normals (N, K, 3), nearest first, the face that each centre lies on.

    Gives which samples are on it (N, K), its normal (N, 3), and the middle of those (N, 3).
    """
    within = np.vecdot(around.points, around.points) < look.radius**2
    normals, middles = around.normals[:, 0], np.zeros_like(around.points[:, 0])
    for thickness in (2 * look.thickness, look.thickness):
        cosines = np.matvec(around.normals, normals)
        heights = np.matvec(around.points, normals) - np.vecdot(middles, normals)[:, None]
        on_face = within & (cosines > 0.3) & (np.abs(heights) < thickness)
        weights = on_face * cosines
        normals = unit(np.vecmat(weights, around.normals))
        middles = np.vecmat(weights, around.points) / (weights.sum(1, keepdims=True) + 1e-6)
    return on_face, normals, middles
