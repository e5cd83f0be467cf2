"""Scaling a model's doubt so that nine errors in ten fall within it."""

from dataclasses import dataclass, replace

import numpy as np

from facemark.placing.judgement import judge
from facemark.placing.locating import locate
from facemark.placing.model import Model
from facemark.placing.recognition import familiarity
from facemark.training.specimens import Specimen

_FEWEST_POINTS = 10


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's result on one specimen; NaN where either it or the labels have no point."""

    errors_mm: np.ndarray  # (L,)
    doubts_mm: np.ndarray  # (L,) before calibration
    familiarity: float


def try_on(specimen: Specimen, model: Model) -> Trial:
    estimate = locate(specimen.pyramid, model)
    if estimate is None:
        nothing = np.full(len(specimen.labels), np.nan)
        return Trial(nothing, nothing, 0)
    verdict = judge(estimate, model)
    errors = np.linalg.norm(verdict.positions - specimen.labels, axis=1)
    return Trial(errors * model.shape.size_mm, verdict.doubts_mm, familiarity(estimate))


def calibrated(
    model: Model, training: list[Specimen], held_out: list[Specimen], cautious: bool = False
) -> Model:
    """Set the scale from the held-out specimens, and tell the card how it was found."""
    trials = [try_on(specimen, model) for specimen in held_out]
    errors, doubts = (
        np.array([[trial.errors_mm, trial.doubts_mm] for trial in trials])
        .reshape(len(trials), 2, len(model.shape.mean))
        .swapaxes(0, 1)
    )
    placed = np.isfinite(errors)
    if placed.sum() < _FEWEST_POINTS:
        scale = _cautious_scale(len(training))
        measured = (
            "Nothing: too few specimens could be kept out of training. The uncertainties are "
            "not calibrated, and are set wide to be cautious."
        )
    else:
        level = 0.9 + 0.1 / (len(trials) + 1)  # a few specimens understate how the next may differ
        scale = float(np.quantile(errors[placed] / doubts[placed], level))
        labelled = sum(np.isfinite(specimen.labels[:, 0]).sum() for specimen in held_out)
        measured = (
            f"On {len(held_out)} specimens kept out of training, {placed.sum()} of {labelled} "
            f"labelled points were placed, a mean {errors[placed].mean():.3g} mm from their "
            "labels. The uncertainties are calibrated on those points."
        )
        if cautious and scale < _cautious_scale(len(training)):
            scale = _cautious_scale(len(training))
            measured += " They are then widened, since those points are weak evidence."
    # A model finds the specimens that taught it more familiar than it will any other.
    usual = [trial.familiarity for trial in trials] or [
        0.7 * try_on(training[0], model).familiarity
    ]
    card = replace(model.card, measured=measured)
    return replace(model, uncertainty_scale=scale, familiarity=float(np.median(usual)), card=card)


def _cautious_scale(specimens: int) -> float:
    """The fewer specimens a refiner has seen, the more it overrates itself."""
    return 1.7 + 1.3 / specimens**0.5
