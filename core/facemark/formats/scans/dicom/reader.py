"""A DICOM folder, ZIP, DICOMDIR or file as a volume."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np

from facemark.anatomy.volume import Content, Volume
from facemark.anatomy.voxels import WHOLE_BODY_VOXELS
from facemark.formats.scans.dicom.files import Opener, files_in, is_dicom_file, opener
from facemark.formats.scans.dicom.headers import DamagedFileError, Slice, read_slices
from facemark.formats.scans.dicom.pixels import DAMAGED_SLICE, read_planes
from facemark.formats.scans.dicom.series import (
    Series,
    SeriesChoice,
    Stack,
    choose,
    find_stacks,
    with_shared_uids,
)
from facemark.formats.scans.faults import UnreadableError, check_geometry
from facemark.formats.scans.grid import NO_ORIENTATION, Grid, VoxelSize
from facemark.formats.scans.planes import gather, gather_packed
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


def files_of_series(path: Path) -> list[Path]:
    """One slice stands for its series in the same folder."""
    if not ((own := _read_headers([opener(path)], silent)[0]) and own[0].image.series):
        return [path]
    files = {opener(f): f for f in path.parent.iterdir() if f.is_file() and is_dicom_file(f)}
    slices = _read_headers(list(files), silent)[0]
    series = next(found.image.series for found in slices if files[found.image.open].samefile(path))
    kind = own[0].oriented, own[0].sized
    same = (s for s in slices if s.image.series == series and (s.oriented, s.sized) == kind)
    return list(dict.fromkeys(files[found.image.open] for found in same))


def read_dicom(
    path: Path,
    series: SeriesChoice,
    progress: Progress,
    voxel_size: VoxelSize | None = None,
    *,
    compact: bool = False,
) -> Volume:
    with _survey(path, stage(progress, 0, 0.4)) as survey:
        wanted = series([each.series for each in survey.stacks]) if callable(series) else series
        stack = choose(survey.stacks, wanted)
        first = stack.slices[0]
        if first.image.series and first.image.series in survey.damaged:
            raise UnreadableError(DAMAGED_SLICE)
        stated = _grid(stack)
        grid = stated.in_millimetres(voxel_size)
        shape = (len(stack.slices), *first.image.shape)
        collect = gather_packed if compact and prod(shape) > WHOLE_BODY_VOXELS else gather
        values = collect(shape, read_planes(stack.slices), stage(progress, 0.4, 1))
    volume = grid.volume(values)
    if np.array_equal(grid.steps, stated.steps):  # each slice keeps its own place, even or not
        origins = np.array([found.origin for found in stack.slices])
        volume = replace(
            volume, origins=origins, row_step=first.steps[0], column_step=first.steps[1]
        )
    content = Content.MRI if stack.modality == "MR" else Content.CT
    volume = replace(volume, content=content, notes=(*_notes(survey, stack), *volume.notes))
    check_geometry(volume)
    if survey.lost and volume.has_gap:
        raise UnreadableError(DAMAGED_SLICE)
    return volume


def _grid(stack: Stack) -> Grid:
    first = stack.slices[0]
    steps = np.diff([found.origin for found in stack.slices], axis=0)
    if not first.sized and not np.allclose(steps, steps[0], atol=0.1 * np.linalg.norm(steps[0])):
        raise UnreadableError("states no voxel size, and lacks some of its slices")
    axes = np.array([first.steps[1], first.steps[0], np.median(steps, axis=0)])
    return Grid(
        axes, first.origin, 1.0 if first.sized else None, "" if first.oriented else NO_ORIENTATION
    )


def _notes(survey: _Survey, stack: Stack) -> tuple[str, ...]:
    notes = []
    if len(survey.stacks) > 1:
        notes.append(f"Of {len(survey.stacks)} series, {stack.series.label} was read.")
    own = stack.slices[0].image.series
    others = [each for each in survey.stacks if each.slices[0].image.series == own]
    if numbers := [each.number or "without a number" for each in others if each is not stack]:
        notes.append(
            "The series holds another pass, energy or grid, which was left out. "
            f"To read that instead, choose series {' or '.join(numbers[:5])}."
        )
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
            slices, damaged = _series_around(path, progress)
        if stacks := find_stacks(slices):
            yield _Survey(stacks, damaged)
        elif slices:
            raise UnreadableError("holds only single slices, which make no volume")
        elif damaged:
            raise UnreadableError("holds DICOM that is cut short, damaged or without images")
        else:
            raise UnreadableError("holds no DICOM slices" if files else "is empty")


def _series_around(path: Path, progress: Progress) -> tuple[list[Slice], list[str]]:
    """One slice stands for its series in the same folder."""
    files = {file: opener(file) for file in sorted(path.parent.iterdir()) if file.is_file()}
    slices, damaged = _read_headers(list(files.values()), progress)
    own = next(opened for file, opened in files.items() if file.samefile(path))
    series = next(found.image.series for found in slices if found.image.open is own)
    return [found for found in slices if found.image.series == series], damaged


def _read_headers(files: list[Opener], progress: Progress) -> tuple[list[Slice], list[str]]:
    slices, damaged = [], []
    for done, file in enumerate(files):
        progress(done / len(files), "Looking for slices")
        try:
            slices += read_slices(file)
        except DamagedFileError as error:
            damaged.append(error.series)
    return with_shared_uids(slices), damaged
