"""Fitting the template to a skull: a similarity, the jaw's opening, then ever finer bumps.

The matching and the bumps are `geometry.registration`'s. With no landmarks to anchor it, this finds
the pose itself, and its matches run both ways.
"""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from facemark.geometry.alignment import Similarity
from facemark.geometry.registration import Bumps, Matcher, Springs
from facemark.geometry.sampling import Cloud
from recipes.skull.bone import Bone, cached, load_bone
from recipes.skull.cases import SkullKind, SourceSkull
from recipes.skull.marks import stacked
from recipes.skull.template import Template, near_marks
from recipes.skull.warp import LEVELS, Warp, opened

# Levels of bumps in use, template samples, rounds, and the gap in mm beyond which a match fades.
STAGES = ((1, 2500, 4, 8.0), (3, 4000, 10, 5.0), (4, 8000, 9, 3.0), (5, 16_000, 5, 2.0))
SLIDING = 0.05  # the cost of a gap along the surface, against one across it


class Registration:
    def __init__(self, template: Template) -> None:
        self.template = template
        self.cloud, self.is_jaw = template.samples
        self.bumps = Bumps(LEVELS, self.cloud.points, self.is_jaw)
        self.heights = self.bumps.at(self.cloud.points, self.is_jaw)

    def load(self, case: SourceSkull, work: Path) -> Warp:
        return cached(work / "fits" / case.name, lambda: self.fit(load_bone(case, work), case.kind))

    def fit(self, bone: Bone, kind: SkullKind) -> Warp:
        outside = bone.cloud[np.random.default_rng(0).permutation(np.flatnonzero(bone.exposed))]
        lower_arch = self.is_jaw & (self.template.into_teeth(self.cloud.points, lower=True) > -6)
        # The mandible masks lack the teeth and much of their sockets.
        usable = (
            self.is_jaw & ~lower_arch if kind is SkullKind.MANDIBLE else np.ones_like(lower_arch)
        )
        rigid = self.cloud[usable if kind is SkullKind.MANDIBLE else ~self.is_jaw][:1200]
        pose = _find_pose(rigid, outside[:15_000], bone, facing_back=kind is SkullKind.MESHES)
        outside = outside[:90_000].moved(pose.inverse())
        opening = 0.0
        if bone.clearance(pose(self.template.marks["ml_L"][None]))[0] < 0:
            usable &= ~lower_arch  # the scan ends too high, so it would cling to the upper teeth
        elif kind is not SkullKind.MANDIBLE:
            opening = self._find_opening(outside, bone, pose)
        rest = self._opened(opening)
        weights = np.zeros((self.bumps.ends[-1], 3), np.float32)
        marks = stacked(self.template.marks)
        for levels, count, rounds, reach in STAGES:
            rows = np.flatnonzero(usable)[:count]
            used = self.bumps.ends[levels - 1]
            heights, target = self.heights[rows][:, :used], outside[: 6 * count]
            onto_target = Matcher(target, 1.5 * reach)
            probes = target[near_marks(target.points, marks, count * 3 // 4)]
            for _ in range(rounds):
                now = Cloud(rest.points[rows] + heights @ weights[:used], rest.normals[rows])
                scanned = bone.clearance(pose(now.points)) > 0.5
                pulls = _pulls(now, scanned, self.is_jaw[rows], onto_target, probes, reach)
                weights[:used] += pulls.step(heights, weights[:used], noise=reach / 2)
        return Warp(opening, self.bumps, weights, pose)

    def _opened(self, degrees: float) -> Cloud:
        normals = opened(self.cloud.normals, self.is_jaw, degrees, np.zeros(3))
        return Cloud(opened(self.cloud.points, self.is_jaw, degrees), normals)

    def _find_opening(self, outside: Cloud, bone: Bone, pose: Similarity) -> float:
        matcher = Matcher(outside[:30_000], 6)

        def fit_at(degrees: float) -> float:
            jaw = self._opened(degrees)[self.is_jaw][:1500]
            trust = matcher(jaw, 5)[1][bone.clearance(pose(jaw.points)) > 0]
            return trust.sum() / (len(trust) + 50) - 0.001 * abs(degrees)

        return max(np.arange(-6.0, 22, 2), key=fit_at)


def _find_pose(source: Cloud, target: Cloud, bone: Bone, facing_back: bool) -> Similarity:
    """Settle from three tilts of the head. Every scan of the data is roughly upright."""
    matcher = Matcher(target, 12)

    def settle(pitch: float) -> tuple[float, Similarity]:
        turn = Rotation.from_euler("xz", [pitch, 180 * facing_back], degrees=True).as_matrix()
        pose = Similarity.of(turn, shift=_crown(target.points) - _crown(source.points @ turn.T))
        for reach in np.geomspace(20, 6, 12):
            now = source.moved(pose)
            rows, trust = matcher(now, reach)
            scanned = bone.clearance(now.points) > 0
            pose = pose.then(_nudge(now.points, target[rows], trust * scanned))
        return trust[scanned].mean(), pose

    return max(map(settle, (-25, -5, 15)), key=lambda result: result[0])[1]


def _crown(points: np.ndarray) -> np.ndarray:
    top = points[:, 2].max()
    upper = points[points[:, 2] > top - 90]
    return np.append(np.quantile(upper[:, :2], [0.02, 0.98], axis=0).mean(0), top)


def _nudge(points: np.ndarray, matches: Cloud, trust: np.ndarray) -> Similarity:
    """The small similarity that best moves points (N, 3) onto their matches' tangent planes."""
    centre = points.mean(0)
    arms, normals = points - centre, matches.normals
    effects = np.column_stack([np.cross(arms, normals), normals, np.vecdot(arms, normals)])
    gaps, root = np.vecdot(matches.points - points, normals), np.sqrt(trust)
    step = np.linalg.lstsq(effects * root[:, None], gaps * root)[0]
    turn, scale = Rotation.from_rotvec(step[:3]).as_matrix(), 1 + step[6] / 2
    return Similarity.of(turn, scale, centre + step[3:6] - scale * turn @ centre)


def _pulls(
    now: Cloud,
    scanned: np.ndarray,
    is_jaw: np.ndarray,
    onto_target: Matcher,
    probes: Cloud,
    reach: float,
) -> Springs:
    """Between the samples and the skull."""
    forward, forward_trust = onto_target(now, reach)
    onto_template = Matcher(now, 1.5 * reach)
    backward, backward_trust = onto_template(probes, reach)
    # The jaw may not take bone that the cranium fits better, or condyles climb onto the arches.
    forward_trust[is_jaw] *= is_jaw[onto_template(onto_target.cloud[forward[is_jaw]], reach)[0]]
    rows = np.r_[np.arange(len(now)), backward]
    ends = np.r_[onto_target.cloud.points[forward], probes.points]
    normals = np.r_[onto_target.cloud.normals[forward], probes.normals]
    trust = np.r_[forward_trust * scanned, backward_trust]
    return Springs.to_surface(now.points, rows, Cloud(ends, normals), trust, SLIDING)
