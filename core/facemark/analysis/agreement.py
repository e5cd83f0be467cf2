"""How well two observers agree."""

from collections.abc import Sequence
from math import nan

import numpy as np

_FEWEST_CASES = 3  # for a correlation


def technical_error(differences: Sequence[float]) -> float:
    """The root of the sum of squares over 2 N."""
    return float(np.sqrt(np.mean(np.square(differences)) / 2))


def intraclass_correlation(values: np.ndarray) -> float:
    """ICC(2,1) of N cases by K observers (N, K): two-way random, absolute agreement, single values.

    Unlike Pearson's, it falls if one observer always measures more. NaN for too few cases.
    """
    cases, observers = values.shape
    if cases < _FEWEST_CASES:
        return nan
    by_case, by_observer = values.mean(1, keepdims=True), values.mean(0)
    residuals = values - by_case - by_observer + values.mean()
    error = (residuals**2).sum() / ((cases - 1) * (observers - 1))
    between, bias = observers * by_case.var(ddof=1), cases * by_observer.var(ddof=1)
    total = between + (observers - 1) * error + observers * (bias - error) / cases
    return float((between - error) / total) if total > 0 else nan
