"""How far to trust each point."""

from dataclasses import dataclass

import numpy as np

from facemark.placing.definitions import finish
from facemark.placing.locating import Estimate, by_one_network
from facemark.placing.model import Model
from facemark.placing.options import Method
from facemark.placing.sutures.stage import SutureEvidence

DOUBTFUL_RADIUS = 0.05  # in sizes: 3.5 mm on a skull
HIDDEN = "hidden, or off the surface"
_LOOSE_POSE_RADIUS = 0.3  # in sizes: how far a skullcap may be found from where it belongs
_SURE_PRESENCE, _CERTAIN_PRESENCE = 0.9, 0.99
_RIVAL_HEAT, _RIVAL_SHARE = 0.5, 0.9  # a second peak counts above both; the share is of the first
_USUAL_CONFLICT = 0.025  # in sizes, between a detection and where the others put it
_LARGEST_GAP = 0.06  # a surface point further than this from any bone is not on the scan


@dataclass(frozen=True, eq=False)
class Verdict:
    """Numbers are NaN for a missing landmark."""

    positions: np.ndarray  # (L, 3) in the scan's own axes, in sizes
    reasons: tuple[str, ...]  # why each is doubtful; empty where it is not
    doubts_mm: np.ndarray  # (L,) grows with the error; calibration finds the factor
    uncertainties_mm: np.ndarray  # (L,)


def judge(
    estimate: Estimate,
    model: Model,
    method: Method = Method.FULL,
    sutures: SutureEvidence | None = None,
) -> Verdict:
    sutures = sutures or SutureEvidence.none(estimate)
    view, heat, size_mm = estimate.view, estimate.heat, model.shape.size_mm
    present = found(estimate, model)
    ruled = finish(view, sutures.positions, present, model.protocol, size_mm)
    is_full = method is Method.FULL
    positions = ruled.positions if is_full else by_one_network(estimate, model, method)
    doubts = np.where(np.isnan(ruled.leeway), _doubts(estimate, model, present), ruled.leeway)
    detours = np.linalg.norm(positions - ruled.positions, axis=1)
    detours = np.hypot(detours, ruled.gains.clip(min=0))
    radii = np.hypot(model.uncertainty_scale * doubts, detours)
    radii = np.hypot(radii, _LOOSE_POSE_RADIUS * estimate.is_loosely_posed)
    floors = np.array([landmark.uncertainty_floor_mm for landmark in model.protocol.landmarks])
    has_rival = heat.second_peaks > np.maximum(_RIVAL_HEAT, _RIVAL_SHARE * heat.peaks)
    # Wherever on a flat side an extreme lies, it meets its definition.
    is_settled = sutures.is_read | (np.isfinite(ruled.leeway) & (detours < DOUBTFUL_RADIUS))
    doubts_by_reason = {
        "the bone ends or is broken here": ruled.undecided,
        "it may be absent or damaged": estimate.detections.presence < _SURE_PRESENCE,
        HIDDEN: _gaps(estimate, model) > _LARGEST_GAP,
        "the bone stands out more than expected": ruled.gains > DOUBTFUL_RADIUS,
        **{reason: sutures.reasons == reason for reason in set(sutures.reasons) - {""}},
        "the piece has too few features": estimate.is_loosely_posed & ~sutures.is_read,
        "the surface does not show it": (floors > 0) & ~sutures.is_read,
        "it could be in two places": has_rival & ~is_settled,
        "the surface fixes it only loosely": (radii > DOUBTFUL_RADIUS) & ~is_settled,
    }
    reasons = np.select(list(doubts_by_reason.values()), list(doubts_by_reason), "")
    millimetres = np.where(present, size_mm / view.pose.scale, np.nan)
    unread_mm = np.where(sutures.is_read & present, 0, np.maximum(radii * millimetres, floors))
    return Verdict(
        np.where(present[:, None], view.pose.inverse()(positions), np.nan),
        tuple(np.where(present, reasons, "").tolist()),
        doubts * millimetres,
        np.hypot(np.maximum(unread_mm, sutures.uncertainties_mm), model.label_spread_mm),
    )


def _gaps(estimate: Estimate, model: Model) -> np.ndarray:
    """Distances (L,) to the outer surface; 0 for a point that may lie in the air."""
    on_surface = [landmark.on_surface for landmark in model.protocol.landmarks]
    return estimate.view.gaps(estimate.fusion.positions) * on_surface


def found(estimate: Estimate, model: Model) -> np.ndarray:
    """A mask (L,) of the landmarks that are on the scan."""
    # Bone may be there but out of sight, as the foramen magnum is behind the atlas.
    reach = np.where(estimate.detections.presence > _CERTAIN_PRESENCE, 2, 1) * _LARGEST_GAP
    on_bone = _gaps(estimate, model) < reach
    # A model that has seen few specimens takes novelty for absence, so it must be surer of that.
    least_presence = 0.5 - 0.48 / model.shape.specimens**0.5
    return (estimate.detections.presence > least_presence) & on_bone


def _doubts(estimate: Estimate, model: Model, present: np.ndarray) -> np.ndarray:
    """Lengths (L,) in the model's frame. The weights come from mice kept out of training."""
    detections, fusion = estimate.detections, estimate.fusion
    expected = np.trace(fusion.covariances + 2 * detections.scatter, axis1=1, axis2=2)
    overruled = ((fusion.positions - detections.positions) ** 2).sum(1)
    # A whole part that swings, as a jaw does, is no harder to place for it.
    variability = np.minimum((model.shape.modes**2).sum((0, 2)), 30 * expected)
    own = expected + 0.5 * overruled + 0.03 * fusion.conflicts**2 + 0.04 * variability
    # On an unusual specimen every point is less sure.
    conflicts = np.append(fusion.conflicts[present].clip(0, 0.1), _USUAL_CONFLICT)
    return np.sqrt(own) * (np.mean(conflicts**2) / _USUAL_CONFLICT**2) ** 0.2
