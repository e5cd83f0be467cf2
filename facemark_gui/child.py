"""A child process that answers requests, as `facemark.cli.child` serves them."""

import json
from collections.abc import Callable

from PySide6.QtCore import QObject, QProcess, Qt, Signal

from facemark.cli.child import Json
from facemark.faults import LOG
from facemark.processes import module_command


class Child(QProcess):
    """One request at a time. It starts when asked, and stays alive with what it has loaded."""

    progressed = Signal(float, str)

    def __init__(self, parent: QObject, module: str) -> None:
        super().__init__(parent)
        self._answered: Callable[[Json], object] | None = None
        self._module, self._lost = module, ""
        program, *arguments = module_command(module)
        self.setProgram(program)
        self.setArguments(arguments)
        self.setStandardErrorFile(QProcess.nullDevice())
        self.readyReadStandardOutput.connect(self._read)
        self.finished.connect(self._ended)
        self.errorOccurred.connect(self._erred, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._answered is not None

    def ask(self, request: Json, answered: Callable[[Json], object], lost: str) -> None:
        """If the process dies, the answer is {"error": lost}."""
        self._answered, self._lost = answered, lost
        self._send(request)

    def prepare(self, subject: str) -> None:
        """Let it start and load now what a request is likely to need."""
        self._send({"prepare": subject})

    def stop(self) -> None:
        """End the process. Its request is never answered."""
        self._answered = None
        self.kill()
        self.waitForFinished()

    def _send(self, request: Json) -> None:
        if self.state() is QProcess.ProcessState.NotRunning:
            self.start()
        self.write(f"{json.dumps(request)}\n".encode())

    def _ended(self, status: int) -> None:
        if self.busy:
            LOG.error(f"{self._module} ended with status {status} before it had answered")
            self._deliver({"error": self._lost})

    def _read(self) -> None:
        while self.canReadLine():
            message = json.loads(bytes(self.readLine().data()))
            if "fault" in message:
                LOG.error(message["fault"])
            elif "progress" not in message:
                self._deliver(message)
            elif self.busy:
                self.progressed.emit(message["progress"], message["text"])

    def _deliver(self, message: Json) -> None:
        answered, self._answered = self._answered, None
        if answered:
            answered(message)

    def _erred(self, error: QProcess.ProcessError) -> None:
        if error is QProcess.ProcessError.FailedToStart:
            self._deliver({"error": "Facemark could not start a second process."})
