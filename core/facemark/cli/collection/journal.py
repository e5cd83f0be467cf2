"""Finished scans, kept beside the output until the run is whole, so that it can resume."""

import hashlib
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet
from facemark.cli.collection.job import Job
from facemark.errors import FacemarkError
from facemark.files import make_folder
from facemark.formats.landmarks.table import read_landmarks, write_landmarks


class Journal:
    """A hidden folder with one landmark CSV a scan, named by all that the result depends on."""

    def __init__(self, output: Path) -> None:
        self._folder = output.with_name(f".{output.name}.unfinished")
        self._version = version("facemark")
        self._entries: dict[Job, Path] = {}

    def recall(self, job: Job) -> LandmarkSet | None:
        """The earlier result, if scan and settings are unchanged. Call it before `keep`."""
        identity = repr((self._version, job.settings, _stamps(job.scan)))
        entry = self._folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.csv"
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


def _stamps(scan: Path) -> list[tuple[str, int, int]]:
    """Path, size and time of every file that the scan may be read from."""
    folder = scan.parent if scan.name.upper() == "DICOMDIR" else scan
    # A header such as .mhd or .nhdr keeps its voxels in a file of the same stem.
    beside = (scan.with_suffix(end) for end in (".raw", ".raw.gz", ".zraw") if scan.name)
    stamps = []
    for path in (scan, *beside, *sorted(folder.rglob("*"))):
        try:
            status = path.stat()
        except OSError:
            continue
        stamps.append((str(path), status.st_size, status.st_mtime_ns))
    return stamps
