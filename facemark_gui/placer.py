"""Auto-placing in a child process, so that neither a crash nor a cancel there costs any work."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from facemark.cli.child import Json
from facemark.errors import FacemarkError
from facemark.placing.library import model_path
from facemark.study.case import Case, ScanFacts
from facemark.study.prediction import Prediction
from facemark_gui.child import Child


@dataclass(frozen=True)
class Placed:
    facts: ScanFacts
    prediction: Prediction
    heat: bytes


class Placer(QObject):
    """A queue of cases. The process stays alive between them, with its model loaded."""

    placed = Signal(object, object)  # Case, Placed
    failed = Signal(object, str)  # Case, a sentence
    progressed = Signal(float, str)
    queue_changed = Signal()

    def __init__(self, parent: QObject, cache: Path) -> None:
        super().__init__(parent)
        self._cache = cache
        self.queue: list[Case] = []  # the first is being placed
        self.process = Child(self, "facemark.cli.worker")
        self.process.progressed.connect(self.progressed)

    def add(self, cases: list[Case], *, urgent: bool = False) -> None:
        running, waiting = self.queue[:1], self.queue[1:]
        wanted = [*running, *cases, *waiting] if urgent else [*running, *waiting, *cases]
        self.queue = list(dict.fromkeys(wanted))
        if not running:
            self._send()
        self.queue_changed.emit()

    def warm_up(self, model: str) -> None:
        """Loading a model takes longer than placing, so it is done while the scan is read."""
        with suppress(FacemarkError):  # no such model: the landmarks are placed by hand
            model_path(model)
            if not self.queue:
                self.process.prepare(model)

    def stop(self) -> None:
        self.queue = []
        self.process.stop()
        self.queue_changed.emit()

    def _send(self) -> None:
        if not self.queue:
            return
        case = self.queue[0]
        request = {"source": case.source.to_json(), "model": case.model, "scale": case.scale}
        self.progressed.emit(0, "Starting")
        lost = f"Placing stopped on {case.path.name}, perhaps for lack of memory."
        self.process.ask(request | {"cache": str(self._cache)}, self._finish, lost)

    def _finish(self, message: Json) -> None:
        case = self.queue.pop(0)
        self._send()
        if "error" in message:
            self.failed.emit(case, message["error"])
        else:
            facts = ScanFacts.from_text(message["facts"])
            prediction = Prediction.from_json(message["prediction"])
            self.placed.emit(case, Placed(facts, prediction, base64.b64decode(message["heat"])))
        self.queue_changed.emit()
