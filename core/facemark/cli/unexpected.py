"""Faults of Facemark's own: a plain sentence for the user, and a trace that names no patient."""

import logging
import traceback
from collections.abc import Iterator

from facemark.cli.failures import cause_of
from facemark.errors import FacemarkError

LOG = logging.getLogger("facemark.faults")
SENTENCE = (
    "Facemark met a fault of its own, so the last step may not have been done. "
    "Every finished edit is saved."
)


def explain(error: Exception) -> str:
    """The sentence to show. An unexpected error is logged on the way."""
    if isinstance(error, FacemarkError | MemoryError):
        return cause_of(error)
    LOG.error("\n".join(_trace(error)))
    return SENTENCE


def _trace(error: BaseException | None) -> Iterator[str]:
    """Only names from the code. An error's text may quote a scan, and a file's path a person."""
    seen: list[BaseException] = []
    while error and error not in seen:
        yield f"{'after ' * bool(seen)}{type(error).__module__}.{type(error).__qualname__}"
        for frame, line in traceback.walk_tb(error.__traceback__):
            yield f"    {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_qualname}"
        seen.append(error)
        error = error.__cause__ or error.__context__
