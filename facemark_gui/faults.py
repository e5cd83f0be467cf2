"""The log of unexpected errors, from every thread and child process."""

import logging
import platform
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from logging.handlers import RotatingFileHandler
from pathlib import Path

from facemark.faults import LOG, explain

_MOST_BYTES = 200_000


class FaultLog(RotatingFileHandler):
    """Takes what `explain` logs, until it is closed."""

    def __init__(self, folder: Path) -> None:
        self.path, self._last = folder / "faults.log", ""
        super().__init__(self.path, "a", _MOST_BYTES, 1, "utf-8", delay=True)
        system = f"{platform.system()} {platform.release()}, Python {platform.python_version()}"
        heading = f"%(asctime)s Facemark {version('facemark')}, {system}"
        self.setFormatter(logging.Formatter(f"{heading}\n%(message)s\n"))
        LOG.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        """A fault in drawing repeats with every frame, and is logged once."""
        if record.getMessage() != self._last:
            self._last = record.getMessage()
            with suppress(OSError):
                self.path.parent.mkdir(parents=True, exist_ok=True)
            super().emit(record)

    def handleError(self, record: logging.LogRecord) -> None:
        """Python would print the error that is being logged, with all its text."""

    def text(self) -> str:
        with suppress(OSError):
            return self.path.read_text("utf-8", "replace")
        return ""

    def close(self) -> None:
        LOG.removeHandler(self)
        super().close()


def catch_all(fail: Callable[[Exception], object]) -> None:
    """Send every error that nothing caught to `fail`, on the thread where it arose."""

    def caught(error: BaseException | None, then: Callable[[Exception], object] = fail) -> None:
        # Only a terminal gets the error's text: a desktop keeps what else a program prints.
        if error and sys.stderr and sys.stderr.isatty():
            sys.__excepthook__(type(error), error, error.__traceback__)
        if isinstance(error, Exception):
            then(error)

    sys.excepthook = lambda kind, error, trace: caught(error)
    threading.excepthook = lambda hooked: caught(hooked.exc_value)
    sys.unraisablehook = lambda hooked: caught(hooked.exc_value, explain)  # it stopped nothing
