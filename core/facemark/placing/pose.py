"""Which way the scan faces, from the votes of many patches."""

import numpy as np
import torch

from facemark.geometry.alignment import Similarity, fit_similarity
from facemark.geometry.pyramid import Pyramid
from facemark.networks.voter import Votes
from facemark.placing.devices import block_size, inferred
from facemark.placing.model import Networks
from facemark.placing.view import WIDE_RINGS, PosedScan, random_ranks
from facemark.threads import blocks

_FIRST_VOTERS, _VOTERS = 100, 500
_LEVEL = 2  # of the pyramid, from which voters are drawn
_SAMPLES_A_VOTER = 12  # on a scan so large that this gives more
_FIRST_TRIALS, _TRIALS, _BEST_TRIALS = 400, 1500, 40
_SCORED_SHARE = 0.2  # of the trials: scoring costs far more than drawing
_CLEAR_SUPPORT = 4.75  # whole skulls have 5 to 8, and pieces that could lie two ways under 4.5
_SETTLING_STEPS = 8
_SCALES = (0.6, 1.6)  # of a specimen, against the mean
_STRAY_DENSITY = 0.05  # of a vote that says nothing, such as one from the neck
_RIVALS = 3
_RIVAL_SUPPORT = 0.5  # of the best pose's
_SAME_POSE_DEGREES = 25


def likely_poses(pyramid: Pyramid, networks: Networks) -> list[Similarity]:
    """The pose that most votes agree on, then any close rivals. Empty if there is none."""
    rng = np.random.default_rng(0)
    points = pyramid.levels[_LEVEL].points
    points = points[rng.permutation(len(points))[: max(_VOTERS, len(points) // _SAMPLES_A_VOTER)]]
    view = PosedScan(pyramid, Similarity.of(), networks.device)
    ranks = random_ranks(len(WIDE_RINGS), networks.voter.config.ring_points, rng)
    # On most scans a few voters leave no doubt.
    few, rest = np.split(points, [_FIRST_VOTERS])
    votes = _joined(_votes(view, few, ranks, networks))
    poses = _agreed(few, votes, _FIRST_TRIALS, rng)
    if len(poses) == 1 and _support(votes, poses[0], few) > _CLEAR_SUPPORT:
        return poses
    votes = _joined([votes, *_votes(view, rest, ranks, networks)])
    # Only the surest are compared, which keeps a head from drowning in a whole body.
    sureness = (votes.log_shares - 2 * votes.spreads.log()).logsumexp(1)
    surest = sureness.argsort(descending=True, stable=True)[:_VOTERS]
    return _agreed(points[surest.numpy()], Votes(*(each[surest] for each in votes)), _TRIALS, rng)


def _agreed(
    points: np.ndarray, votes: Votes, count: int, rng: np.random.Generator
) -> list[Similarity]:
    """RANSAC with `count` trials, on the votes of the patches at points (N, 3)."""
    trials = _trial_poses(points, votes, count, rng)
    plausible = np.flatnonzero(_plausible(trials))[: int(_SCORED_SHARE * count)]
    support = _support(votes, trials[plausible], points)
    distinct: list[Similarity] = []
    for index in plausible[np.argsort(-support)[:_BEST_TRIALS]]:
        if len(distinct) < 2 * _RIVALS and _is_new(trials[index], distinct):
            distinct.append(trials[index])

    settled = [pose for trial in distinct if _plausible(pose := _settled(trial, points, votes))]
    supports = [float(_support(votes, pose, points)) for pose in settled]
    poses: list[Similarity] = []
    for index in np.argsort(supports)[::-1]:
        if supports[index] >= _RIVAL_SUPPORT * max(supports) and _is_new(settled[index], poses):
            poses.append(settled[index])
    return poses[:_RIVALS]


def _votes(
    view: PosedScan, points: np.ndarray, ranks: np.ndarray, networks: Networks
) -> list[Votes]:
    """Of the patches at points (N, 3), in blocks."""

    def vote(rows: slice) -> Votes:
        return networks.voter(view.ranked_patches(points[rows], WIDE_RINGS, ranks))

    return inferred(vote, blocks(len(points), block_size(view.device)), view.device)


def _joined(parts: list[Votes]) -> Votes:
    return Votes(
        *(torch.cat([each.cpu() for each in fields]) for fields in zip(*parts, strict=True))
    )


def _trial_poses(
    points: np.ndarray, votes: Votes, count: int, rng: np.random.Generator
) -> Similarity:
    """A batch of poses, each from three guesses drawn by how sure they are."""
    chances = (votes.log_shares.exp() / votes.spreads**2).double().numpy()
    drawn = rng.choice(chances.size, (count, 3), p=chances.ravel() / chances.sum())
    voters, guesses = np.unravel_index(drawn, chances.shape)
    return fit_similarity(points[voters].astype(float), votes.places.numpy()[voters, guesses])


def _support(votes: Votes, poses: Similarity, points: np.ndarray) -> np.ndarray:
    """How well the votes agree with each pose of the voters at `points` (N, 3)."""
    turns = poses.rotation * poses.scale[..., None, None]
    moved = turns.astype(np.float32) @ points.T + poses.shift[..., None].astype(np.float32)
    densities = votes.log_densities(torch.from_numpy(moved).mT).exp_().sum(-1)
    return torch.log1p(densities / _STRAY_DENSITY).mean(-1).numpy()


def _settled(pose: Similarity, points: np.ndarray, votes: Votes) -> Similarity:
    places = votes.places.numpy()
    sources = np.broadcast_to(points[:, None], places.shape).reshape(-1, 3)
    for _ in range(_SETTLING_STEPS):
        densities = votes.log_densities(torch.from_numpy(pose(points))).exp()
        belief = densities / (densities.sum(1, keepdim=True) + 10 * _STRAY_DENSITY)
        weights = (belief / votes.spreads**2).numpy().ravel() + 1e-12
        pose = fit_similarity(sources, places.reshape(-1, 3), weights)
    return pose


def _plausible(pose: Similarity) -> np.ndarray:
    return (_SCALES[0] < pose.scale) & (pose.scale < _SCALES[1])


def _is_new(pose: Similarity, others: list[Similarity]) -> bool:
    return all(pose.degrees_from(other) > _SAME_POSE_DEGREES for other in others)
