"""A labelled folder: scans, each with a landmark file of its name."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import distinct_names, in_protocol_codes, is_numbered
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.app.outputs import refuse_inputs
from facemark.errors import FacemarkError
from facemark.faults import cause_of
from facemark.formats.landmarks.table import bare_name, is_landmark_file, read_landmarks
from facemark.formats.scans.scan_files import all_files
from facemark.formats.scans.table import is_scan, specimen_name
from facemark.training.problems import Problem, Remedy


@dataclass(frozen=True, eq=False)
class LabelledScan:
    name: str
    path: Path
    labels: LandmarkSet  # as in their file, whose frame and unit may not be the scan's


def read_labels(
    folder: Path, protocol: Protocol | None, *, with_curves: bool = False
) -> tuple[list[LabelledScan], list[Problem]]:
    """The usable pairs, with landmarks spelled as in `protocol`, or else in the longest file."""
    files, problems = landmark_files(folder), list[Problem]()
    paired = [scan for scan in files if files[scan]]
    if not paired:
        raise FacemarkError(f"{folder.name} holds no scan with a landmark file of the same name.")
    for scan in files.keys() - paired:
        problems.append(Problem("It has no landmark file of its name, and is left out.", scan.name))
    found = []
    for name, scan in zip(distinct_names(list(map(specimen_name, paired))), paired, strict=True):
        with noting_faults(name, problems):
            labels = _only_set(files[scan])
            if not with_curves and (fixed := labels.without_curves()).codes:
                labels = fixed
            found.append(LabelledScan(name, scan.absolute(), labels))
    longest = max((each.labels.codes for each in found), key=len, default=())
    own, usable = Protocol(folder.name, tuple(map(Landmark, longest))), []
    for each in found:
        with noting_faults(each.name, problems):
            labels = _respelled(each.labels, own)
            if protocol:
                labels = in_protocol_codes(labels, protocol, by_order=True)[0]
            usable.append(LabelledScan(each.name, each.path, labels))
    return usable, sorted(problems, key=lambda problem: problem.specimen)


def landmark_files(folder: Path) -> dict[Path, list[Path]]:
    """For each scan in the folder, the landmark files of its name."""
    if not folder.is_dir():
        raise FacemarkError(f"{folder.name} is not a folder.")
    paths = sorted(folder.glob("[!.~]*"))
    by_name = defaultdict(list)
    for path in filter(is_landmark_file, paths):
        by_name[bare_name(path).casefold()].append(path)
    return {
        scan: [file for file in by_name[specimen_name(scan).casefold()] if file != scan]
        for scan in filter(is_scan, paths)
    }


def refuse_outputs_in(labelled: Path, outputs: Sequence[Path], models: Sequence[Path]) -> None:
    """Neither onto the files of a folder, a study or a model, nor as a new input of the folder."""
    is_folder, first = labelled.is_dir(), outputs[0]
    if is_folder and not first.exists() and would_join(labelled, first):
        raise FacemarkError(f"{first.name} would be taken for an input of {labelled.name}.")
    refuse_inputs(outputs, [*(inputs_in(labelled) if is_folder else [labelled]), *models])


def inputs_in(folder: Path) -> list[Path]:
    """Its scans and their landmark files."""
    return [path for scan, files in landmark_files(folder).items() for path in (scan, *files)]


def would_join(folder: Path, output: Path) -> bool:
    """Whether a new file there would be taken for a scan of the folder, or for a scan's labels."""
    names = {specimen_name(scan).casefold() for scan in landmark_files(folder)}
    is_input = is_landmark_file(output) and bare_name(output).casefold() in names
    return output.resolve().parent == folder.resolve() and (is_input or is_scan(output))


def stamps(folder: Path) -> tuple[tuple[str, int, int], ...]:
    """Each input's name, size and time, which differ once a file has been corrected."""
    files = sorted({file for path in inputs_in(folder) for file in (path, *all_files(path))})
    stats = {file: file.stat() for file in files if file.is_file()}
    return tuple((file.name, stat.st_size, stat.st_mtime_ns) for file, stat in stats.items())


def quick_stamps(folder: Path) -> frozenset[tuple[str, int]]:
    """Of the folder's entries alone, and without opening any, so a window can ask often."""
    with suppress(OSError), os.scandir(folder) as entries:  # reading it then names the fault
        return frozenset((e.name, e.stat(follow_symlinks=False).st_mtime_ns) for e in entries)
    return frozenset()


@contextmanager
def noting_faults(specimen: str, problems: list[Problem]) -> Iterator[None]:
    """A fault in this block costs that specimen, and no other."""
    try:
        yield
    except Exception as error:
        problems.append(Problem(cause_of(error), specimen, remedy=Remedy.UNUSABLE))


def _only_set(files: list[Path]) -> LandmarkSet:
    if len(files) > 1:
        names = " and ".join(file.name for file in files)
        raise FacemarkError(f"It has the landmark files {names}; keep one.")
    sets = read_landmarks(files[0])
    if len(sets) > 1:
        raise FacemarkError(f"{files[0].name} holds {len(sets)} specimens, and should hold one.")
    return sets[0]


def _respelled(labels: LandmarkSet, longest: Protocol) -> LandmarkSet:
    labels = in_protocol_codes(labels, longest, by_order=True)[0]
    if is_numbered(labels.codes) and len(labels.codes) != len(longest.codes):
        raise FacemarkError(
            f"It has {len(labels.codes)} unnamed points and another file has "
            f"{len(longest.codes)}, so there is no telling which is which."
        )
    return labels
