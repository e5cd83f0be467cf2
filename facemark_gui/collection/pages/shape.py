"""Principal components, what stands out, and the shapes in 3D."""

from collections.abc import Callable, Mapping

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QLabel, QSlider, QWidget

from facemark.analysis.shape.collection import ShapeAnalysis
from facemark.analysis.shape.outliers import Outlier
from facemark.app.collection import measurement_codes
from facemark.app.shape_surfaces import MOST_COMPONENTS, MeanShape, Overlay
from facemark.reports.colouring import colouring, ramp_colour
from facemark.study.case import Case
from facemark_gui import widgets
from facemark_gui.collection.listing import CaseListing
from facemark_gui.collection.pages.scatter import Scatter
from facemark_gui.collection.pages.shape_view import ShapeView
from facemark_gui.collection.shapes import Shapes
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session
from facemark_gui.table import Table

_STEPS, _DEVIATIONS = 10, 3  # of the slider: to a standard deviation, and to each side
_MOST_NOTES = 3


class ShapePage(Panel):
    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        listing: CaseListing,
        shapes: Shapes,
        open_case: Callable[[Case, str | None], object],
    ) -> None:
        super().__init__(session)
        self._listing, self._shapes, self._open_case = listing, shapes, open_case
        halves = widgets.row(self._make_statistics(actions), self._make_view(), margin=10)
        for control in (self.estimate, self.same_size, self.slider):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        halves.setSpacing(16)
        self.setLayout(halves)

    def refresh(self) -> None:
        shapes = self._shapes
        shapes.update()
        analysis, study = shapes.analysis, self._session.study
        count = min(len(analysis.components.variances), MOST_COMPONENTS) if analysis else 0
        names = [f"PC{number}" for number in range(1, count + 1)]
        for box, first in ((self.across, 0), (self.up, 1), (self.component, 0)):
            wanted = box.currentIndex() if box.count() > 1 else first
            widgets.offer(box, names, min(wanted, count - 1))
        columns = [*(study.field_names if study else ()), *measurement_codes(self._listing.rows)]
        row = columns.index(shapes.colour_by) + 1 if shapes.colour_by in columns else 0
        widgets.offer(self.colour, ["Nothing", *columns], row)
        self.estimate.setChecked(shapes.estimate)
        self.outliers.show_rows(analysis.outliers if analysis else ())
        self.outliers.setVisible(bool(analysis and analysis.outliers))
        self.summary.setText(_summary(analysis) if analysis else shapes.problem or "Working…")
        notes = shapes.notes if analysis else []
        more = [f"And {len(notes) - _MOST_NOTES} more."] * (len(notes) > _MOST_NOTES)
        self.notes.setText(" ".join([note[:200] for note in notes[:_MOST_NOTES]] + more))
        self.notes.setToolTip(widgets.tip("\n".join(notes[:50])))
        self._plot()
        self._refresh_view()

    def _make_statistics(self, actions: Mapping[str, QAction]) -> QWidget:
        self.across, self.up, self.colour = (widgets.drop_down(()) for _ in range(3))
        self.colour.setMinimumWidth(130)
        for box in (self.across, self.up):
            box.activated.connect(self._plot)
        self.colour.activated.connect(self._choose_colour)
        self.estimate = QCheckBox("Estimate missing points")
        self.estimate.clicked.connect(lambda is_on: setattr(self._shapes, "estimate", is_on))
        self.scatter = Scatter()
        self.scatter.picked.connect(lambda row: self._open_case(self._shapes.cases[row], None))
        self.summary, self.notes = widgets.label(role="heading"), widgets.label(role="quiet")
        self.outliers = Table(("Case", "What stands out"), self._cells, stretched=1)
        self.outliers.setFixedHeight(140)
        self.outliers.picked.connect(self._jump)
        save = widgets.action_button("Save…", actions["save_shapes"])
        controls = (self.across, self.up, widgets.label("Colour by", wrap=False), self.colour)
        top = widgets.row(*controls, widgets.STRETCH, self.estimate, save)
        layout = widgets.column(top, self.scatter, self.summary, self.outliers, self.notes)
        layout.setStretch(1, 1)
        (half := QWidget()).setLayout(layout)
        return half

    def _make_view(self) -> QWidget:
        self.mode = widgets.drop_down(("The mean along", "Overlay"))
        self.component, self.first, self.second = (widgets.drop_down(()) for _ in range(3))
        self.same_size = QCheckBox("Same size")
        for box in (self.mode, self.first, self.second):
            box.activated.connect(self._choose_pair)
        self.same_size.clicked.connect(lambda is_on: setattr(self._shapes, "same_size", is_on))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(-_STEPS * _DEVIATIONS, _STEPS * _DEVIATIONS)
        self.slider.valueChanged.connect(self._warp)
        self.component.activated.connect(self._warp)
        self.deviations = widgets.label(wrap=False)
        self.view, self.caption, self.key = ShapeView(), widgets.label(role="quiet"), QLabel()
        self._of_mean = (self.component, self.slider, self.deviations)
        self._of_pair = (self.first, self.second, self.same_size, self.key)
        top = widgets.row(self.mode, *self._of_mean, self.first, self.second, self.same_size)
        layout = widgets.column(top, self.view, self.key, self.caption)
        layout.setStretch(1, 1)
        (half := QWidget()).setLayout(layout)
        return half

    def _plot(self) -> None:
        if (analysis := self._shapes.analysis) is None:
            self.scatter.plot(np.empty((0, 2)), (), (), {}, (), ("", ""))
            return
        axes, shares = (
            [box.currentIndex() for box in (self.across, self.up)],
            analysis.components.shares,
        )
        across, up = (f"PC{axis + 1} ({shares[axis]:.1%})" for axis in axes)
        odd = dict.fromkeys(each.row for each in analysis.outliers)
        points, colours = analysis.components.scores[:, axes], colouring(self._shapes.groups())
        self.scatter.plot(points, analysis.specimens, *colours, odd, (across, up))

    def _refresh_view(self) -> None:
        shapes, pair = self._shapes, self._shapes.pair
        self.mode.setCurrentIndex(bool(pair))
        self.mode.setEnabled(bool(shapes.analysis))
        for place, box in enumerate((self.first, self.second)):
            row = shapes.cases.index(pair[place]) if pair else place
            widgets.offer(box, [case.name for case in shapes.cases], row)
        for widget in (*self._of_mean, *self._of_pair):
            widget.setVisible((widget in self._of_pair) == bool(pair))
        self.view.show_surfaces(surfaces := shapes.surfaces)
        waiting = "Reading the scans…" if shapes.analysis else ""
        self.caption.setText(
            _caption(surfaces, pair) if surfaces else shapes.surface_problem or waiting
        )
        self.key.setText(_key(surfaces) if isinstance(surfaces, Overlay) else "")
        self._warp()

    def _warp(self) -> None:
        deviations = self.slider.value() / _STEPS
        self.deviations.setText(f"{deviations:+.1f} SD")
        self.view.warp(self.component.currentIndex(), deviations)

    def _choose_colour(self, row: int) -> None:
        self._shapes.colour_by = self.colour.itemText(row) if row else ""

    def _choose_pair(self) -> None:
        first, second = (self._shapes.cases[b.currentIndex()] for b in (self.first, self.second))
        self._shapes.pair = (first, second) if self.mode.currentIndex() else None

    def _cells(self, outlier: Outlier) -> tuple[str, str]:
        assert self._shapes.analysis
        return self._shapes.analysis.specimens[outlier.row], self._shapes.analysis.describe(outlier)

    def _jump(self, outlier: Outlier) -> None:
        self._open_case(self._shapes.cases[outlier.row], next(iter(outlier.codes), None))


