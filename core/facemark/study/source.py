"""Reading a case's scan again, and being sure that it is the same scan."""

import glob
import hashlib
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Layer
from facemark.errors import FacemarkError
from facemark.formats.scans.dicom.files import looks_like_dicom, opener, walk
from facemark.formats.scans.table import list_series, read_scan
from facemark.progress import Progress, silent, stage

_DETACHED_VOXELS = (".raw", ".raw.gz", ".zraw")
_HEADERS = (".mhd", ".nhdr")
_DATA_FILES = re.compile(rb"^\s*(?:ElementDataFile\s*=|data ?file:)(.*)", re.I | re.M | re.S)


class LostScanError(FacemarkError):
    """The scan that a case's landmarks were placed on is no longer at its path."""


class ChangedScanError(LostScanError):
    """Another scan is there instead."""


@dataclass(frozen=True)
class Source:
    """Where a scan lies and how to read it."""

    path: Path
    layer: Layer = Layer.BONE
    checksum: str | None = None  # None until the scan has been read once
    series: str | None = None  # a `series_key`, where there was a choice
    threshold: float | None = None

    def read(self, progress: Progress = silent) -> tuple[Scan, "Source"]:
        """The scan, and this source with its checksum and series filled in."""
        if self.checksum:
            self._verify(stage(progress, 0, 0.1))
        options: dict[str, Any] = {"layer": self.layer, "threshold": self.threshold}
        scan = read_scan(
            self.path, **options, series=self._uid(), progress=stage(progress, 0.1, 0.9)
        )
        if self.checksum:
            return scan, self
        # Which series is best may change with a release; the one that was landmarked must not.
        choices = list_series(self.path)
        series = self.series or (series_key(choices[0].uid) if len(choices) > 1 else None)
        found = checksum(self.path, stage(progress, 0.9, 1))
        return scan, replace(self, checksum=found, series=series)

    def _verify(self, progress: Progress) -> None:
        if not os.path.exists(self.path):  # noqa: PTH110, Path.exists raises on a locked folder
            raise LostScanError(f"{self.path.name} is no longer where it was.")
        # A stored checksum of a header may leave out voxels that are not named after it.
        if checksum(self.path, progress) != self.checksum and not (
            self.path.suffix.lower() in _HEADERS and _digest(self.path) == self.checksum
        ):
            raise ChangedScanError(
                f"{self.path.name} is not the scan that this case was made from: "
                "its checksum differs."
            )

    def _uid(self) -> str | None:
        if self.series is None:
            return None
        for each in list_series(self.path):
            if series_key(each.uid) == self.series:
                return each.uid
        raise FacemarkError(f"{self.path.name} no longer holds the series that was chosen.")

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "path": str(self.path)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), path=Path(fields["path"]), layer=Layer(fields["layer"]))


def series_key(uid: str) -> str:
    """Stands for a series in a study. The UID itself would lead to the patient's records."""
    return hashlib.sha256(uid.encode()).hexdigest()


def checksum(path: Path, progress: Progress = silent) -> str:
    """SHA-256 of a file. For a scan in several files, that of their sorted checksums, a line each.

    So neither renaming slices nor saving an export beside them makes it another scan.
    """
    digests = []
    try:
        files = _files_of(path)
        for done, file in enumerate(files):
            progress(done / len(files), "Taking the checksum")
            digests.append(_digest(file))
    except OSError as error:
        raise FacemarkError(f"{path.name} could not be read: {error.strerror}.") from error
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(f"{each}\n" for each in sorted(digests)).encode()).hexdigest()


def changed_since(path: Path, moment: float) -> bool:
    stats = map(Path.stat, _files_of(path))
    return any(max(each.st_mtime, each.st_ctime) > moment for each in stats)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _files_of(path: Path) -> list[Path]:
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        return list(filter(_is_dicom, walk(path if path.is_dir() else path.parent)))
    if path.suffix.lower() in _HEADERS:
        namesakes = list(filter(Path.exists, map(path.with_suffix, _DETACHED_VOXELS)))
        return [path, *(namesakes or _named_in(path))]
    if _is_dicom(path) and (uid := _series_of(path)):  # one slice stands for its series
        beside = (file for file in path.parent.iterdir() if file.is_file() and _is_dicom(file))
        return [file for file in beside if _series_of(file) == uid]
    return [path]


def _named_in(header: Path) -> list[Path]:
    """The voxels' files: one, a list of them, or a pattern such as `slice%03d.raw 1 90 1`."""
    found = _DATA_FILES.search(header.read_bytes())
    files = []
    for name in filter(None, map(str.strip, os.fsdecode(found[1] if found else b"").splitlines())):
        pattern = re.sub(r"%\d*d(.*?)(\s+-?\d+)*$", r"*\1", glob.escape(name))
        files += [header.parent / each for each in glob.glob(pattern, root_dir=header.parent)]  # noqa: PTH207
    return list(filter(Path.is_file, files))


def _is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return looks_like_dicom(file.read(132))


def _series_of(path: Path) -> str:
    from facemark.formats.scans.dicom.headers import DamagedFileError, read_slices

    try:
        return next((each.image.series for each in read_slices(opener(path))), "")
    except DamagedFileError:
        return ""
