"""Reading the FOLDER of `train` and `evaluate`: scans, each with a landmark file of its name."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import in_protocol_codes, is_numbered
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Layer
from facemark.cli.failures import Failures, say
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import bare_name, is_landmark_file, read_landmarks
from facemark.formats.scans.table import is_scan, read_scan, specimen_name
from facemark.geometry.fitting import fit_to_scan
from facemark.training.examples import Example


def read_folder(folder: Path, protocol: Protocol | None, failures: Failures) -> list[Example]:
    layer = protocol.layer if protocol else Layer.BONE
    return [
        Example(specimen_name(scan), labels, partial(_read, scan, labels, layer))
        for scan, labels in read_labels(folder, protocol, failures).items()
    ]


def read_labels(
    folder: Path, protocol: Protocol | None, failures: Failures
) -> dict[Path, LandmarkSet]:
    """The usable pairs, with landmarks spelled as in `protocol`, or else in the longest file."""
    found: dict[Path, LandmarkSet] = {}
    for scan, files in _pairs(folder).items():
        with failures.of(scan.name):
            found[scan] = _only_set(files)
    if not found:
        raise FacemarkError(f"{folder.name} holds no scan with a landmark file of the same name.")
    longest = max((labels.codes for labels in found.values()), key=len)
    own = Protocol(folder.name, tuple(map(Landmark, longest)))
    usable = {}
    for scan, labels in found.items():
        with failures.of(scan.name):
            labels = _respelled(labels, own)
            if protocol:
                labels = in_protocol_codes(labels, protocol, by_order=True)[0]
            usable[scan] = labels
    return usable


def _pairs(folder: Path) -> dict[Path, list[Path]]:
    if not folder.is_dir():
        raise FacemarkError(f"{folder.name} is not a folder.")
    paths = sorted(folder.glob("[!.~]*"))
    files = defaultdict(list)
    for path in filter(is_landmark_file, paths):
        files[bare_name(path).casefold()].append(path)
    pairs = {}
    for scan in filter(is_scan, paths):
        if beside := files.get(specimen_name(scan).casefold()):
            pairs[scan] = beside
        else:
            say(f"{scan.name} has no landmark file of the same name, and is left out.")
    return pairs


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


def _read(path: Path, labels: LandmarkSet, layer: Layer) -> tuple[Scan, LandmarkSet]:
    scan = read_scan(path, layer=layer)
    return scan, fit_to_scan(labels, scan).landmarks
