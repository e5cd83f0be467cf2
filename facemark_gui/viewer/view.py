"""The clear sheet over the 3D scene, which takes the mouse and carries the overlay."""

from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from facemark.anatomy.protocol import Landmark
from facemark_gui.background import Background
from facemark_gui.session import Session
from facemark_gui.viewer import overlay
from facemark_gui.viewer.example import example_picture, has_example
from facemark_gui.viewer.gestures import gesture_for
from facemark_gui.viewer.pointer import Gesture
from facemark_gui.viewer.same_view import SameView
from facemark_gui.viewer.scene import Scene
from facemark_gui.viewer.viewport import Viewport


class View(Viewport):
    def __init__(self, parent: QWidget, session: Session, scene: Scene) -> None:
        super().__init__(parent, session, scene)
        SameView(self)
        self.examples = Background(self, session.fail)
        self._example_of: Landmark | None = None
        session.changed.connect(self._follow_landmark)

    def begin(self, event: QMouseEvent) -> Gesture:
        self._flight.stop()
        return gesture_for(self, event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.session.shown and not self.lags:
            with QPainter(self) as painter:
                overlay.paint(painter, self)

    def _follow_landmark(self) -> None:
        if (landmark := self.session.landmark) != self._example_of:
            self._example_of, self.example = landmark, None
            self.examples.cancel()
            if landmark and has_example(landmark):
                self.examples.run(lambda _: example_picture(landmark.code), self._show_example)

    def _show_example(self, picture: QImage) -> None:
        self.example = picture
        if not self.lags:
            self.update()
