"""Scaling a model's doubt so that nine errors in ten fall within it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from facemark.placing.judgement import judge
from facemark.placing.locating import locate
from facemark.placing.mean_surface import MeanSurface
from facemark.placing.model import Model
from facemark.placing.recognition import familiarity
from facemark.training.scoring import Outcome, outcome_of, score
from facemark.training.specimens import TrainingSpecimen
from facemark.words import counted

_FEWEST_POINTS = 10
_UNSEEN_FAMILIARITY = 0.7  # of a new specimen, against one that taught the model
_FEWEST_SPECIMENS = 3  # fewer say too little of how the next may differ
UNDERTRAINED = (
    " It found under half of the labelled points when it was tried, so it will refuse many scans. "
    "Train it for longer, or on more specimens."
)


@dataclass(frozen=True, eq=False)
class Trial:
    outcome: Outcome  # its uncertainties are not yet calibrated
    familiarity: float
    evidence: np.ndarray  # (L,) NaN where a landmark was not placed


def try_on(specimen: TrainingSpecimen, model: Model, unscored: Collection[str] = ()) -> Trial:
    """On the samples alone, which is quick: the points are not projected onto the mesh."""
    count, size_mm = len(specimen.labels), model.shape.size_mm
    positions, doubts_mm, familiar = np.full((count, 3), np.nan), np.full(count, np.nan), 0.0
    evidence = doubts_mm
    if estimate := locate(specimen.pyramid, model):
        verdict = judge(estimate, model)
        positions, doubts_mm, familiar = verdict.positions, verdict.doubts_mm, familiarity(estimate)
        evidence = np.where(np.isfinite(doubts_mm), estimate.evidence, np.nan)
    placed_mm, labels_mm = positions * size_mm, specimen.labels * size_mm
    outcome = outcome_of(specimen.name, model.protocol, placed_mm, labels_mm, doubts_mm)
    return Trial(outcome.only(~np.isin(model.protocol.codes, list(unscored))), familiar, evidence)


def calibrated(
    model: Model,
    training: list[TrainingSpecimen],
    held_out: list[TrainingSpecimen],
    from_model: Mapping[str, Collection[str]] | None = None,
    specimens: int | None = None,
) -> Model:
    """Set the scale from the held-out specimens, and tell the card how it was found.

    `from_model` has each specimen's labels that a model placed. They are easy for that model's
    heir, so they are not scored. `specimens` is their number, where some are parts of one.
    """
    specimens = specimens or len(held_out)
    unscored = [(from_model or {}).get(specimen.name, ()) for specimen in held_out]
    trials = [try_on(s, model, codes) for s, codes in zip(held_out, unscored, strict=True)]
    outcomes = [trial.outcome for trial in trials]
    result = score(outcomes) if outcomes else None
    if result is None or result.points < _FEWEST_POINTS:
        scale = _cautious_scale(len(training))
        measured = (
            "Nothing: too few labels that could test it were kept out of training. The "
            "uncertainties are not calibrated, and are set wide to be cautious."
        )
    else:
        ratios = [outcome.errors_mm / outcome.uncertainties_mm for outcome in outcomes]
        scale = float(np.nanquantile(ratios, calibration_level(specimens)))
        labelled = sum(outcome.labelled.sum() for outcome in outcomes)
        measured = (
            f"On {counted(specimens, 'specimen')} kept out of training, "
            f"{result.points} of {labelled} labelled points were placed, a mean "
            f"{result.mean_mm:.3g} mm from their labels. The uncertainties are calibrated on "
            "those points."
        )
        is_weak = any(unscored) or specimens < _FEWEST_SPECIMENS
        if is_weak and scale < _cautious_scale(len(training)):
            scale = _cautious_scale(len(training))
            measured += " They are then widened, since those points are weak evidence."
    if any(unscored):
        measured += " Labels that a model had placed are not counted."
    model = replace(model, uncertainty_scale=scale, card=replace(model.card, measured=measured))
    return _with_recognition(model, training, trials)


def calibration_level(specimens: int) -> float:
    """The share of their errors to cover. A few specimens understate how the next may differ."""
    return 0.9 + 0.1 / (specimens + 1)


def _with_recognition(model: Model, training: list[TrainingSpecimen], trials: list[Trial]) -> Model:
    """Add what tells the model's own anatomy, whole or in pieces, from other things."""
    share = 1 if trials else _UNSEEN_FAMILIARITY
    trials = trials or [try_on(training[0], model)]
    placed = np.concatenate([each.outcome.placed[each.outcome.labelled] for each in trials])
    if 2 * placed.sum() < len(placed):
        model = replace(
            model, card=replace(model.card, measured=model.card.measured + UNDERTRAINED)
        )
    familiar = share * float(np.median([trial.familiarity for trial in trials]))
    evidence = np.ma.median(np.ma.masked_invalid([trial.evidence for trial in trials]), 0)
    surface = model.mean_surface
    if surface is None and training:
        clouds = [each.pyramid.levels[1].moved(each.pose) for each in training]
        surface = MeanSurface.of(clouds, model.shape.mean)
    usual = (share * evidence).filled(familiar)
    return replace(model, familiarity=familiar, usual_evidence=usual, mean_surface=surface)


def _cautious_scale(specimens: int) -> float:
    """The fewer specimens a refiner has seen, the more it overrates itself."""
    return 1.7 + 1.3 / specimens**0.5
