"""Mouse gestures as generators: one runs from a press to its release."""

from collections.abc import Generator
from contextlib import suppress

import numpy as np
from PySide6.QtCore import QElapsedTimer, QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QSinglePointEvent
from PySide6.QtWidgets import QApplication, QWidget

# Is sent each position of the cursor, and None at the release.
Gesture = Generator[None, np.ndarray | None, None]

_CLICK_PIXELS = 4.0
GRAB_PIXELS = 9.0


class GestureWidget(QWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._gesture: Gesture | None = None
        self._button = Qt.MouseButton.NoButton
        self._since_activation = QElapsedTimer()
        self._last_press, self._is_repeat = (-np.inf, np.zeros(2)), False
        self.setMouseTracking(True)

    @property
    def holding(self) -> bool:
        return self._gesture is not None

    @property
    def just_activated(self) -> bool:
        """A click that only brings the window to the front must not place a point."""
        return self._since_activation.isValid() and self._since_activation.elapsed() < 300

    @property
    def click_counts(self) -> bool:
        """A double or a triple click is one action, that of its first click."""
        return not (self.just_activated or self._is_repeat)

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.WindowActivate:
            self._since_activation.start()
        return super().event(event)

    def begin(self, event: QMouseEvent) -> Gesture:
        raise NotImplementedError

    def hover(self, screen: np.ndarray) -> None:
        """The cursor moved with no button held."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() != event.button():
            return  # a second button during a gesture
        self._abandon()
        (time, screen), self._last_press = self._last_press, (event.timestamp(), screen_of(event))
        is_soon = 0 <= event.timestamp() - time < QApplication.doubleClickInterval()
        is_near = np.linalg.norm(screen_of(event) - screen) <= GRAB_PIXELS
        self._is_repeat = event.type() is QEvent.Type.MouseButtonDblClick or (
            is_soon and bool(is_near)
        )
        self._gesture, self._button = self.begin(event), event.button()
        self._send(None, first=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & self._button:
            self._abandon()  # another window took the release
        if self._gesture:
            self._send(screen_of(event))
        else:
            self.hover(screen_of(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == self._button:
            self._send(None)

    def _send(self, screen: np.ndarray | None, *, first: bool = False) -> None:
        if gesture := self._gesture:
            if screen is None and not first:
                self._gesture = None
            with suppress(StopIteration):
                gesture.send(screen)

    def _abandon(self) -> None:
        if self._gesture:
            self._gesture.close()
            self._gesture = None


def until_moved(start: np.ndarray) -> Generator[None, np.ndarray | None, np.ndarray | None]:
    """Gives the position at which a press becomes a drag, or None if it was a click."""
    while (screen := (yield)) is not None:
        if np.linalg.norm(screen - start) >= _CLICK_PIXELS:
            return screen
    return None


def screen_of(event: QSinglePointEvent) -> np.ndarray:
    return np.array([event.position().x(), event.position().y()])


def with_shift(event: QSinglePointEvent) -> bool:
    return bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)


def qpoint(screen: np.ndarray) -> QPointF:
    return QPointF(screen[0], screen[1])
