"""Keeping what is written off what is read, and off what a person has worked on."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from facemark.anatomy.landmarks import Status
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import read_landmarks
from facemark.formats.scans.scan_files import all_files
from facemark.study import is_study

_A_MODELS_ALONE = {Status.PREDICTED, Status.DOUBTFUL, Status.MISSING}


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """No output may be an input, or a file that belongs to one, under any name or link."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for each in inputs if existing else ():
        for file in _files_of(each):
            if output := existing.get(_identity(file) or (0, 0)):
                what = "is also an input" if file == each else f"belongs to the input {each.name}"
                raise FacemarkError(f"{output.name} {what}, and would be overwritten.")


def refuse_reviewed(outputs: Iterable[Path]) -> None:
    """A file that does not say who placed its points may be a person's work too."""
    for path in filter(os.path.isfile, outputs):
        statuses: set[Status] = set()
        with suppress(FacemarkError):  # then it holds no points
            statuses = {status for each in read_landmarks(path) for status in each.statuses}
        if statuses - _A_MODELS_ALONE:
            raise FacemarkError(
                f"{path.name} holds points that a person may have placed or reviewed. Choose "
                "another name, or give --overwrite to replace it."
            )


def _files_of(path: Path) -> list[Path]:
    files = [path, *all_files(path)]
    if is_study(path):
        from facemark.study.study import Study

        with suppress(FacemarkError), Study(path, read_only=True) as study:
            files += [f for c in study.cases for part in c.parts for f in all_files(part.path)]
    return files


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino or hash(path.resolve())  # some shares number no files
    return None
