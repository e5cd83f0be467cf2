"""The colours of parts, and of specimens by a field: alike on screen and in a file."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

# Okabe and Ito's, which colour-blind readers can tell apart, and two more.
_DISTINCT = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7f3c8d", "#8a8a00")
_RAMP = np.array([[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [222, 200, 20]])
_NONE = "#9aa0a8"
# Pale, so that relief and markers still show. The first is that of any bone.
_PART_COLOURS = (
    *("#f1e3c8", "#9ec9f0", "#f2b08a", "#a9dba4", "#d9b3ea"),
    *("#f3df7d", "#8fdad3", "#f2a9c0", "#c4c9d4", "#c9a984"),
)


def part_colour(number: int) -> str:
    return _PART_COLOURS[number % len(_PART_COLOURS)]


def colouring(values: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """A colour for each value, and the legend. Many different numbers get a ramp."""
    counts = Counter(filter(None, values))
    if not counts:
        return [_DISTINCT[0]] * len(values), {}
    if len(counts) > len(_DISTINCT) and (numbers := _numbers(list(counts))) is not None:
        low, span = numbers.min(), np.ptp(numbers) or 1
        colours = dict(zip(counts, map(ramp_colour, (numbers - low) / span), strict=True))
        legend = {
            f"{low + span * share:.4g}": ramp_colour(share) for share in (0, 0.25, 0.5, 0.75, 1)
        }
    else:
        commonest = sorted(value for value, _ in counts.most_common(len(_DISTINCT)))
        legend = colours = dict(zip(commonest, _DISTINCT, strict=False))
    if not all(value in colours for value in values):
        legend = legend | {"other or none" if len(colours) < len(counts) else "none": _NONE}
    return [colours.get(value, _NONE) for value in values], legend


def _numbers(values: list[str]) -> np.ndarray | None:
    try:
        numbers = np.array([float(value.replace(",", ".")) for value in values])
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def ramp(shares: np.ndarray) -> np.ndarray:
    """Colours (N, 3) from dark to bright, for shares (N,) from 0 to 1."""
    stops = np.linspace(0, 1, len(_RAMP))
    return (
        np.stack([np.interp(shares, stops, each) for each in _RAMP.T], 1).round().astype(np.uint8)
    )


def ramp_colour(share: float) -> str:
    return f"#{ramp(np.array([share])).tobytes().hex()}"
