"""A child process that calls functions for its parent, one at a time.

Unlike a pool's worker, it can be ended at once, never outlives its parent, and takes no other
work with it when it crashes.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from facemark.cli.failures import cause_of
from facemark.errors import FacemarkError

CRASHED = "The process working on it crashed or ran out of memory."


class Process:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, childs_end = context.Pipe()  # readable once there is a result, or a crash
        self._child = context.Process(target=_serve, args=(childs_end,))
        with childs_end:
            self._child.start()
        self.calls = 0

    @property
    def alive(self) -> bool:
        return not self.pipe.closed and self._child.is_alive()

    def begin(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.calls += 1
        with suppress(OSError):  # it has died, which `result` reports
            self.pipe.send((function, arguments))

    def result(self) -> Any:
        """Wait for what the function returns. Any failure is a FacemarkError."""
        try:
            value, failure = self.pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise FacemarkError(CRASHED) from None
        if failure:
            raise FacemarkError(failure)
        return value

    def close(self) -> None:
        """End it without Python's own tidying up, which takes half a second with torch loaded."""
        self._child.kill()
        self._child.join()
        self.pipe.close()


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    # Native libraries print warnings, but standard error holds one line a failed input.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    gc.disable()  # collecting between calls is enough, and makes imports a sixth faster
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((function(*arguments), ""))
        except Exception as error:
            pipe.send((None, cause_of(error)))
        gc.collect()
        gc.freeze()  # what is left is the libraries' own, and need not be searched again


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
