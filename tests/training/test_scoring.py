import numpy as np
import pytest

from facemark.training.scoring import Outcome, score


def test_the_papers_measures():
    nan, yes, no = np.nan, True, False
    outcomes = [
        Outcome("a", *map(np.array, ([1, 3, nan], [2, 2, nan], [yes] * 3, [yes, yes, no])), 100),
        Outcome("b", *map(np.array, ([2, 14, nan], [2, 9, nan], *[[yes, yes, no]] * 2)), 50),
    ]
    overall = score(outcomes, success_mm=10)
    assert (overall.points, overall.mean_mm, overall.median_mm, overall.max_mm) == (4, 5, 2.5, 14)
    assert overall.sd_mm == pytest.approx(np.sqrt(110 / 3))
    assert overall.nme == pytest.approx((0.01 + 0.03 + 0.04 + 0.28) / 4)
    assert overall.success_rate == 3 / 5  # a labelled point that was not placed is a failure
    assert overall.presence_right == 5 / 6
    assert (overall.within_uncertainty, overall.worst_flagged) == (0.5, 1)
    assert score(outcomes, 10, landmark=1).mean_mm == 8.5
    assert score(outcomes, 10, landmark=2).points == 0
