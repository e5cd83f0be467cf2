"""Stage 5: how far to trust each point, and whether the scan is what the model knows."""

import numpy as np

from facemark.anatomy.landmarks import Status
from facemark.placing.locating import Estimate
from facemark.placing.model import Model

_DOUBTFUL_RADIUS = 0.05  # in sizes: 3.3 mm on a skull
_SURE_PRESENCE = 0.9
_LARGEST_GAP = 0.06  # a surface point further than this from any bone is not on the scan


def raw_doubt(estimate: Estimate, model: Model) -> np.ndarray:
    """A length (L,) in the model's frame that grows with the error; calibration scales it."""
    fusion = estimate.fusion
    expected = np.trace(fusion.covariances, axis1=1, axis2=2)
    variability = (model.shape.modes**2).sum((0, 2))
    return np.sqrt(expected + 0.03 * fusion.conflicts**2 + 0.05 * variability)


def found(estimate: Estimate, model: Model) -> np.ndarray:
    """A mask (L,) of the landmarks that are on the scan."""
    in_air = np.array([not landmark.on_surface for landmark in model.protocol.landmarks])
    on_bone = estimate.view.gaps(estimate.fusion.positions) < _LARGEST_GAP
    return (estimate.sightings.presence > 0.5) & (on_bone | in_air)


def recognised(estimate: Estimate, model: Model) -> bool:
    """Whether most landmarks that the pose puts on the surface were really seen there."""
    touching = estimate.view.gaps(estimate.fusion.positions) < _LARGEST_GAP / 2
    sure = found(estimate, model) & (estimate.sightings.presence > _SURE_PRESENCE)
    return bool(sure.sum() >= max(min(3, len(sure) / 2), 0.4 * touching.sum()))


def judge(
    estimate: Estimate, model: Model, positions: np.ndarray
) -> tuple[tuple[Status, ...], np.ndarray]:
    """Statuses and uncertainties (L,) in millimetres, for positions (L, 3) from any stage."""
    detour = np.linalg.norm(positions - estimate.fusion.positions, axis=1)
    radii = np.hypot(model.uncertainty_scale * raw_doubt(estimate, model), detour)
    floors = np.array([landmark.uncertainty_floor_mm for landmark in model.protocol.landmarks])
    heat = estimate.heat
    doubtful = (
        (radii > _DOUBTFUL_RADIUS)
        | (estimate.sightings.presence < _SURE_PRESENCE)
        | (heat.second_peaks > np.maximum(0.5, 0.9 * heat.peaks))
        | (floors > 0)
    )
    present = found(estimate, model)
    statuses = np.where(doubtful, Status.DOUBTFUL, Status.PREDICTED)
    statuses = np.where(present, statuses, Status.MISSING)
    radii_mm = np.maximum(radii * model.shape.size_mm / estimate.view.pose.scale, floors)
    return tuple(map(Status, statuses)), np.where(present, radii_mm, np.nan)
