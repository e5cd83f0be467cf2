"""The 3D view above the slices, and the clipping plane."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QGridLayout, QSplitter, QWidget

from facemark.geometry.orientation import VIEWS
from facemark_gui import widgets
from facemark_gui.session import Session
from facemark_gui.viewer import overlay
from facemark_gui.viewer.framing import head_axes
from facemark_gui.viewer.greys import image_of
from facemark_gui.viewer.scene import Scene
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.sight import Cut
from facemark_gui.viewer.slice_view import SliceView
from facemark_gui.viewer.slices import PLANES, SliceState
from facemark_gui.viewer.view import View

NO_CUT, FROM_THE_EYE = "Nothing", "Near side"
CUT_SIDES = (NO_CUT, FROM_THE_EYE, *VIEWS)
_PRINT_PIXELS = 2000  # across, at least: the width of a page at 300 dots an inch


class Viewer(QSplitter):
    def __init__(self, session: Session) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._session = session
        self._stack = stack = QWidget()
        self.scene = Scene(stack)
        self.scene.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view = View(stack, session, self.scene)
        self.slices, self._strip = SliceState(self, self.view), QWidget()
        self.slice_views = [SliceView(self._strip, self.slices, name) for name in PLANES]
        row = widgets.row(*self.slice_views)
        row.setSpacing(1)
        self._strip.setLayout(row)
        self._strip.setMinimumHeight(120)
        layout = QGridLayout(stack)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.scene.widget, 0, 0)
        layout.addWidget(self.view, 0, 0)
        stack.setMinimumSize(420, 240)
        self.addWidget(stack)
        self.addWidget(self._strip)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(3)
        self.setStretchFactor(0, 1)
        self._cut_side, self._observer = NO_CUT, session.observer
        session.changed.connect(self._refresh)
        self.slices.changed.connect(self._arrange)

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

    def reset_layout(self) -> None:
        self.setSizes([480, 170])

    def cut_away(self, side: str) -> None:
        """Cut just in front of the selected point, or else through the middle."""
        view, self._cut_side = self.view, side
        view.land()
        if side == NO_CUT:
            view.set_cut(None)
        else:
            head = head_axes(self._session)[0]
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

    def turn_light(self, bearing: int) -> None:
        layers, self.view.bearing = self.view.layers, bearing % 360
        with layers.together():
            layers.wanted |= {Show.RAKING}
            layers.announce()

    def print_picture(self, done: Callable[[QImage | None], object]) -> None:
        """Of the enlarged slice, or else of the 3D view, with the marks that it has now.

        `done` is given None if the view changed before the picture was finished.
        """
        if enlarged := [each for each in self.slice_views if each.name == self.slices.enlarged]:
            image = _blank(enlarged[0], math.ceil(_PRINT_PIXELS / enlarged[0].width()))
            with QPainter(image) as painter:
                enlarged[0].paint(painter, for_print=True)
            done(image)
            return
        self.view.land()
        ratio = self.view.devicePixelRatioF()
        tiles = math.ceil(_PRINT_PIXELS / (self.view.width() * ratio))
        marks = _blank(self.view, tiles * ratio)
        with QPainter(marks) as painter:
            painter.setFont(self.view.font())
            overlay.paint(painter, self.view, for_print=True)

        def finish(pixels: np.ndarray | None) -> None:
            if image := None if pixels is None else image_of(pixels):
                with QPainter(image) as painter:
                    painter.drawImage(image.rect(), marks)
            done(image)

        self.scene.print(tiles, finish)

    def _arrange(self) -> None:
        enlarged = self.slices.enlarged
        self._stack.setVisible(not enlarged)
        for each in self.slice_views:
            each.setVisible(enlarged in ("", each.name))

    def _reset(self) -> None:
        """Back to how a case is first shown."""
        self.view.look_from("Front", at_once=True)
        self.slices.show_whole()
        self.cut_away(NO_CUT)

    def shut_down(self) -> None:
        self.scene.close()

    def _refresh(self) -> None:
        self._strip.setVisible(self.view.layers.shows(Show.SLICES))
        before, self._observer = self._observer, self._session.observer
        if before != self._observer and self._session.blind and self._session.viewing:
            self._reset()  # the camera and the cut would give the last point away


def _blank(widget: QWidget, factor: float) -> QImage:
    """A clear image that is painted on in the widget's own coordinates."""
    image = QImage(widget.size() * factor, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    image.setDevicePixelRatio(factor)
    return image
