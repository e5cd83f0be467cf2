"""Finished scans, kept beside the output until the run is whole, so that it can resume."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from facemark.anatomy.landmarks import LandmarkSet
from facemark.app.batch.job import Job
from facemark.build import build_name
from facemark.errors import FacemarkError
from facemark.files import make_folder
from facemark.formats.landmarks.table import read_landmarks, write_landmarks
from facemark.formats.scans.scan_files import all_files


class Journal:
    """A hidden folder with one landmark CSV a scan, named by all that the result depends on."""

    def __init__(self, output: Path) -> None:
        self._folder = output.with_name(f".{output.name}.unfinished")
        self._entries: dict[Job, Path] = {}

    def recall(self, job: Job) -> LandmarkSet | None:
        """The earlier result, if scan and settings are unchanged. Call it before `keep`."""
        identity = (build_name(), job.settings, job.scan, _stamp(job.scan))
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


def _stamp(scan: Path) -> list[tuple[str, int, int]]:
    """Changes with any file that the scan may be read from."""
    stamps = []
    for path in sorted(all_files(scan)):
        with suppress(OSError):  # reading the scan will say what is wrong
            stamps.append((str(path), (status := path.stat()).st_size, status.st_mtime_ns))
    return stamps


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
