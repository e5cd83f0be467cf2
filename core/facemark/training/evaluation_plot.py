"""The picture of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from facemark.files import atomic_write
from facemark.training.scoring import Outcome


def save_plot(outcomes: Sequence[Outcome], codes: Sequence[str], path: Path) -> None:
    """The cumulative error curve, and the errors by specimen and by landmark."""
    errors = np.array([outcome.errors_mm for outcome in outcomes])
    figure = Figure(figsize=(max(11, min(40, 0.16 * len(codes))), 8), layout="constrained")
    axes = figure.subplot_mosaic([["curve", "specimen", "specimen"], ["landmark"] * 3])
    ordered = np.sort(errors[np.isfinite(errors)])
    axes["curve"].plot(ordered, 100 * np.arange(1, len(ordered) + 1) / max(1, len(ordered)))
    axes["curve"].set(xlabel="Error (mm)", ylabel="Points within it (%)", ylim=(0, 100))
    axes["curve"].grid(alpha=0.3)
    for name, rows, labels in (
        ("specimen", errors, [outcome.specimen for outcome in outcomes]),
        ("landmark", errors.T, codes),
    ):
        axes[name].boxplot([row[np.isfinite(row)] for row in rows], flierprops={"markersize": 2})
        axes[name].set_xticklabels(labels, rotation=90, fontsize=7, parse_math=False)
        axes[name].set(ylabel="Error (mm)", title=f"By {name}")
    with atomic_write(path) as draft:
        figure.savefig(draft, dpi=110)
