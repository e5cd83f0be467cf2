"""The live curves of a run."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

from facemark.study.trainer.run import Sample
from facemark_gui import theme

_ERROR = "Mean error on a case kept out of training, in mm"
_UNJUDGED = "No case is kept out, so there is no error to show"
_STAGES = {"voter": "pose", "regressor": "regressor", "heatmap": "heatmaps", "refiner": "refiner"}


class Curves(FigureCanvasQTAgg):
    def __init__(self) -> None:
        super().__init__(Figure(layout="constrained"))
        self._shown: object = None

    def show_curve(self, curve: Sequence[Sample], is_judged: bool) -> None:
        colours = theme.current()
        if (curve, is_judged, colours) == self._shown:
            return
        self._shown = (curve, is_judged, colours)
        self.figure.clear()
        self.figure.set_facecolor(colours.window)
        panels = self.figure.subplot_mosaic([["error"] * 4, list(_STAGES)], height_ratios=(3, 2))
        lines = {"error": [sample.validation_mm for sample in curve]}
        lines |= {stage: [sample.losses.get(stage) for sample in curve] for stage in _STAGES}
        titles = {stage: f"Loss: {name}" for stage, name in _STAGES.items()}
        titles["error"] = _ERROR if is_judged else _UNJUDGED
        if is_judged and curve and curve[-1].validation_mm is None:
            titles["error"] += " (the model finds no point on it yet)"
        times = [sample.seconds / 60 for sample in curve]
        for name, axes in panels.items():
            values = np.array(lines[name], float)
            axes.plot(
                times, values, ".-", color=colours.accent if name == "error" else colours.quiet
            )
            axes.set(xlim=(0, max([1, *times]) * 1.05), facecolor=colours.base)
            axes.set_title(titles[name], loc="left", color=colours.text, fontsize=10)
            axes.set_xlabel("Minutes", color=colours.quiet, fontsize=9)
            axes.tick_params(colors=colours.quiet, labelsize=8)
            axes.spines[:].set_color(colours.line)
            axes.grid(color=colours.line, linewidth=0.5)
            if not np.isfinite(values).any():
                axes.set_yticks([])
            elif name == "error":
                axes.set_ylim(0, 1.2 * np.nanmax(values) or 1)
        self.draw_idle()
