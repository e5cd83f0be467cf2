"""The clear sheet over the 3D scene, which takes the mouse and carries the overlay."""

from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent

from facemark_gui.viewer import overlay
from facemark_gui.viewer.gestures import gesture_for
from facemark_gui.viewer.pointer import Gesture
from facemark_gui.viewer.viewport import Viewport


class View(Viewport):
    def begin(self, event: QMouseEvent) -> Gesture:
        self._flight.stop()
        return gesture_for(self, event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.session.shown:
            with QPainter(self) as painter:
                overlay.paint(painter, self)
