"""The length of a scale bar, on screen and in a report."""

import math


def round_length(most: float) -> float:
    """The greatest of 1, 2, 5, 10, 20... that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(step * power for step in (1, 2, 5) if step * power <= most * 1.0001)
