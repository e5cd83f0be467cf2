"""A close look at the surface around each estimate."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from facemark.placing.devices import block_size, inferred
from facemark.placing.model import Model
from facemark.placing.shape_model import ShapeModel, round_covariances
from facemark.placing.view import FINE_RINGS, PosedScan, random_ranks
from facemark.threads import blocks

_JITTER = 0.008  # in sizes: about half the spacing, so that each look has other points
_OUT_OF_SIGHT = 0.3  # in sizes: from this far off the surface, the refiner never sees its landmark


@dataclass(frozen=True, eq=False)
class Detections:
    """What the refiner saw, in the model's frame."""

    positions: np.ndarray  # (L, 3)
    covariances: np.ndarray  # (L, 3, 3) as the refiner expects them
    scatter: np.ndarray  # (L, 3, 3) covariance between the looks
    presence: np.ndarray  # (L,) the chance that the landmark is on the scan


def mirror_signs(shape: ShapeModel, landmarks: np.ndarray, coins: np.ndarray) -> np.ndarray:
    """Factors (Q, 3) that show the refiner one side only; `coins` (Q,) decide on the midline."""
    signs = np.ones((len(landmarks), 3), np.float32)
    signs[shape.folded[landmarks] | (shape.midline[landmarks] & coins), 0] = -1
    return signs


def mirrored(patches: Tensor, signs: np.ndarray) -> Tensor:
    """Patches (Q, RINGS, K, 6) with their axes times signs (Q, 3)."""
    return patches * patches.new_tensor(np.tile(signs, 2))[:, None, None]


def detect(
    view: PosedScan, model: Model, starts: np.ndarray, looks: int, rng: np.random.Generator
) -> Detections:
    """Average `looks` patches for each landmark, from slightly different centres near `starts`.

    On a piece, most landmarks start far from any bone, and are absent without a look. A model
    without a mean surface is older than that, and looks for all.
    """
    centres = starts + _JITTER * rng.standard_normal((looks, *starts.shape)) * (looks > 1)
    always = [not (each.on_surface and model.mean_surface) for each in model.protocol.landmarks]
    sought = np.flatnonzero(view.is_near(starts, _OUT_OF_SIGHT) | always)
    vague = round_covariances(np.full(len(starts), _OUT_OF_SIGHT))
    found = Detections(starts.copy(), vague, np.zeros_like(vague), np.zeros(len(starts)))
    if len(sought):
        seen = _look(view, model, sought, centres[:, sought], rng)
        found.positions[sought], found.covariances[sought] = seen.positions, seen.covariances
        found.scatter[sought], found.presence[sought] = seen.scatter, seen.presence
    return found


def _look(
    view: PosedScan, model: Model, sought: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> Detections:
    """For the landmarks `sought` (Q,), from centres (looks, Q, 3)."""
    shape, networks, (looks, count, _) = model.shape, model.networks, centres.shape
    points = networks.refiner.config.ring_points
    turns, landmarks = np.arange(looks).repeat(count), np.tile(sought, looks)
    signs = mirror_signs(shape, landmarks, turns % 2 == 1)
    ranks = [random_ranks(len(FINE_RINGS), points, rng) for _ in range(looks)]

    def look(turn: int) -> Tensor:
        return view.rethinned(turn).ranked_patches(centres[turn], FINE_RINGS, ranks[turn])

    patches = mirrored(torch.cat(inferred(look, range(looks), view.device)), signs)
    identities = networks.tensor(shape.identities[landmarks])
    # Whole looks, since each new size of a block costs the processor's kernels a compilation.
    parts = blocks(len(patches), count * max(1, block_size(view.device) // count))
    findings = inferred(lambda s: networks.refiner(patches[s], identities[s]), parts, view.device)
    offsets, whitening, log_odds = (
        torch.cat(fields).cpu().double().unflatten(0, (looks, count)).numpy()
        for fields in zip(*findings, strict=True)
    )
    signs = signs.reshape(looks, count, 3)
    positions, whitening = centres + offsets * signs, whitening * signs[:, :, None]
    deviations = (positions - positions.mean(0)).swapaxes(0, 1)
    return Detections(
        positions.mean(0),
        np.linalg.inv(whitening.mT @ whitening).mean(0),
        deviations.mT @ deviations / looks,
        expit(log_odds.mean(0)),
    )
