"""The stages in their order, from a sampled surface to an estimate of every landmark."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from facemark.geometry.alignment import Similarity, fit_robustly
from facemark.geometry.pyramid import Pyramid
from facemark.placing.coarse import Heat, find_heat, first_heat, regress
from facemark.placing.devices import inferred, one_thread
from facemark.placing.model import Model
from facemark.placing.options import Method
from facemark.placing.pose import likely_poses
from facemark.placing.refinement import Detections, detect
from facemark.placing.shape_model import Fusion, ShapeModel, round_covariances
from facemark.placing.view import PosedScan
from facemark.threads import together

_CLEAR = 0.035  # in sizes: a detection this vague counts half
_ANCHORS, _ANCHOR_WEIGHT = np.concatenate([np.eye(3), -np.eye(3)]), 0.1
# The refiner learned its variances on familiar specimens: so much too small, and more if few.
_OVERCONFIDENCE, _OVERCONFIDENCE_OF_ONE = 1.5, 4
# In sizes: what any detection's deviation gains, what the odds of its absence add, and the most.
_LEAST_DEVIATION, _ABSENT_DEVIATION, _MOST_DEVIATION = 0.004, 0.02, 10
_DISAGREEMENT = 0.4  # in sizes: a heatmap this far from the regressor is on another feature
_FIRST_DEVIATION, _REGRESSOR_TRUST = 0.05, 0.2  # of a first guess, over the trust in it


@dataclass(frozen=True, eq=False)
class Estimate:
    """What each stage found, in the frame of `view`."""

    view: PosedScan
    first_view: PosedScan  # as the two papers' networks saw it, before the refiner had a say
    heat: Heat
    detections: Detections
    fusion: Fusion
    is_loosely_posed: bool = False  # as a skullcap is, which could lie a little otherwise

    @property
    def evidence(self) -> np.ndarray:
        """(L,) from 0 to 1: how surely, sharply and consistently each landmark was seen."""
        detections = self.detections
        blur = np.trace(detections.covariances + detections.scatter, axis1=1, axis2=2)
        return detections.presence / (1 + (blur + 0.5 * self.fusion.conflicts**2) / _CLEAR**2)


@one_thread()
@torch.inference_mode()
def locate(pyramid: Pyramid, model: Model) -> Estimate | None:
    """Follow each likely pose to its end, and keep the one with the most evidence."""
    # The pose needs only the coarser levels, and leaves time for the finest one's tree.
    poses, _ = together(partial(likely_poses, pyramid, model.networks), partial(pyramid.tree, 0))
    estimates = inferred(lambda pose: follow(pyramid, pose, model), poses, model.networks.device)
    return max(estimates, key=lambda estimate: estimate.evidence.sum(), default=None)


@one_thread()
@torch.inference_mode()
def follow(pyramid: Pyramid, pose: Similarity, model: Model) -> Estimate:
    """The stages after the pose."""
    shape, rng = model.shape, np.random.default_rng(0)
    view = PosedScan(pyramid, pose, model.networks.device)
    regressed = regress(view, model, samplings=1)
    motion = _onto_mean(regressed, shape)
    first_view = view = view.moved(motion)
    heat = first_heat(view, model)
    starts = _first_guess(motion(regressed), heat, shape)
    *early_looks, last_looks = model.networks.refiner.config.looks
    for looks in early_looks:
        starts = _fused(detect(view, model, starts, looks, rng), shape).positions
        # The refiner sees the anatomy best when that lies as it did in training.
        motion = _onto_mean(starts, shape)
        view, starts = view.moved(motion), motion(starts)
        heat = replace(heat, points=motion(heat.points), positions=motion(heat.positions))
    detections = detect(view, model, starts, last_looks, rng)
    fusion = _fused(detections, shape)
    if model.surface:
        fitted = model.surface.fit(view, detections.positions, _covariances(detections, shape))
        fusion = replace(fusion, positions=fitted)
    return Estimate(view, first_view, heat, detections, fusion)


@one_thread()
@torch.inference_mode()
def by_one_network(estimate: Estimate, model: Model, method: Method) -> np.ndarray:
    """Where (L, 3) one paper's network alone puts the landmarks, in the frame of the estimate."""
    view = estimate.first_view
    alone = find_heat(view, model).positions if method is Method.HEATMAP else regress(view, model)
    return view.pose.inverse().then(estimate.view.pose)(alone)


def _fused(detections: Detections, shape: ShapeModel) -> Fusion:
    return shape.fuse(detections.positions, _covariances(detections, shape))


def _covariances(detections: Detections, shape: ShapeModel) -> np.ndarray:
    overconfidence = _OVERCONFIDENCE + _OVERCONFIDENCE_OF_ONE / shape.specimens
    absence = (1 - detections.presence) / (detections.presence + 1e-6)
    deviations = np.minimum(_LEAST_DEVIATION + _ABSENT_DEVIATION * absence, _MOST_DEVIATION)
    vagueness = round_covariances(deviations)
    return overconfidence * (detections.covariances + detections.scatter) + vagueness


def _onto_mean(landmarks: np.ndarray, shape: ShapeModel) -> Similarity:
    """Procrustes, with light anchors that hold the pose where landmarks are too few to."""
    weights = np.concatenate([np.ones(len(landmarks)), np.full(len(_ANCHORS), _ANCHOR_WEIGHT)])
    return fit_robustly(
        np.concatenate([landmarks, _ANCHORS]), np.concatenate([shape.mean, _ANCHORS]), weights
    )


def _first_guess(regressed: np.ndarray, heat: Heat, shape: ShapeModel) -> np.ndarray:
    """Trust a heatmap as far as it has one high peak, and the regressor otherwise."""
    clarity = (heat.peaks - heat.second_peaks).clip(0, 1)
    agreed = np.linalg.norm(heat.positions - regressed, axis=1) < _DISAGREEMENT
    trust = (clarity**2 * agreed)[:, None]
    guesses = trust * heat.positions + (1 - trust) * regressed
    deviations = _FIRST_DEVIATION / (_REGRESSOR_TRUST + trust[:, 0])
    return shape.fuse(guesses, round_covariances(deviations)).positions
