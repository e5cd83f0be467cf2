"""The files in a folder or a ZIP. A ZIP is read in place, so no patient data is left on disk."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePath, PureWindowsPath
from typing import BinaryIO, cast

from facemark.formats.scans.faults import MOST_BYTES, MOST_FILES, UnreadableError, check_limit

Opener = Callable[[], BinaryIO]


@contextmanager
def files_in(path: Path) -> Iterator[list[Opener]]:
    """Every file below a folder or in a ZIP, or the one file given, in a fixed order."""
    if path.suffix.lower() == ".zip" and path.is_file():
        with zipped_files(path) as members:
            yield [opened for _, opened in members]
        return
    files = list(islice(walk(path), MOST_FILES + 1)) if path.is_dir() else [path]
    if len(files) > MOST_FILES:
        raise UnreadableError(f"holds more than the limit of {MOST_FILES:,} files")
    yield [opener(file) for file in files]


@contextmanager
def zipped_files(path: Path) -> Iterator[list[tuple[PurePath, Opener]]]:
    """Each file of a ZIP with its name there."""
    with _open_archive(path) as archive:
        yield [
            (PureWindowsPath(member.filename), partial(_open_member, archive, member))
            for member in _members(archive)
        ]


def opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders.sort()
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


def is_dicom_file(path: Path) -> bool:
    with path.open("rb") as file:
        return looks_like_dicom(file.read(132))


def looks_like_dicom(start: bytes) -> bool:
    """By a file's first 132 bytes. Old archives leave out the preamble and the mark."""
    bare = start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00"
    return start[128:132] == b"DICM" or bare


def _open_archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (NotImplementedError, ValueError):
        raise zipfile.BadZipFile from None


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = [member for member in archive.infolist() if not member.is_dir()]
    check_limit(len(members), MOST_FILES, "files")
    check_limit(sum(member.file_size for member in members), MOST_BYTES, "bytes unpacked")
    for member in members:
        name = PureWindowsPath(member.filename)  # knows both kinds of slash
        if name.anchor or ".." in name.parts:
            raise UnreadableError("holds a file that would unpack outside its folder")
        if member.flag_bits & 1:
            raise UnreadableError("is locked with a password; unpack it first")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableError("is packed in an unusual way; unpack it first")
    return sorted(members, key=lambda member: member.filename)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
    try:
        return cast(BinaryIO, io.BufferedReader(cast(io.RawIOBase, archive.open(member))))
    except (NotImplementedError, ValueError):
        raise zipfile.BadZipFile from None
