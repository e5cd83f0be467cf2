"""Switches for what the viewer draws, and the clipping plane."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from facemark_gui import widgets
from facemark_gui.session import Session
from facemark_gui.viewer.layers import Show
from facemark_gui.viewer.viewer import CUT_SIDES, Viewer

_STEPS = 500


class DisplayPanel(QWidget):
    def __init__(self, session: Session, viewer: Viewer, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, self._viewer = session, viewer
        self.switches = {
            option: widgets.bound(QCheckBox(option.value), actions[option.name.lower()])
            for option in Show
        }
        self.cut_side = widgets.drop_down(CUT_SIDES)
        self.cut_side.textActivated.connect(viewer.cut_away)
        self.cut_depth = QSlider(Qt.Orientation.Horizontal)
        self.cut_depth.setMaximum(_STEPS)
        self.cut_depth.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.cut_depth.actionTriggered.connect(
            lambda: viewer.slide_cut(self.cut_depth.sliderPosition() / _STEPS)
        )
        self.threshold = widgets.action_button("", actions["threshold"])
        cut = widgets.row(widgets.label("Cut away", wrap=False), self.cut_side)
        layout = widgets.column(
            *self.switches.values(), cut, self.cut_depth, self.threshold, margin=8
        )
        layout.setSpacing(4)
        self.setLayout(layout)
        self.setSizePolicy(self.sizePolicy().horizontalPolicy(), self.sizePolicy().Policy.Fixed)
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        shown, viewer = self._session.shown, self._viewer
        self.cut_side.setEnabled(self._session.viewing)
        self.cut_side.setCurrentText(viewer.cut_side)
        self.cut_depth.setEnabled(self._session.viewing and viewer.view.cut is not None)
        self.cut_depth.setValue(round(viewer.cut_share * _STEPS))
        threshold = shown.scan.threshold if shown else None
        self.threshold.setText(
            "Threshold…" if threshold is None else f"Threshold: {threshold:.4g}…"
        )
