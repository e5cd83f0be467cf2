"""The plots of a shape analysis, as pictures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from facemark.analysis.shape.collection import ShapeAnalysis
from facemark.files import atomic_write
from facemark.reports.colouring import colouring
from facemark.reports.fonts import plot_families

_MOST_NAMED = 12
_ALERT = "#d55e00"


def write_components(analysis: ShapeAnalysis, groups: Sequence[str], path: Path) -> None:
    scores = np.pad(analysis.components.scores[:, :2], [(0, 0), (0, 1)])[:, :2]
    shares = np.append(analysis.components.shares, 0)
    colours, legend = colouring(groups or [""] * len(scores))
    with _plot(analysis, legend, path) as axes:
        axes.axhline(color="0.85", lw=0.8, zorder=0)
        axes.axvline(color="0.85", lw=0.8, zorder=0)
        for colour in dict.fromkeys(colours):
            axes.plot(*scores[np.equal(colours, colour)].T, "o", color=colour, **_dots(analysis))
        _name_outliers(axes, analysis, scores)
        axes.set(xlabel=f"PC1 ({shares[0]:.1%})", ylabel=f"PC2 ({shares[1]:.1%})")
        axes.set_aspect("equal", "datalim")
        if legend:
            keys = [Line2D([], [], ls="", marker="o", color=each) for each in legend.values()]
            axes.legend(keys, legend, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def write_distances(analysis: ShapeAnalysis, path: Path) -> None:
    ranks = np.argsort(np.argsort(-analysis.distances)) + 1
    points = np.c_[ranks, analysis.distances]
    with _plot(analysis, (), path) as axes:
        axes.plot(*points.T, "o", color="#0072b2", **_dots(analysis))
        _name_outliers(axes, analysis, points)
        axes.set(xlabel="Specimens, farthest first", ylabel="Procrustes distance from the mean")
        axes.set_ylim(bottom=0)


@contextmanager
def _plot(analysis: ShapeAnalysis, words: Sequence[str] | dict, path: Path) -> Iterator[Axes]:
    shown = "".join([*words, *(analysis.specimens[row] for row in _named(analysis))])
    with matplotlib.rc_context({"font.family": plot_families(shown), "text.parse_math": False}):
        figure = Figure((7.5, 5.5), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(f"{len(analysis.specimens):,} specimens, {len(analysis.codes)} landmarks")
        yield axes
        with atomic_write(path) as draft:
            figure.savefig(draft, dpi=200, pil_kwargs={"compress_level": 1})


def _dots(analysis: ShapeAnalysis) -> dict[str, Any]:
    return {"ms": 6 if len(analysis.specimens) < 300 else 2.5, "mew": 0, "alpha": 0.85}


def _named(analysis: ShapeAnalysis) -> list[int]:
    return list(dict.fromkeys(each.row for each in analysis.outliers))[:_MOST_NAMED]


def _name_outliers(axes: Axes, analysis: ShapeAnalysis, points: np.ndarray) -> None:
    for row in _named(analysis):
        axes.plot(*points[row], "o", ms=10, mfc="none", mec=_ALERT)
        name = analysis.specimens[row][:30]
        axes.annotate(name, points[row], (7, 3), textcoords="offset points", fontsize=8)
