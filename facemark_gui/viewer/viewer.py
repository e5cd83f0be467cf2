"""The 3D view above the slices, and the clipping plane."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSplitter, QWidget

from facemark.geometry.orientation import VIEWS
from facemark_gui.session import Session
from facemark_gui.viewer.layers import Show
from facemark_gui.viewer.scene import Scene
from facemark_gui.viewer.sight import Cut
from facemark_gui.viewer.slices import Slices
from facemark_gui.viewer.view import View

NO_CUT, FROM_THE_EYE = "Nothing", "Near side"
CUT_SIDES = (NO_CUT, FROM_THE_EYE, *VIEWS)


class Viewer(QSplitter):
    def __init__(self, session: Session) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._session = session
        stack = QWidget()
        self.scene = Scene(stack)
        self.scene.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view = View(stack, session, self.scene)
        self.slices = Slices(session)
        layout = QGridLayout(stack)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.scene.widget, 0, 0)
        layout.addWidget(self.view, 0, 0)
        stack.setMinimumSize(420, 240)
        self.addWidget(stack)
        self.addWidget(self.slices)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(3)
        self.setStretchFactor(0, 1)
        self.setSizes([480, 170])
        self._cut_side, self._observer = NO_CUT, session.observer
        session.changed.connect(self._refresh)

    @property
    def cut_side(self) -> str:
        cut = self.view.cut
        return NO_CUT if not cut else FROM_THE_EYE if cut.passing else self._cut_side

    @property
    def cut_share(self) -> float:
        """How much of the specimen's depth is cut away, from 0 to 1."""
        if not (cut := self.view.cut):
            return 0.5
        heights = cut.heights(self.view.sight.mesh.outline)
        return float(-heights.min() / np.ptp(heights))

    def cut_away(self, side: str) -> None:
        """Cut just in front of the selected point, or else through the middle."""
        view, self._cut_side = self.view, side
        view.land()
        if side == NO_CUT:
            view.set_cut(None)
        else:
            head = view.head_axes()[0]
            eye = view.camera.eye if side == FROM_THE_EYE else np.array(VIEWS[side][0]) @ head
            if (point := self._session.position) is None:
                view.set_cut(Cut(view.sight.mesh.centre, -eye))
            else:
                view.set_cut(view.sight.cut_in_front(point, eye, passing=side == FROM_THE_EYE))

    def toggle_cut(self) -> None:
        self.cut_away(NO_CUT if self.view.cut else FROM_THE_EYE)

    def slide_cut(self, share: float) -> None:
        if cut := self.view.cut:
            heights = cut.heights(self.view.sight.mesh.outline)
            shift = heights.min() + share * np.ptp(heights)
            self.view.set_cut(replace(cut, origin=cut.origin + shift * cut.normal))
            self.view.move_camera(self.view.camera)

    def _reset(self) -> None:
        """Back to how a case is first shown."""
        self.view.look_from("Front", at_once=True)
        self.slices.show_whole()
        self.cut_away(NO_CUT)

    def shut_down(self) -> None:
        self.scene.close()

    def _refresh(self) -> None:
        self.slices.setVisible(self.view.layers.shows(Show.SLICES))
        before, self._observer = self._observer, self._session.observer
        if before != self._observer and self._session.blind and self._session.viewing:
            self._reset()  # the camera and the cut would give the last point away
