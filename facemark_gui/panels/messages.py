"""Messages above the viewer. They never block the work, and only the most pressing takes room."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QToolButton, QWidget

from facemark.faults import SENTENCE
from facemark_gui import theme, widgets
from facemark_gui.notices import Message, Tone
from facemark_gui.session import Session

_ICONS = {
    Tone.NOTE: "information-outline",
    Tone.WARNING: "alert-outline",
    Tone.ERROR: "alert-circle",
}
_GOOD_NEWS_MS = 8000
_LONGEST = 700  # characters; the rest is in the tooltip


class Messages(QWidget):
    def __init__(self, session: Session, show_log: Callable[[], object]) -> None:
        super().__init__()
        self._session, self._show_log = session, show_log
        self.shown: dict[str, Message] = {}
        self._strips: dict[str, QFrame] = {}
        self._layout = widgets.column()
        self._layout.setSpacing(0)
        self._faded: set[str] = set()
        self._is_unfolded = False
        self.more = widgets.button("", self._unfold, "link")
        self.more.hide()
        self.setLayout(whole := widgets.column(self._layout, self.more))
        whole.setSpacing(0)
        session.told.connect(self._take)
        session.cleared.connect(self.clear)

    def clear(self, keep: Collection[str] = ()) -> None:
        for topic in set(self.shown) - set(keep):
            self._dismiss(topic)

    def follow_theme(self) -> None:
        for message in [each for each in self.shown.values() if each.topic not in self._faded]:
            self._show(message)

    def _take(self, message: Message) -> None:
        """A new strip resizes the view, so a fault in drawing must not make one each time."""
        if message != self.shown.get(message.topic) or message.topic in self._faded:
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
        self.shown[message.topic], self._strips[message.topic] = message, strip
        if message.tone is Tone.NOTE and message.topic == "outcome" and not message.buttons:
            QTimer.singleShot(_GOOD_NEWS_MS, strip, partial(self._fade, message))
        self._arrange()

    def _arrange(self) -> None:
        """Those that cannot be closed always show; of the others, the gravest and latest."""
        live = [each for each in reversed(self.shown.values()) if each.topic not in self._faded]
        others = sorted((each for each in live if each.closable), key=lambda m: -m.tone.value)
        self._is_unfolded &= len(others) > 1
        folded = [] if self._is_unfolded else others[1:]
        for topic, strip in self._strips.items():
            strip.setVisible(self.shown[topic] in live and self.shown[topic] not in folded)
        self.more.setText(f"{len(folded)} more {'notices' if len(folded) > 1 else 'notice'}")
        self.more.setVisible(bool(folded))

    def _unfold(self) -> None:
        self._is_unfolded = True
        self._arrange()

    def _fade(self, message: Message) -> None:
        if self.shown.get(message.topic) is not message:
            return
        if QApplication.mouseButtons():  # the view must not change its size under a drag
            QTimer.singleShot(_GOOD_NEWS_MS, self, partial(self._fade, message))
        else:
            self._faded.add(message.topic)
            self._arrange()

    def _act(self, act: Callable[[], object]) -> None:
        with self._session.reporting():
            act()

    def _dismiss(self, topic: str) -> None:
        if self.shown.pop(topic, None):
            strip = self._strips.pop(topic)
            strip.hide()
            strip.deleteLater()
            self._faded.discard(topic)
            self._arrange()
