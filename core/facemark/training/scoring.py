"""The one scorer: placed points against labels, by the papers' measures and ours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from facemark.anatomy.protocol import Protocol

SUCCESS_MM = 10.0  # Wang et al.'s threshold
_FLAGGED_SHARE = 0.15  # of the points, the most uncertain: what a quick review would look at


@dataclass(frozen=True, eq=False)
class Outcome:
    """One specimen's L landmarks."""

    specimen: str
    errors_mm: np.ndarray  # NaN unless both labelled and placed
    uncertainties_mm: np.ndarray
    labelled: np.ndarray  # bool
    placed: np.ndarray  # bool
    span_mm: float  # what NME divides by; NaN where its ends are not labelled

    def reordered(self, codes: Sequence[str], wanted: Sequence[str]) -> "Outcome":
        """From the order of `codes` to that of `wanted`. Any other counts as not labelled."""
        row_of = {code: row for row, code in enumerate(codes)}
        rows = [row_of.get(code, -1) for code in wanted]  # -1 is the blank appended below
        return replace(
            self,
            errors_mm=np.append(self.errors_mm, np.nan)[rows],
            uncertainties_mm=np.append(self.uncertainties_mm, np.nan)[rows],
            labelled=np.append(self.labelled, False)[rows],
            placed=np.append(self.placed, False)[rows],
        )

    def only(self, chosen: np.ndarray) -> "Outcome":
        """As if just the `chosen` (L,) landmarks had been labelled and asked for."""
        errors = np.where(chosen, self.errors_mm, np.nan)
        return replace(
            self, errors_mm=errors, labelled=self.labelled & chosen, placed=self.placed & chosen
        )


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


def outcome_of(
    specimen: str,
    protocol: Protocol,
    placed_mm: np.ndarray,
    labels_mm: np.ndarray,
    uncertainties_mm: np.ndarray,
) -> Outcome:
    """Both sets of points are (L, 3) in the protocol's order, and NaN where there is none."""
    labelled, codes = np.isfinite(labels_mm[:, 0]), protocol.codes
    spanning = labels_mm[[codes.index(c) for c in protocol.span] if protocol.span else labelled]
    return Outcome(
        specimen,
        np.linalg.norm(placed_mm - labels_mm, axis=1),
        uncertainties_mm,
        labelled,
        np.isfinite(placed_mm[:, 0]),
        float(pdist(spanning).max()) if len(spanning) > 1 else np.nan,
    )


def score(
    outcomes: Sequence[Outcome], success_mm: float = SUCCESS_MM, landmark: int | None = None
) -> Score:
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
    flagged = np.argsort(np.argsort(-uncertainties)) < _FLAGGED_SHARE * len(errors)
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
