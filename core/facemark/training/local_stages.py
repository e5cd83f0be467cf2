"""Batches and losses for the two networks that look at patches."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from facemark.geometry.symmetry import MIRROR
from facemark.networks.losses import masked_mean
from facemark.placing.model import Networks
from facemark.placing.refinement import mirror_signs, mirrored
from facemark.placing.view import FINE_RINGS, SPACING, WIDE_RINGS
from facemark.training.cuts import shaved
from facemark.training.global_stages import Batch
from facemark.training.precision import run_mixed
from facemark.training.view_pool import LabelledView, ViewPool
from facemark.training.warps import Deformation, Strength, log_uniform

_BATCH = 128
_VIEWS_AT_ONCE = 48  # their patches are shuffled together
_VOTER_WARP = Strength(degrees=0, scale=0.1, stretch=0.04, ripple=0.04, wave_numbers=(1, 10))
_REFINER_WARP = Strength(degrees=6, scale=0.1, stretch=0.08, ripple=0.08, wave_numbers=(2, 40))
_START_ERRORS = (0.008, 0.1)  # the least and greatest deviation of a patch's centre, in sizes
_DECOY_SHARE = 0.06  # patches from elsewhere, which teach the refiner to say no
_DECOY_GAP, _MIRROR_GAP = 0.35, 0.1  # in sizes: from the landmark, and from its mirror image
_SHAVED_SHARE = 0.06  # patches flattened as by the end of a scan
_LANDMARKS_A_VIEW = 80  # at most, so that a batch mixes many views
_NEAR_GAP, _FADING_GAP, _LEAST_NEARNESS = 0.2, 0.1, 0.04  # how often an absent one is asked for
_SURPRISE_WEIGHT = 0.1  # of the loss on the covariance, which must not disturb the position
_POINT_NOISE, _NORMAL_NOISE = 0.7 * SPACING, 0.8  # the widest range of each
_VOTERS_A_VIEW = 48
_LOOKALIKES_AT_ONCE = 3
_VOTER_DAMAGED_SHARE, _REFINER_DAMAGED_SHARE = 0.6, 0.5  # a damaged view has fewer landmarks

_Drawn = tuple[Tensor, *tuple[np.ndarray, ...]]  # patches, and the answers to them


def voter_batches(networks: Networks, pool: ViewPool, rng: np.random.Generator) -> Iterator[Batch]:
    def patches_of(labelled: LabelledView) -> _Drawn:
        places = _surface_points(labelled, _VOTERS_A_VIEW, rng)
        patches = labelled.view.patches(places, WIDE_RINGS, networks.voter.config.ring_points, rng)
        sign = MIRROR if pool.shape.symmetric and rng.random() < 0.5 else np.abs(MIRROR)
        return mirrored(patches, sign[None]), places * sign

    while True:
        drawn = [patches_of(pool.draw(_VOTER_DAMAGED_SHARE, rng)) for _ in range(_VIEWS_AT_ONCE)]
        for patches, places in _batches(drawn, networks, pool):
            patches = _roughened(
                Deformation(len(patches), _VOTER_WARP, rng, patches.device).cloud(patches)
            )
            yield patches, places


def voter_loss(networks: Networks, batch: Batch) -> Tensor:
    patches, places = batch
    return -run_mixed(networks.voter, patches).log_densities(places).logsumexp(1).mean()


def refiner_batches(
    networks: Networks, pool: ViewPool, rng: np.random.Generator
) -> Iterator[Batch]:
    shape, count = pool.shape, networks.refiner.config.ring_points

    def patches_of(labelled: LabelledView) -> _Drawn:
        # Absence is hard to tell only close to the surface; a landmark far from it is seldom asked.
        known, gaps = np.isfinite(labelled.presence), labelled.view.gaps(labelled.expected)
        nearness = np.exp((_NEAR_GAP - gaps) / _FADING_GAP).clip(_LEAST_NEARNESS, 1)
        chances = known * np.where(labelled.presence == 1, 1, nearness)
        chances *= min(1, _LANDMARKS_A_VIEW / len(known))
        landmarks = np.flatnonzero(rng.random(len(known)) < chances)
        targets, presence = labelled.expected[landmarks], labelled.presence[landmarks]
        errors = log_uniform(_START_ERRORS, (len(landmarks), 1), rng)
        centres = targets + errors * rng.standard_normal(targets.shape)
        elsewhere = _surface_points(labelled, len(targets), rng)
        decoys = np.linalg.norm(elsewhere - targets, axis=1) > _DECOY_GAP
        decoys &= rng.random(len(targets)) < _DECOY_SHARE
        # The mirror image of a landmark looks just like it, so it is no decoy.
        decoys &= np.linalg.norm(elsewhere * MIRROR - targets, axis=1) > _MIRROR_GAP
        centres[decoys], presence[decoys] = elsewhere[decoys], 0
        signs = mirror_signs(shape, landmarks, rng.random(len(landmarks)) < 0.5)
        patches = mirrored(labelled.view.patches(centres, FINE_RINGS, count, rng), signs)
        return patches, shape.identities[landmarks], (targets - centres) * signs, presence

    while True:
        drawn = [patches_of(pool.draw(_REFINER_DAMAGED_SHARE, rng)) for _ in range(_VIEWS_AT_ONCE)]
        others = rng.permutation(len(pool.lookalikes))[:_LOOKALIKES_AT_ONCE]
        drawn += [patches_of(pool.lookalikes[row]) for row in others]
        for patches, identities, offsets, presence in _batches(drawn, networks, pool):
            few = slice(1 + int(_SHAVED_SHARE * len(patches)))
            patches[few], left = shaved(patches[few], offsets[few])
            presence[few] *= left
            warp = Deformation(len(patches), _REFINER_WARP, rng, patches.device)
            offsets = warp.points(offsets[:, None])[:, 0]
            yield _roughened(warp.cloud(patches)), identities, offsets, presence


def refiner_loss(networks: Networks, batch: Batch) -> Tensor:
    patches, identities, offsets, presence = batch
    output = run_mixed(networks.refiner, patches, identities)
    errors = output.offsets - offsets
    distance = (errors.square().sum(1) + 1e-6).sqrt()
    # Student's t again. The error is detached, or hard landmarks would be given up on.
    whitened = (output.whitening @ errors.detach()[..., None]).square().sum((1, 2))
    volume = (output.whitening.diagonal(dim1=1, dim2=2) * SPACING).log().sum(1)
    surprise = 4 * torch.log1p(whitened / 5) - volume
    placing = masked_mean(distance / SPACING + _SURPRISE_WEIGHT * surprise, presence)
    return placing + binary_cross_entropy_with_logits(output.presence, presence)


def _surface_points(labelled: LabelledView, count: int, rng: np.random.Generator) -> np.ndarray:
    return labelled.view.pose(rng.choice(labelled.view.pyramid.levels[2].points, count))


def _batches(drawn: list[_Drawn], networks: Networks, pool: ViewPool) -> Iterator[list[Tensor]]:
    patches, *answers = zip(*drawn, strict=True)
    columns = [torch.cat(patches), *(networks.tensor(np.concatenate(each)) for each in answers)]
    order = torch.randperm(len(columns[0]), device=networks.device)
    for rows in order.tensor_split(max(1, len(order) // (_BATCH * pool.batch_factor))):
        yield [column.index_select(0, rows) for column in columns]


def _roughened(patches: Tensor) -> Tensor:
    """Add a scanner's noise, from none to much, to patches (B, RINGS, K, 6)."""
    amount = torch.rand(len(patches), 1, 1, 1, device=patches.device).square()
    noise = (torch.rand_like(patches) - 0.5) * amount
    points = patches[..., :3] + _POINT_NOISE * noise[..., :3]
    return torch.cat(
        [points, normalize(patches[..., 3:] + _NORMAL_NOISE * noise[..., 3:], dim=3)], 3
    )
