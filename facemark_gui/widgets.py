"""Small widgets, set up once the way that the whole window needs them."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

STRETCH = None  # in a row or column, takes the space that is left
_ENDING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
Part = QWidget | QLayout | None


def label(text: str = "", role: str = "", *, wrap: bool = True) -> QLabel:
    """Always plain text, so that a name with angle brackets stays a name."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    return widget


def tip(text: str) -> str:
    """Plain text for a tooltip, which Qt would otherwise take for HTML."""
    return text and f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>"


def literal(text: str) -> str:
    """Plain text for a menu or button, where & marks a key."""
    return text.replace("&", "&&")


def button(text: str, clicked: Callable[[], object], look: str = "") -> QPushButton:
    """`look` is "primary", "link" or nothing."""
    widget = QPushButton(literal(text))
    widget.clicked.connect(lambda: clicked())
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if look:
        widget.setProperty(look, True)
    return widget


def bound(widget: QAbstractButton, action: QAction) -> QAbstractButton:
    """Make a button or check box stand for an action."""

    def follow() -> None:
        widget.setEnabled(action.isEnabled())
        widget.setChecked(action.isChecked())

    widget.setToolTip(action.toolTip())
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.clicked.connect(action.trigger)
    action.changed.connect(follow)
    follow()
    return widget


def action_button(text: str, action: QAction, look: str = "") -> QPushButton:
    widget = QPushButton(text)
    if look:
        widget.setProperty(look, True)
    bound(widget, action)
    return widget


def drop_down(options: Sequence[str]) -> QComboBox:
    """For a panel: it never takes the keyboard."""
    widget = QComboBox()
    widget.addItems(list(options))
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


class SearchField(QLineEdit):
    """Keeps Return and Esc from the window's keys, and gives the keyboard back after either."""

    def __init__(self) -> None:
        super().__init__(placeholderText="Search", clearButtonEnabled=True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.returnPressed.connect(self.clearFocus)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in _ENDING_KEYS:
            if event.type() is QEvent.Type.ShortcutOverride:
                event.accept()
                return True
            if event.key() == Qt.Key.Key_Escape:
                self.clear()
                self.clearFocus()
        return super().event(event)


class Bar(QProgressBar):
    """Qt repaints at once for each new value, so a burst of them would stall the window."""

    def __init__(self) -> None:
        super().__init__(textVisible=False)
        self._share = 0.0
        self._soon = QTimer(self, singleShot=True, interval=100)
        self._soon.timeout.connect(self._show)

    def fill(self, share: float) -> None:
        self._share = share
        if not self._soon.isActive():
            self._soon.start()

    def _show(self) -> None:
        self.setValue(round(100 * self._share))


def offer(box: QComboBox, options: Sequence[str], current: int) -> None:
    """Leaves an unchanged list alone, since it may be open."""
    if list(options) != [box.itemText(row) for row in range(box.count())]:
        box.clear()
        box.addItems(list(options))
    box.setCurrentIndex(current)


def row(*parts: Part, margin: int = 0) -> QBoxLayout:
    return _lined_up(QHBoxLayout(), parts, margin)


def column(*parts: Part, margin: int = 0) -> QBoxLayout:
    return _lined_up(QVBoxLayout(), parts, margin)


def _lined_up(layout: QBoxLayout, parts: Sequence[Part], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
