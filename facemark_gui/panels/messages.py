"""Messages above the viewer. They never block the work, and stay until dealt with."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QToolButton, QWidget

from facemark.faults import SENTENCE
from facemark_gui import theme, widgets
from facemark_gui.session import Message, Session, Tone

_ICONS = {
    Tone.NOTE: "information-outline",
    Tone.WARNING: "alert-outline",
    Tone.ERROR: "alert-circle",
}
_LONGEST = 700  # characters; the rest is in the tooltip


class Messages(QWidget):
    def __init__(self, session: Session, show_log: Callable[[], object]) -> None:
        super().__init__()
        self._session, self._show_log = session, show_log
        self.shown: dict[str, Message] = {}
        self._strips: dict[str, QFrame] = {}
        self._layout = widgets.column()
        self._layout.setSpacing(0)
        self.setLayout(self._layout)
        session.told.connect(self._take)
        session.cleared.connect(self.clear)

    def clear(self, keep: Collection[str] = ()) -> None:
        for topic in set(self.shown) - set(keep):
            self._dismiss(topic)

    def follow_theme(self) -> None:
        for message in list(self.shown.values()):
            self._show(message)

    def _take(self, message: Message) -> None:
        """A new strip resizes the view, so a fault in drawing must not make one each time."""
        if message != self.shown.get(message.topic):
            self._show(message)

    def _show(self, message: Message) -> None:
        self._dismiss(message.topic)
        if not message.text:
            return
        symbol, words = widgets.label(), widgets.label(message.text[:_LONGEST])
        symbol.setPixmap(theme.icon(_ICONS[message.tone]).pixmap(20, 20))
        if len(message.text) > _LONGEST:
            words.setText(f"{words.text()}…")
            words.setToolTip(widgets.tip(message.text))
        layout = widgets.row(symbol, words)
        layout.setContentsMargins(10, 5, 6, 5)
        layout.setStretch(1, 1)
        log = {"Show the log": self._show_log} if SENTENCE in message.text else {}
        for text, act in {**message.buttons, **log}.items():
            layout.addWidget(widgets.button(text, partial(self._act, act)))
        if message.closable:
            close = QToolButton()
            close.setIcon(theme.icon("close"))
            close.setToolTip("Dismiss")
            close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            close.clicked.connect(lambda: self._dismiss(message.topic))
            layout.addWidget(close)
        strip = QFrame()
        strip.setProperty("tone", message.tone.name)
        strip.setLayout(layout)
        self._layout.addWidget(strip)
        strip.show()  # now, or the view below would be drawn at two sizes
        self.shown[message.topic], self._strips[message.topic] = message, strip

    def _act(self, act: Callable[[], object]) -> None:
        with self._session.reporting():
            act()

    def _dismiss(self, topic: str) -> None:
        if self.shown.pop(topic, None):
            strip = self._strips.pop(topic)
            strip.hide()
            strip.deleteLater()
