"""Slow work in a thread or a child process, so that the window never waits for it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from facemark.progress import Progress
from facemark.workers.messages import T, Task
from facemark.workers.worker import Worker


class _CancelledError(BaseException):
    """Not an Exception, so that no reader takes it for a fault in its file."""


class Background(QObject):
    """One job at a time: a new one cancels the last. Outcomes arrive on the window's thread."""

    progressed = Signal(float, str)
    busy_changed = Signal()
    _ended = Signal(object)

    def __init__(self, parent: QObject, failed: Callable[[Exception], object]) -> None:
        super().__init__(parent)
        self._failed = failed
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._done: Callable[[Any], object] | None = None
        self._future: Future | None = None
        self._job = 0
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._future is not None

    def run(self, work: Callable[[Progress], Any], done: Callable[[Any], object]) -> None:
        self._job = job = self._job + 1

        def progress(fraction: float, text: str) -> None:
            if job != self._job:
                raise _CancelledError
            self.progressed.emit(fraction, text)

        def attempt() -> Any:
            progress(0, "")
            return work(progress)

        self._done, self._future = done, self._thread.submit(attempt)
        self._future.add_done_callback(self._ended.emit)
        self.busy_changed.emit()

    def cancel(self) -> None:
        self._job += 1
        self._done = self._future = None
        self.busy_changed.emit()

    def shut_down(self, *, finish: bool = False) -> None:
        """Wait for the thread. Its job is cancelled, unless it must `finish`."""
        if not finish:
            self.cancel()
        self._thread.shutdown()

    def _deliver(self, future: Future) -> None:
        if future is not self._future or self._done is None:
            return
        done, self._done, self._future = self._done, None, None
        try:
            done(future.result())
        except Exception as error:
            self._failed(error)
        finally:
            self.busy_changed.emit()


class ChildProcess(Background):
    """The same for tasks in a worker of low priority, which keeps what it has loaded."""

    _interim = Signal(object, object)  # the job's number, and the value
    reported = Signal(object)  # what the running task passes to `Channel.interim`

    def __init__(self, parent: QObject, failed: Callable[[Exception], object]) -> None:
        super().__init__(parent, failed)
        self.worker = Worker(low_priority=True)
        self._interim.connect(self._report, Qt.ConnectionType.QueuedConnection)

    def call(self, task: Task[T], done: Callable[[T], object]) -> None:
        """A crash of the process reaches `failed` as a `CrashError`."""
        interim = partial(self._interim.emit, self._job + 1)
        self.run(lambda progress: self.worker.call(task, progress, interim), done)

    def stop(self) -> None:
        """End the process. Its task is never answered."""
        self.cancel()
        self.worker.close()

    def dismiss(self) -> None:
        """The same without waiting, since a process of low priority can take a second to end."""
        self.cancel()
        self.worker.kill()
        self._thread.submit(self.worker.close)

    def shut_down(self, *, finish: bool = False) -> None:
        if not finish:
            self.stop()
        super().shut_down(finish=finish)
        self.worker.close()

    def _report(self, job: int, value: object) -> None:
        if job == self._job:
            self.reported.emit(value)
