"""A DICOM folder, ZIP, DICOMDIR or file as a volume."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facemark.anatomy.volume import Content, Volume
from facemark.formats.scans.dicom.files import Opener, files_in, opener
from facemark.formats.scans.dicom.headers import DamagedFileError, Slice, read_slices
from facemark.formats.scans.dicom.pixels import DAMAGED_SLICE, read_planes
from facemark.formats.scans.dicom.series import Series, Stack, choose, find_stacks
from facemark.formats.scans.faults import UnreadableError, check_geometry
from facemark.formats.scans.planes import gather
from facemark.progress import Progress, silent, stage

# pydicom logs header values, which may identify the patient, to any handler that a script set up.
logging.getLogger("pydicom").disabled = True


@dataclass(frozen=True)
class _Survey:
    stacks: list[Stack]  # best first; never empty
    damaged: list[str]  # for each damaged file its series, as far as that can be read

    @property
    def lost(self) -> int:
        """How many damaged files may belong to any series."""
        known = {stack.slices[0].image.series for stack in self.stacks} - {""}
        return sum(series not in known for series in self.damaged)


def list_series(path: Path) -> list[Series]:
    with _survey(path, silent) as survey:
        return [stack.series for stack in survey.stacks]


def read_dicom(path: Path, series: str | None, progress: Progress) -> Volume:
    with _survey(path, stage(progress, 0, 0.4)) as survey:
        stack = choose(survey.stacks, series)
        first = stack.slices[0]
        if first.image.series and first.image.series in survey.damaged:
            raise UnreadableError(DAMAGED_SLICE)
        shape = (len(stack.slices), *first.image.shape)
        values = gather(shape, read_planes(stack.slices), stage(progress, 0.4, 1))
    origins = np.array([found.origin for found in stack.slices])
    content = Content.MRI if stack.modality == "MR" else Content.CT
    volume = Volume(values, origins, first.steps[0], first.steps[1], content, _notes(survey, stack))
    check_geometry(volume)
    if survey.lost and volume.has_gap:
        raise UnreadableError(DAMAGED_SLICE)
    return volume


def _notes(survey: _Survey, stack: Stack) -> tuple[str, ...]:
    notes = []
    if len(survey.stacks) > 1:
        notes.append(f"Of {len(survey.stacks)} series, {stack.series.label} was read.")
    own = stack.slices[0].image.series
    if sum(other.slices[0].image.series == own for other in survey.stacks) > 1:
        notes.append("The series has further slices on another grid or from another pass.")
    if survey.lost:
        notes.append(f"{survey.lost} of the DICOM files could not be read; none leaves a gap.")
    return tuple(notes)


@contextmanager
def _survey(path: Path, progress: Progress) -> Iterator[_Survey]:
    if path.name.upper() == "DICOMDIR":  # the files themselves are surer than their index
        path = path.parent
    with files_in(path) as files:
        slices, damaged = _read_headers(files, progress)
        if len(slices) == 1 and path.is_file() and path.suffix.lower() != ".zip":
            slices, damaged = _series_around(path, slices[0].image.series, progress)
        if stacks := find_stacks(slices):
            yield _Survey(stacks, damaged)
        elif slices:
            raise UnreadableError("holds only single slices, which make no volume")
        elif damaged:
            raise UnreadableError("holds DICOM that is cut short, damaged or without images")
        else:
            raise UnreadableError("holds no DICOM slices" if files else "is empty")


def _series_around(path: Path, series: str, progress: Progress) -> tuple[list[Slice], list[str]]:
    """One slice stands for its series in the same folder."""
    files = [opener(file) for file in sorted(path.parent.iterdir()) if file.is_file()]
    slices, damaged = _read_headers(files, progress)
    return [found for found in slices if found.image.series == series], damaged


def _read_headers(files: list[Opener], progress: Progress) -> tuple[list[Slice], list[str]]:
    slices, damaged = [], []
    for done, file in enumerate(files):
        progress(done / len(files), "Looking for slices")
        try:
            slices += read_slices(file)
        except DamagedFileError as error:
            damaged.append(error.series)
    return slices, damaged
