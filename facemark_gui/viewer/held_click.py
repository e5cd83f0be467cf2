"""A click that waits to see whether it is the first half of a double-click."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPointF, QTimer
from PySide6.QtGui import QSinglePointEvent
from PySide6.QtWidgets import QApplication

from facemark_gui.viewer.pointer import GRAB_PIXELS

_KINDS = QEvent.Type
_GOING_ON = (_KINDS.ShortcutOverride, _KINDS.KeyPress, _KINDS.Wheel, _KINDS.Close)


class HeldClick(QObject):
    """Whatever else the user does meanwhile, the click acts first, so it is never lost."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._act: Callable[[], object] | None = None
        self._where = QPointF()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.release)

    @property
    def is_waiting(self) -> bool:
        return self._act is not None

    def hold(self, act: Callable[[], object], on_desktop: QPointF) -> None:
        self.release()
        self._act, self._where = act, on_desktop
        self._timer.start(QApplication.doubleClickInterval())
        if application := QApplication.instance():
            application.installEventFilter(self)

    def drop(self) -> None:
        self._act = None
        self._timer.stop()
        if application := QApplication.instance():
            application.removeEventFilter(self)

    def release(self) -> None:
        if act := self._act:
            self.drop()
            act()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        goes_on = event.type() in _GOING_ON
        if event.type() is _KINDS.MouseButtonPress and isinstance(event, QSinglePointEvent):
            goes_on = (event.globalPosition() - self._where).manhattanLength() > 2 * GRAB_PIXELS
        if goes_on:
            self.release()
        return False
