"""How far the running training has come."""

import time

from PySide6.QtCore import QObject, QTimer

from facemark.app.training.tasks import LEARNING
from facemark.training.checkpoint import RoundReport
from facemark_gui.observable import Observable, Observed


class RunProgress(Observable):
    """It changes every second, so only its own few widgets follow it."""

    curve = Observed[tuple[RoundReport, ...]](())
    step = Observed("")  # empty while no process is at work

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._since = 0.0  # the latest step or round
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self.announce)

    @property
    def spent_seconds(self) -> float:
        saved = self.curve[-1].spent_seconds if self.curve else 0
        return saved + (self.step == LEARNING) * (time.monotonic() - self._since)

    def enter(self, step: str) -> None:
        self._since, self.step = time.monotonic(), step
        self._clock.start() if step == LEARNING else self._clock.stop()

    def extend(self, report: RoundReport) -> None:
        self._since, self.curve = time.monotonic(), (*self.curve, report)
