"""The live curves of a run. Matplotlib is slow, so it draws them in a thread."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from facemark.training.checkpoint import RoundReport
from facemark_gui import theme
from facemark_gui.background import Background

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_AN_INCH = 100
_ERROR = "Mean error in mm at a person's points, on a case kept out of training"
_UNJUDGED = "No case is kept out, so there is no error to show"
# What each network is learning. Its loss has no unit that means anything to a user.
_STAGES = {
    "voter": "Orienting the scan",
    "regressor": "Overall shape",
    "heatmap": "Finding regions",
    "refiner": "Exact positions",
}
_ABOUT_STAGES = (
    "The four small curves show the mistakes made on the training cases. They should fall."
)


class LearningCurves(QWidget):
    def __init__(self, failed: Callable[[Exception], object]) -> None:
        super().__init__()
        self.background, self.picture = Background(self, failed), QImage()
        self._content: tuple[Sequence[RoundReport], bool] = ([], True)
        self._shown: object = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_curve(self, curve: Sequence[RoundReport], is_judged: bool) -> None:
        self._content = (curve, is_judged)
        wanted = (curve, is_judged, theme.current(), self.size(), self.devicePixelRatioF())
        if wanted != self._shown:
            self._shown = wanted
            self.background.run(lambda _: _picture(*wanted), self._take)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_curve(*self._content)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawImage(QRectF(self.rect()), self.picture)

    def _take(self, picture: QImage) -> None:
        self.picture = picture
        self.update()


def _picture(
    curve: Sequence[RoundReport], is_judged: bool, colours: theme.Theme, size: QSize, ratio: float
) -> QImage:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    inches = (max(size.width(), 300) / _DOTS_AN_INCH, max(size.height(), 300) / _DOTS_AN_INCH)
    figure = Figure(inches, _DOTS_AN_INCH * ratio, layout="constrained")
    _plot(figure, curve, is_judged, colours)
    pixels, (width, height) = FigureCanvasAgg(figure).print_to_buffer()
    return QImage(pixels, width, height, QImage.Format.Format_RGBA8888).copy()


def _plot(
    figure: "Figure", curve: Sequence[RoundReport], is_judged: bool, colours: theme.Theme
) -> None:
    figure.set_facecolor(colours.window)
    figure.supxlabel(_ABOUT_STAGES, color=colours.quiet, fontsize=9)
    panels = figure.subplot_mosaic([["error"] * 4, list(_STAGES)], height_ratios=(3, 2))
    lines = {"error": [report.held_out_mm for report in curve]}
    lines |= {stage: [report.losses.get(stage) for report in curve] for stage in _STAGES}
    titles = dict(_STAGES)
    titles["error"] = _ERROR if is_judged else _UNJUDGED
    if is_judged and curve and curve[-1].held_out_mm is None:
        titles["error"] += " (none to measure yet)"
    times = [report.spent_seconds / 60 for report in curve]
    for name, axes in panels.items():
        values = np.array(lines[name], float)
        axes.plot(times, values, ".-", color=colours.accent if name == "error" else colours.quiet)
        axes.set(xlim=(0, max([1, *times]) * 1.05), facecolor=colours.base)
        axes.set_title(titles[name], loc="left", color=colours.text, fontsize=10)
        axes.set_xlabel("Minutes", color=colours.quiet, fontsize=9)
        axes.tick_params(colors=colours.quiet, labelsize=8)
        axes.spines[:].set_color(colours.line)
        axes.grid(color=colours.line, linewidth=0.5)
        if name != "error" or not np.isfinite(values).any():
            axes.set_yticks([])
        else:
            axes.set_ylim(0, 1.2 * np.nanmax(values) or 1)
