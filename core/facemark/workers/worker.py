"""The parent's side: a child process that stays alive between tasks, with what it has loaded."""

import os
import pickle
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from facemark.errors import FacemarkError
from facemark.processes import module_command
from facemark.progress import Progress, silent
from facemark.workers.messages import (
    Callback,
    Called,
    Interim,
    Progressed,
    Raised,
    Request,
    Returned,
    T,
    Task,
    send,
)

CRASHED = "The process working on it crashed or ran out of memory."


class CrashError(FacemarkError):
    """The child died, or was closed, before it had finished its task."""


class Worker:
    """It starts when first needed, and again after a crash. It never outlives its parent.

    With `low_priority` it gives way to a window. `threads` limits those of NumPy and PyTorch.
    Each new process begins with `first_task`, which loads what later tasks need. Nobody waits for
    that task, and its faults are left for those to meet.
    """

    def __init__(
        self,
        *,
        low_priority: bool = False,
        threads: int | None = None,
        first_task: Task[object] | None = None,
    ) -> None:
        self.first_task = first_task
        self._options = ["--low-priority"] if low_priority else []
        self._limits = {"OMP_NUM_THREADS": str(threads)} if threads else {}
        self._process: subprocess.Popen[bytes] | None = None
        self.tasks_done = 0  # by the present process

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process and self._process.poll() is None else None

    def call(
        self,
        task: Task[T],
        progress: Progress = silent,
        interim: Callable[[Any], object] = lambda _: None,
    ) -> T:
        """Wait for the task's result, or raise its error. If `progress` raises, the child ends."""
        process, callbacks = self.start(), list[Callback]()
        assert process.stdin and process.stdout
        try:
            _send(Request.of(task, callbacks), process.stdin)
            while not isinstance(message := _receive(process.stdout), Returned | Raised):
                if isinstance(message, Progressed):
                    progress(message.fraction, message.text)
                elif isinstance(message, Called):
                    _send(callbacks[message.callback](*message.arguments), process.stdin)
                else:
                    interim(message.value)
        except BaseException:
            _end(process)
            raise
        self.tasks_done += 1
        if isinstance(message, Raised):
            raise message.error
        return message.value

    def kill(self) -> None:
        """Without waiting for its end. `close` must follow."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        """End it at once, from any thread. Python's own tidying up is slow with torch loaded."""
        if process := self._process:
            _end(process)

    def start(self) -> subprocess.Popen[bytes]:
        """Unless it is running."""
        if self._process is None or self.pid is None:
            self.close()
            self.tasks_done = 0
            try:
                self._process = subprocess.Popen(
                    [*module_command("facemark.workers"), *self._options],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,  # native libraries print warnings there
                    env=self._limits | dict(os.environ),
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as error:
                raise FacemarkError("Facemark could not start a second process.") from error
            if self.first_task and self._process.stdin:
                _send(Request.of(self.first_task, [], is_awaited=False), self._process.stdin)
        return self._process


def _send(message: object, pipe: IO[bytes]) -> None:
    with suppress(OSError, ValueError):  # it has died, which reading reports
        send(message, pipe)


def _receive(pipe: IO[bytes]) -> Progressed | Interim | Called | Returned | Raised:
    try:
        return pickle.load(pipe)
    except (EOFError, OSError, ValueError, pickle.UnpicklingError):
        raise CrashError(CRASHED) from None


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()
