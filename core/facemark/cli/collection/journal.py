"""Finished scans, kept beside the output until the run is whole, so that it can resume."""

import hashlib
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import filterfalse
from pathlib import Path
from stat import S_ISREG

from facemark.anatomy.landmarks import LandmarkSet
from facemark.cli.collection.job import Job
from facemark.errors import FacemarkError
from facemark.files import make_folder
from facemark.formats.landmarks.table import is_landmark_file, read_landmarks, write_landmarks
from facemark.formats.scans.dicom.files import walk
from facemark.formats.scans.table import MESH_ENDINGS

_WHOLE_IN_ONE_FILE = (*MESH_ENDINGS, ".nrrd", ".nii", ".nii.gz", ".mha", ".zip")


class Journal:
    """A hidden folder with one landmark CSV a scan, named by all that the result depends on."""

    def __init__(self, output: Path) -> None:
        self._folder = output.with_name(f".{output.name}.unfinished")
        self._version = version("facemark")
        self._entries: dict[Job, Path] = {}
        self._folder_stamps: dict[Path, str] = {}

    def recall(self, job: Job) -> LandmarkSet | None:
        """The earlier result, if scan and settings are unchanged. Call it before `keep`."""
        identity = (self._version, job.settings, job.scan, self._stamp(job.scan))
        entry = self._folder / f"{_digest(identity)}.csv"
        self._entries[job] = entry
        if job.picture and not job.picture.exists():
            return None
        try:
            return replace(read_landmarks(entry)[0], specimen=job.specimen)
        except FacemarkError:
            return None

    def keep(self, job: Job, landmarks: LandmarkSet) -> None:
        make_folder(self._folder)
        write_landmarks([landmarks], self._entries[job])

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _stamp(self, scan: Path) -> str:
        """Changes with any file that the scan may be read from."""
        if scan.name.upper() == "DICOMDIR":
            scan = scan.parent
        if scan.is_dir() or scan.name.lower().endswith(_WHOLE_IN_ONE_FILE):
            return _stamp_of([scan, *walk(scan)])
        # One slice stands for its series, and a header may keep its voxels under any name.
        if scan.parent not in self._folder_stamps:
            beside = sorted(scan.parent.glob("[!.]*"))
            self._folder_stamps[scan.parent] = _stamp_of(filterfalse(is_landmark_file, beside))
        return self._folder_stamps[scan.parent]


def _stamp_of(paths: Iterable[Path]) -> str:
    stamps = []
    for path in paths:
        with suppress(OSError):  # reading the scan will say what is wrong
            if S_ISREG((status := path.stat()).st_mode):
                stamps.append((str(path), status.st_size, status.st_mtime_ns))
    return _digest(stamps)


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
