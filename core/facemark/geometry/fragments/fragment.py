"""One fragment, and what it meets in another: rim to rim, face to face, or in a clash."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from facemark.geometry.alignment import Similarity
from facemark.geometry.fragments.matching import Edge
from facemark.geometry.fragments.rim import INSET, find_rim
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud, unit

_CELL = 4.0  # of the grid that says whether a point is near the fragment at all
_REACH = 5.0
_FACING = 4  # samples, whose mean evens out the terraces of voxels
_BESIDE_RIM = 2.0  # this near its rim, a fragment may touch another without a clash
_BESIDE_BORDER = 5.0  # this near an open border, what opposes a face is the back of its own wall
_TOUCHING, _SUNK, _OVER = 0.8, 1.0, 1.5  # a bevelled suture lies further over its neighbour


@dataclass(frozen=True, eq=False)
class Links:
    """N places where two fragments should meet, in the frame of the fixed one."""

    points: np.ndarray  # (N, 3) halfway between them
    across: np.ndarray  # (N, 3) from the moving fragment to the fixed one
    gaps: np.ndarray  # (N,) that way; negative where they pass through each other
    up: np.ndarray  # (N, 3) the normal of two rims' common face; zero between a break's faces
    steps: np.ndarray  # (N,) by which the fixed rim stands above the moving one

    @property
    def on_rim(self) -> np.ndarray:
        return np.count_nonzero(self.up, axis=1) > 0


class Fragment:
    def __init__(self, pyramid: Pyramid, spacing: float) -> None:
        """`spacing` is that of the pyramid's finest samples, in its own unit."""
        self._pyramid, self._spacing = pyramid, np.float32(spacing)
        rim, is_open = find_rim(pyramid, spacing)
        self.edge = Edge(rim)
        self.probes, self.outline = (
            Cloud(level.points / self._spacing, level.normals) for level in pyramid.levels[1:3]
        )
        self._inland = self._clear_of(rim.points, _BESIDE_RIM)
        self._may_be_face = self._clear_of(rim.points[is_open], _BESIDE_BORDER)

    @property
    def area(self) -> int:
        return len(self._pyramid.rows)

    def links(self, fixed: "Fragment", motion: Similarity) -> Links:
        """With this fragment moved into the frame of the other."""
        rim = self.edge.rim.moved(motion)
        mates, agree = fixed.edge.mates(rim)
        rim, mates = rim[np.flatnonzero(agree)], mates[np.flatnonzero(agree)]
        across, up = unit(rim.outward - mates.outward), unit(rim.normals + mates.normals)
        offsets = mates.points - rim.points

        probes = self._near(fixed, motion, self._may_be_face)
        around = fixed._around(probes.points + probes.normals / 2, _FACING)
        opposed = np.matvec(around.normals, probes.normals) < -0.5
        is_face = opposed.sum(1) > _FACING / 2
        probes, around, opposed = probes[is_face], around[is_face], opposed[is_face]
        shares = opposed / opposed.sum(1, keepdims=True, dtype=np.float32)
        ways = unit(probes.normals - np.vecmat(shares, around.normals))
        spans = np.vecmat(shares, around.points) - probes.points
        gaps = np.vecdot(spans, ways)
        is_over = np.vecdot(spans, spans) - gaps**2 < 1 + 0.25 * gaps**2
        return Links(
            np.vstack([rim.points + offsets / 2, (probes.points + spans / 2)[is_over]]),
            np.vstack([across, ways[is_over]]),
            np.append(np.vecdot(offsets, across) - 2 * INSET, gaps[is_over]),
            np.pad(up, ((0, is_over.sum()), (0, 0))),
            np.pad(np.vecdot(offsets, up), (0, is_over.sum())),
        )

    def clashes(self, fixed: "Fragment", motion: Similarity) -> int:
        """How many probes cross the other's surface, lie over it, or have sunk into its bone."""
        probes = self._near(fixed, motion, self._inland)
        nearest = fixed._around(probes.points, 1)[:, 0]
        offsets, cosines = (
            probes.points - nearest.points,
            np.vecdot(probes.normals, nearest.normals),
        )
        heights, distances = np.vecdot(offsets, nearest.normals), np.linalg.norm(offsets, axis=1)
        is_plumb = distances**2 - heights**2 < _TOUCHING**2
        crosses = (distances < _TOUCHING) & (cosines > -0.3)
        is_over = is_plumb & (cosines > 0.5) & (distances < _OVER)
        has_sunk = is_plumb & (cosines < -0.5) & (heights < -_SUNK)
        return int((crosses | is_over | has_sunk).sum())

    def _near(self, fixed: "Fragment", motion: Similarity, chosen: np.ndarray) -> Cloud:
        """Those of the chosen probes that come near the other fragment, in its frame."""
        corner, is_near = fixed._surroundings
        turn, shift = motion.rotation.astype(np.float32), (motion.shift - corner).astype(np.float32)
        cells = ((turn @ self.probes.points.T + shift[:, None]) / _CELL).astype(np.int32)
        near = is_near.take(np.ravel_multi_index(cells, is_near.shape, "clip"))
        return self.probes[np.flatnonzero(near & chosen)].moved(motion)

    def _clear_of(self, points: np.ndarray, reach: float) -> np.ndarray:
        return np.isinf(KDTree(points).query(self.probes.points, distance_upper_bound=reach)[0])

    def _around(self, points: np.ndarray, count: int) -> Cloud:
        """The nearest samples (N, count) to points (N, 3). Beyond reach their normals are zero."""
        tree, spacing = self._pyramid.tree(0), self._spacing
        ranks = np.arange(count) + 1
        rows = tree.query(points * spacing, ranks, 0.2, distance_upper_bound=_REACH * spacing)[1]
        near = self._pyramid.levels[0][rows % tree.n]
        return Cloud(near.points / spacing, near.normals * (rows < tree.n)[..., None])

    @cached_property
    def _surroundings(self) -> tuple[np.ndarray, np.ndarray]:
        corner = self.probes.points.min(0) - 2.5 * _CELL
        cells = ((self.probes.points - corner) / _CELL).astype(int)
        is_near = np.zeros(cells.max(0) + 3, bool)
        is_near[tuple(cells.T)] = True
        return corner, ndimage.binary_dilation(is_near)
