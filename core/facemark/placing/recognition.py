"""Whether a scan is what the model knows."""

from facemark.placing.locating import Estimate
from facemark.placing.model import Model

_HANDFUL = 8
_LEAST_FAMILIARITY = 0.5  # of that of the model's own specimens
_TOUCHING = 0.03  # in sizes: a landmark this near the surface ought to be seen


def familiarity(estimate: Estimate) -> float:
    """The mean evidence for the landmarks that the pose puts on the surface.

    A few points fit almost anything, so each one short of a handful counts as no evidence.
    """
    touching = estimate.view.gaps(estimate.fusion.positions) < _TOUCHING
    handful = min(_HANDFUL, len(touching) / 2)
    return float(estimate.evidence[touching].sum() / max(touching.sum(), handful))


def recognised(estimate: Estimate, model: Model) -> bool:
    return familiarity(estimate) > _LEAST_FAMILIARITY * model.familiarity
