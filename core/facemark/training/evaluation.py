"""Scoring a model against labelled specimens, by the papers' measures and ours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.geometry.alignment import Similarity
from facemark.placing.model import Model
from facemark.placing.options import Method
from facemark.placing.pipeline import place
from facemark.training.examples import Example


@dataclass(frozen=True, eq=False)
class Outcome:
    """One specimen's L landmarks."""

    specimen: str
    errors_mm: np.ndarray  # NaN unless both labelled and placed
    uncertainties_mm: np.ndarray
    labelled: np.ndarray  # bool
    placed: np.ndarray  # bool
    span_mm: float  # what NME divides by; NaN where its ends are not labelled


@dataclass(frozen=True)
class Score:
    """The columns of the report."""

    points: int
    mean_mm: float
    sd_mm: float
    median_mm: float
    p90_mm: float
    p95_mm: float
    p99_mm: float
    max_mm: float
    nme: float
    success_rate: float  # labelled points placed within the threshold
    presence_right: float  # points rightly called present or missing
    within_uncertainty: float
    worst_flagged: float  # of the worst 5% of errors, the share among the most uncertain 15%


def try_example(
    example: Example, model: Model, method: Method, rng: np.random.Generator | None
) -> Outcome:
    """With `rng`, the scan is first put in a random pose."""
    codes = model.protocol.codes
    scan, labels = example.read()
    truth = labels.observed(codes)
    if np.isnan(truth).all():
        raise FacemarkError(f"{example.name} has none of the model's landmarks.")
    if rng is not None:
        vertices = scan.surface.vertices
        shift = np.ptp(vertices, axis=0).max() * rng.standard_normal(3)
        motion = Similarity.of(Rotation.random(rng=rng).as_matrix(), shift=shift)
        scan = replace(scan, surface=Surface(motion(vertices), scan.surface.triangles))
        truth = motion(truth)
    result = place(scan, model, method, labels.unit).landmarks
    millimetres = (result.unit or Unit.MM).millimetres
    labelled = np.isfinite(truth[:, 0])
    ends = model.protocol.span
    spanning = truth[[codes.index(code) for code in ends]] if ends else truth[labelled]
    return Outcome(
        example.name,
        np.linalg.norm(result.positions - truth, axis=1) * millimetres,
        result.uncertainties_mm,
        labelled,
        np.isfinite(result.positions[:, 0]),
        float(pdist(spanning).max() * millimetres) if len(spanning) > 1 else np.nan,
    )


def score(outcomes: Sequence[Outcome], success_mm: float, landmark: int | None = None) -> Score:
    """Over these outcomes, and over all landmarks or one."""
    columns = slice(None) if landmark is None else slice(landmark, landmark + 1)
    errors, uncertainties, labelled, placed = (
        np.array([getattr(outcome, name)[columns] for outcome in outcomes])
        for name in ("errors_mm", "uncertainties_mm", "labelled", "placed")
    )
    relative = errors / np.array([[outcome.span_mm] for outcome in outcomes])
    both = labelled & placed
    errors, uncertainties = errors[both], uncertainties[both]
    median, p90, p95, p99, most = (
        np.percentile(errors, [50, 90, 95, 99, 100]) if both.any() else np.full(5, np.nan)
    )
    flagged = np.argsort(np.argsort(-uncertainties)) < 0.15 * len(errors)
    return Score(
        points=len(errors),
        mean_mm=_mean(errors),
        sd_mm=float(errors.std(ddof=1)) if len(errors) > 1 else np.nan,
        median_mm=median,
        p90_mm=p90,
        p95_mm=p95,
        p99_mm=p99,
        max_mm=most,
        nme=_mean(relative[np.isfinite(relative)]),
        success_rate=(errors <= success_mm).sum() / labelled.sum() if labelled.any() else np.nan,
        presence_right=_mean(labelled == placed),
        within_uncertainty=_mean(errors <= uncertainties),
        worst_flagged=_mean(flagged[errors >= p95]),
    )


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else np.nan
