"""How long work tells its caller where it stands."""

from collections.abc import Callable

# Takes the fraction done and a few words. It may raise, to cancel the work.
Progress = Callable[[float, str], object]


def silent(fraction: float, text: str) -> None:
    """The progress of work that nobody watches."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that fills `start` to `end` of the whole."""
    return lambda fraction, text: progress(start + fraction * (end - start), text)