def _summary(analysis: ShapeAnalysis) -> str:
    size = f"{len(analysis.specimens):,} cases, {len(analysis.codes)} landmarks."
    if count := len({each.row for each in analysis.outliers}):
        return f"{size} {count} to check: a click goes to the place."
    return f"{size} None stands out." if analysis.is_checked else size


def _caption(surfaces: MeanShape | Overlay, pair: tuple[Case, Case] | None) -> str:
    if isinstance(surfaces, Overlay) and pair:
        return (
            f"{pair[0].name}, coloured by its distance from {pair[1].name}, the faint one. "
            f"They are laid together by {surfaces.shared} landmarks. The median distance is "
            f"{np.median(surfaces.gaps):.2g} {surfaces.unit}."
        )
    if isinstance(surfaces, MeanShape) and surfaces.template:
        return (
            f"The surface of {surfaces.template}, bent to fit the landmarks. Only they are "
            "statistics: between them it keeps that case's own features."
        )
    return "No scan could be read, so the landmarks are shown alone."


def _key(overlay: Overlay) -> str:
    """Rich text, which holds none of the user's."""
    blocks = (f"<span style='color:{ramp_colour(each)}'>█</span>" for each in np.linspace(0, 1, 24))
    return f"0 {''.join(blocks)} {overlay.scale_end:g} {overlay.unit} or more"
