"""Errors in words: a plain sentence for the user, and for our own faults a trace to log."""

import logging
import traceback
from collections.abc import Iterator

from facemark.errors import FacemarkError

LOG = logging.getLogger("facemark.faults")
SENTENCE = (
    "Facemark met a fault of its own, so the last step may not have been done. "
    "Every finished edit is saved."
)


class WorkerError(Exception):
    """A fault of Facemark's own in a child process. Its arguments are the cause and the trace."""


def cause_of(error: Exception) -> str:
    """For a terminal, which may see the error's own text."""
    if isinstance(error, FacemarkError | WorkerError):
        return str(error.args[0])
    if isinstance(error, MemoryError):
        return "There is not enough memory for it."
    return f"An unexpected fault stopped it ({type(error).__name__}: {error})."


def explain(error: Exception) -> str:
    """For the window. An unexpected error is logged on the way."""
    if isinstance(error, FacemarkError | MemoryError):
        return cause_of(error)
    LOG.error(error.args[1] if isinstance(error, WorkerError) else trace_of(error))
    return SENTENCE


def trace_of(error: BaseException) -> str:
    """Only names from the code. An error's text may quote a scan, and a file's path a person."""
    return "\n".join(_places(error))


def _places(error: BaseException | None) -> Iterator[str]:
    seen: list[BaseException] = []
    while error and error not in seen:
        yield f"{'after ' * bool(seen)}{type(error).__module__}.{type(error).__qualname__}"
        for frame, line in traceback.walk_tb(error.__traceback__):
            yield f"    {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_qualname}"
        seen.append(error)
        error = error.__cause__ or error.__context__
