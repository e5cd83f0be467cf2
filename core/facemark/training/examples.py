"""What training and evaluation start from."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import MOST_LANDMARKS
from facemark.anatomy.scan import Scan
from facemark.errors import FacemarkError

# Wraps the reading of the named example. One that swallows the error leaves that example out.
Guard = Callable[[str], AbstractContextManager[object]]


@dataclass(frozen=True, eq=False)
class Example:
    """One landmarked specimen. Scans are read one at a time, so that memory holds only samples."""

    name: str
    labels: LandmarkSet  # as in its file: good for names and shape, but maybe in another frame
    read: Callable[[], tuple[Scan, LandmarkSet]]  # the scan, and the labels in its coordinates


def learnable_codes(examples: Sequence[Example], known: Sequence[str] = ()) -> tuple[str, ...]:
    """The landmarks that are placed at least once or already known, in the longest file's order."""
    longest_first = sorted((example.labels for example in examples), key=lambda s: -len(s.codes))
    codes = tuple(dict.fromkeys(code for labels in longest_first for code in labels.codes))
    if len(codes) > MOST_LANDMARKS:
        raise FacemarkError(
            f"The files name {len(codes)} different landmarks; the limit is {MOST_LANDMARKS}."
        )
    placed = np.any([np.isfinite(labels.observed(codes)[:, 0]) for labels in longest_first], 0)
    if not placed.any():
        raise FacemarkError("No landmark is placed in any of the files.")
    return tuple(code for code, once in zip(codes, placed, strict=True) if once or code in known)
