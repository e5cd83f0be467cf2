"""What the window says to the user, without stopping the work for an answer."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QTimer, Signal

from facemark.errors import FacemarkError
from facemark.faults import explain
from facemark_gui.observable import Observable

Buttons = Mapping[str, Callable[[], object]]  # by their words


class Tone(Enum):
    NOTE = auto()
    WARNING = auto()
    ERROR = auto()


@dataclass(frozen=True)
class Message:
    """Stays above the viewer until it is dismissed, or replaced by one on the same topic."""

    text: str  # empty takes the topic's message away
    tone: Tone = Tone.NOTE
    topic: str = "outcome"
    buttons: Buttons = field(default_factory=dict)
    closable: bool = True


class Notifier(Observable):
    """Any thread may call `tell`, `hint` and `fail`."""

    told = Signal(object)  # Message
    cleared = Signal(tuple)  # all messages go, but those on these topics
    hinted = Signal(str)

    def tell(
        self,
        text: str,
        tone: Tone = Tone.NOTE,
        topic: str = "outcome",
        buttons: Buttons | None = None,
        *,
        closable: bool = True,
    ) -> None:
        self.told.emit(Message(text, tone, topic, buttons or {}, closable))

    def hint(self, text: str) -> None:
        """A passing remark, at the foot of the view."""
        self.hinted.emit(text)

    def fail(self, error: Exception) -> None:
        self.tell(explain(error), Tone.ERROR)

    def fail_later(self, error: Exception) -> None:
        """For an error from anywhere. A message resizes the view, which within a paint crashes."""
        QTimer.singleShot(0, self, partial(self.tell, explain(error), Tone.ERROR))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """A fault of the input or the disk in this block becomes a message."""
        try:
            yield
        except FacemarkError as error:
            self.fail(error)
