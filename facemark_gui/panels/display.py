"""Switches for what the viewer draws, and the clipping plane."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QSlider, QWidget

from facemark_gui import widgets
from facemark_gui.session import Session
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.slices import BY_HAND
from facemark_gui.viewer.viewer import CUT_SIDES, Viewer

_STEPS = 500
_SWITCHES = {  # in rows of two; the View menu has the rest
    Show.LABELS: "Labels",
    Show.FAR: "Far side",
    Show.RELIEF: "Relief",
    Show.RAKING: "Raking light",
    Show.COLOURS: "Colours",
    Show.PEGS: "Tissue pegs",
    Show.DENSITY: "CT density",
    Show.SKIN: "Skin",
    Show.SLICES: "CT slices",
}
_OF_A_CT = (Show.DENSITY, Show.SKIN, Show.SLICES)


class DisplayPanel(QWidget):
    def __init__(self, session: Session, viewer: Viewer, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, self._viewer = session, viewer
        self.switches = {
            option: widgets.bound(QCheckBox(text), actions[option.name.lower()])
            for option, text in _SWITCHES.items()
        }
        grid = QGridLayout()
        grid.setVerticalSpacing(4)
        for place, switch in enumerate(self.switches.values()):
            grid.addWidget(switch, *divmod(place, 2))
        self.bearing = _slider(360, viewer.turn_light)
        self.grey_window = widgets.drop_down([])
        self.grey_window.setPlaceholderText(BY_HAND)
        self.grey_window.textActivated.connect(viewer.slices.use_preset)
        self.cut_side = widgets.drop_down(CUT_SIDES)
        self.cut_side.textActivated.connect(viewer.cut_away)
        self.cut_depth = _slider(_STEPS, lambda step: viewer.slide_cut(step / _STEPS))
        self.threshold = widgets.action_button("", actions["threshold"])
        self._form = QFormLayout(verticalSpacing=4)
        for text, field in (
            ("Light from", self.bearing),
            ("Window", self.grey_window),
            ("Threshold", self.threshold),
            ("Cut away", self.cut_side),
            ("Depth", self.cut_depth),
        ):
            self._form.addRow(text, field)
        self.setLayout(widgets.column(grid, self._form, margin=8))
        self.setSizePolicy(self.sizePolicy().horizontalPolicy(), self.sizePolicy().Policy.Fixed)
        session.changed.connect(self._refresh)
        viewer.slices.changed.connect(self._follow_slices)

    def _refresh(self) -> None:
        shown, viewer, layers = self._session.shown, self._viewer, self._viewer.view.layers
        self.cut_side.setEnabled(self._session.viewing)
        self.cut_side.setCurrentText(viewer.cut_side)
        self.cut_depth.setValue(round(viewer.cut_share * _STEPS))
        self.bearing.setValue(viewer.view.bearing)
        threshold = shown.scan.threshold if shown else None
        self.threshold.setText(f"{threshold or 0:.4g}…")
        for option in _OF_A_CT:
            self.switches[option].setVisible(threshold is not None)
        self._form.setRowVisible(self.bearing, layers.shows(Show.RAKING))
        self._form.setRowVisible(self.grey_window, layers.shows(Show.SLICES))
        self._form.setRowVisible(self.threshold, threshold is not None)
        self._form.setRowVisible(self.cut_depth, viewer.view.cut is not None)

    def _follow_slices(self) -> None:
        slices, box = self._viewer.slices, self.grey_window
        names = list(slices.scale.windows) if slices.scale else []
        widgets.offer(box, names, names.index(slices.preset) if slices.preset in names else -1)


def _slider(steps: int, moved: Callable[[int], object]) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setMaximum(steps)
    slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    slider.actionTriggered.connect(lambda: moved(slider.sliderPosition()))
    return slider
