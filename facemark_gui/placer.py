"""Auto-placing in a child process, so that neither a crash nor a cancel there costs any work."""

import base64
import json
import sys
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, QProcess, Signal

from facemark.study.case import Case, ScanFacts
from facemark.study.prediction import Prediction

# -P keeps the working folder, which may be a folder of evidence, off the import path.
WORKER = (sys.executable, "-P", "-m", "facemark.cli.worker")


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

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.queue: list[Case] = []  # the first is being placed
        self.process = QProcess(self)
        self.process.setStandardErrorFile(QProcess.nullDevice())
        self.process.readyReadStandardOutput.connect(self._read)
        self.process.finished.connect(self._died)
        self.process.errorOccurred.connect(self._erred)

    def add(self, cases: list[Case], *, urgent: bool = False) -> None:
        running, waiting = self.queue[:1], self.queue[1:]
        wanted = [*running, *cases, *waiting] if urgent else [*running, *waiting, *cases]
        self.queue = list(dict.fromkeys(wanted))
        if not running:
            self._send()
        self.queue_changed.emit()

    def stop(self) -> None:
        self.queue = []
        self.process.kill()
        self.process.waitForFinished()
        self.queue_changed.emit()

    def _send(self) -> None:
        if not self.queue:
            return
        case = self.queue[0]
        request = {"source": case.source.to_json(), "model": case.model, "scale": case.scale}
        self.progressed.emit(0, "Starting")
        if self.process.state() is QProcess.ProcessState.NotRunning:
            self.process.start(WORKER[0], list(WORKER[1:]))
        self.process.write(f"{json.dumps(request)}\n".encode())

    def _read(self) -> None:
        while self.process.canReadLine():
            message = json.loads(bytes(self.process.readLine().data()))
            if not self.queue:
                continue
            if "progress" in message:
                self.progressed.emit(message["progress"], message["text"])
            else:
                self._finish(message)

    def _finish(self, message: dict[str, Any]) -> None:
        case = self.queue.pop(0)
        self._send()
        if "error" in message:
            self.failed.emit(case, message["error"])
        else:
            facts = ScanFacts.from_text(message["facts"])
            prediction = Prediction.from_json(message["prediction"])
            self.placed.emit(case, Placed(facts, prediction, base64.b64decode(message["heat"])))
        self.queue_changed.emit()

    def _died(self) -> None:
        if self.queue:
            name = self.queue[0].path.name
            self._finish({"error": f"Placing stopped on {name}, perhaps for lack of memory."})

    def _erred(self, error: QProcess.ProcessError) -> None:
        if error is QProcess.ProcessError.FailedToStart and self.queue:
            del self.queue[1:]
            self._finish({"error": "The process that places landmarks could not be started."})
