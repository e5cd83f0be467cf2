"""The clear sheet over the 3D scene, which takes the mouse and carries the overlay."""

from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from facemark_gui.session import Session
from facemark_gui.viewer import overlay
from facemark_gui.viewer.gestures import gesture_for
from facemark_gui.viewer.pointer import Gesture
from facemark_gui.viewer.same_view import SameView
from facemark_gui.viewer.scene import Scene
from facemark_gui.viewer.viewport import Viewport


class View(Viewport):
    def __init__(self, parent: QWidget, session: Session, scene: Scene) -> None:
        super().__init__(parent, session, scene)
        SameView(self)

    def begin(self, event: QMouseEvent) -> Gesture:
        self._flight.stop()
        return gesture_for(self, event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.session.shown and not self.lags:
            with QPainter(self) as painter:
                overlay.paint(painter, self)
