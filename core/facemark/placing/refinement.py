"""Stage 4: a close look at the surface around each estimate."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from facemark.placing.model import Model
from facemark.placing.shape_model import ShapeModel
from facemark.placing.view import FINE_RINGS, View

_JITTER = 0.008


@dataclass(frozen=True, eq=False)
class Sightings:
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


def look(
    view: View, model: Model, starts: np.ndarray, looks: int, rng: np.random.Generator
) -> Sightings:
    """Average `looks` patches for each landmark, from slightly different centres near `starts`."""
    shape, networks = model.shape, model.networks
    landmarks = np.arange(len(starts))
    positions, covariances, presence = [], [], []
    for turn in range(looks):
        centres = starts + _JITTER * rng.standard_normal(starts.shape) * (looks > 1)
        signs = mirror_signs(shape, landmarks, np.full(len(starts), turn % 2 == 1))
        view = view.rethinned(turn) if turn else view
        patches = view.patches(centres, FINE_RINGS, networks.refiner.config.ring_points, rng)
        patches *= np.tile(signs, 2)[:, None, None]
        finding = networks.refiner(networks.tensor(patches), networks.tensor(shape.identities))
        offsets, whitening, log_odds = (field.cpu().to(torch.double).numpy() for field in finding)
        whitening = whitening * signs[:, None]
        positions.append(centres + offsets * signs)
        covariances.append(np.linalg.inv(whitening.mT @ whitening))
        presence.append(log_odds)
    mean = np.mean(positions, 0)
    deviations = np.stack(positions, 1) - mean[:, None]
    scatter = deviations.mT @ deviations / looks
    return Sightings(mean, np.mean(covariances, 0), scatter, expit(np.mean(presence, 0)))
