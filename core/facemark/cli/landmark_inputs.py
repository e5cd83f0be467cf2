"""Reading the LANDMARKS... of a command."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import distinct_names
from facemark.cli.failures import Failures, say
from facemark.formats.landmarks.table import is_landmark_file, read_landmarks


def landmark_files(paths: Sequence[Path], failures: Failures) -> list[Path]:
    """The paths, with each folder replaced by the landmark files directly in it."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif found := sorted(filter(is_landmark_file, path.glob("[!.~]*"))):
            files += found
        else:
            failures.add(path.resolve().name, "The folder holds no landmark file.")
    return files


def read_all(files: Sequence[Path], failures: Failures) -> list[tuple[Path, LandmarkSet]]:
    """Every specimen that can be read, with its file, under a name that no other has."""
    found: list[tuple[Path, LandmarkSet]] = []
    for path in files:
        with failures.of(path.name):
            found += [(path, landmarks) for landmarks in read_landmarks(path)]
    names = names_apart([(path, landmarks.specimen) for path, landmarks in found])
    return [
        (path, replace(landmarks, specimen=name))
        for (path, landmarks), name in zip(found, names, strict=True)
    ]


def names_apart(specimens: Sequence[tuple[Path, str]]) -> list[str]:
    """Number repeated names, and say which input got which."""
    names = distinct_names([name for _, name in specimens], fold=str)
    for (path, old), new in zip(specimens, names, strict=True):
        if new != old:
            say(f"{old} in {path} is called {new}, because an earlier input has its name.")
    return names
