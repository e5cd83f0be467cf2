"""Reading a part's scan again, and being sure that it is the same scan."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from facemark.anatomy.flips import MIRROR_X
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Layer, Surface
from facemark.errors import FacemarkError
from facemark.formats.scans.grid import VoxelSize
from facemark.formats.scans.scan_files import checksummed_files
from facemark.formats.scans.table import read_scan
from facemark.geometry.cropping import Crop, cropped
from facemark.geometry.splitting import ChosenPiece
from facemark.progress import Progress, silent, stage
from facemark.threads import in_parallel

if TYPE_CHECKING:
    from facemark.formats.scans.dicom.series import Series


class LostScanError(FacemarkError):
    """The scan that a case's landmarks were placed on is no longer at its path."""

    def __init__(self, sentence: str, path: Path | None = None) -> None:
        super().__init__(sentence)
        self.path = path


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
    voxel_size: VoxelSize | None = None
    mirrored: bool = False
    unmigrated: bool = False  # see `migrated_checksum`
    crops: tuple[Crop, ...] = ()  # in the coordinates of the file
    pieces: tuple[ChosenPiece, ...] = ()  # likewise; each is a piece of the one before

    @property
    def options(self) -> tuple:
        """All that makes one scan give another surface."""
        return self.layer, self.threshold, self.voxel_size, self.mirrored, self.crops, self.pieces

    @property
    def handedness(self) -> np.ndarray:
        """(3,) factors between the file's coordinates and the scan's as it is read, either way."""
        return MIRROR_X if self.mirrored else np.ones(3)

    @property
    def whole(self) -> "Source":
        """Of the scan that this is a piece of."""
        return replace(self, crops=(), pieces=()) if self.pieces else self

    def read(self, progress: Progress = silent) -> tuple[Scan, "Source"]:
        """The scan, and this source with its checksum and series filled in."""
        known = self.verified(stage(progress, 0, 0.1)) if self.checksum else self
        choices: list[Series] = []

        def choose(found: "list[Series]") -> str | None:
            choices.extend(found)
            return self._uid(found)

        scan = read_scan(
            self.path,
            layer=self.layer,
            threshold=self.threshold,
            series=choose,
            voxel_size=self.voxel_size,
            progress=stage(progress, 0.1, 0.9),
            compact=True,
        )
        self._uid(choices)  # what is no longer DICOM was not asked
        if not self.checksum:
            # Which series is best may change with a release; the landmarked one must not.
            series = self.series or (series_key(choices[0].uid) if len(choices) > 1 else None)
            found = checksum(self.path, stage(progress, 0.9, 1))
            known = replace(self, checksum=found, series=series)
        return self.piece_of(scan.mirrored() if self.mirrored else scan), known

    def piece_of(self, whole: Scan, made: dict[tuple, list[Surface]] | None = None) -> Scan:
        """Its share of the scan as it is read. `made` spares that scan's other pieces the work."""
        made, surface = {} if made is None else made, whole.surface
        for depth, piece in enumerate(self.pieces):
            if (key := (self.pieces[:depth], piece.split)) not in made:
                split = piece.split.mirrored() if self.mirrored else piece.split
                made[key] = split.pieces(surface)
            surface = made[key][piece.side]
        return self.crop(replace(whole, surface=surface, debris=None) if self.pieces else whole)

    def hiding(self, crop: Crop) -> "Source":
        """With one more crop, which is given in the scan as it is read."""
        return replace(self, crops=(*self.crops, crop.mirrored() if self.mirrored else crop))

    def crop(self, scan: Scan) -> Scan:
        """The scan as it is read, without what a person has hidden."""
        return cropped(scan, [each.mirrored() if self.mirrored else each for each in self.crops])

    def verified(self, progress: Progress) -> "Source":
        """Refuses a file that is lost or has another checksum."""
        if not os.path.exists(self.path):  # noqa: PTH110, Path.exists raises on a locked folder
            raise LostScanError(f"{self.path.name} is no longer where it was.", self.path)
        wanted = migrated_checksum(self.path, self.checksum) if self.unmigrated else self.checksum
        if checksum(self.path, progress) != wanted:
            raise ChangedScanError(
                f"{self.path.name} is not the scan that this case was made from: "
                "its checksum differs.",
                self.path,
            )
        return replace(self, checksum=wanted, unmigrated=False)

    def _uid(self, choices: "list[Series]") -> str | None:
        if self.series is None:
            return None
        for each in choices:
            if series_key(each.uid) == self.series:
                return each.uid
        raise FacemarkError(f"{self.path.name} no longer holds the series that was chosen.")


@dataclass(frozen=True)
class ScanFacts:
    """What reading the scan told, kept so that a study can be exported without its scans."""

    checksum: str | None = None
    series: str | None = None
    frame: Frame | None = None
    unit: Unit | None = None
    notes: tuple[str, ...] = ()
    unmigrated: bool = False

    @classmethod
    def of(cls, scan: Scan, source: Source) -> "ScanFacts":
        return cls(source.checksum, source.series, scan.frame, scan.unit, scan.notes)


def series_key(uid: str) -> str:
    """Stands for a series in a study. The UID itself would lead to the patient's records."""
    return hashlib.sha256(uid.encode()).hexdigest()


def checksum(path: Path, progress: Progress = silent, prefix: bytes = b"") -> str:
    """SHA-256 of a file. For a scan in several files, that of their sorted checksums, a line each.

    So neither renaming slices nor saving an export beside them makes it another scan. A `prefix`
    goes before each file's bytes, and gives a digest that the plain one tells nothing of.
    """
    try:
        return _digest(checksummed_files(path), progress, prefix)
    except OSError as error:
        raise FacemarkError(f"{path.name} could not be read: {error.strerror}.") from error


def migrated_checksum(header: Path, stored: str | None) -> str | None:
    """The present checksum of a NRRD or MetaImage, if `stored` is its checksum of format 1.

    That could cover the header alone, or a file that merely had its name. It is migrated once:
    with its study or, if the scan is out of reach then, when that is next read.
    """
    namesakes = filter(Path.exists, map(header.with_suffix, (".raw", ".raw.gz", ".zraw")))
    with suppress(OSError):
        voxels = checksummed_files(header)[1:]
        for files in ([], list(namesakes)):
            if voxels and files != voxels and _digest([header, *files]) == stored:
                return checksum(header)
    return stored


def changed_since(path: Path, moment: float) -> bool:
    stats = map(Path.stat, checksummed_files(path))
    return any(max(each.st_mtime, each.st_ctime) > moment for each in stats)


def stored_paths(scan: Path, study: Path) -> tuple[str, str]:
    """A scan's absolute path, and that from its study's folder."""
    with suppress(ValueError):  # on Windows, another drive
        return str(scan), Path(os.path.relpath(scan, study.parent)).as_posix()
    return str(scan), str(scan)


def found_at(absolute: str, relative: str, study: Path) -> Path:
    """A study that was copied together with its scans uses the copies."""
    beside = Path(os.path.normpath(study.parent / relative))
    return beside if os.path.exists(beside) else Path(absolute)  # noqa: PTH110, never raises


def _digest(files: Sequence[Path], progress: Progress = silent, prefix: bytes = b"") -> str:
    def digest_of(place: int) -> str:
        progress(place / len(files), "Taking the checksum")
        with files[place].open("rb") as content:
            return hashlib.file_digest(content, lambda: hashlib.sha256(prefix)).hexdigest()

    digests = in_parallel(digest_of, range(len(files)))
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(f"{each}\n" for each in sorted(digests)).encode()).hexdigest()
