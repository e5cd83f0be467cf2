"""Scans as they were last read, so that opening one again is quick.

An entry holds arrays and a JSON outline of the dataclasses around them: no code, and no name or
path. It is encrypted under a key that only the scan's own bytes give. So it is of no use once the
scan is gone, and is never taken for a scan that has changed.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Layer, Surface
from facemark.anatomy.volume import Content, Volume
from facemark.anatomy.voxels import PackedVoxels
from facemark.errors import FacemarkError
from facemark.files import atomic_write, remove_file
from facemark.formats.scans.table import specimen_name
from facemark.progress import Progress, silent
from facemark.study.source import Source, changed_since, checksum

MOST_BYTES = 4 * 2**30
MOST_DAYS = 30  # since an entry was last used
_SPARE_BYTES = 2**30  # of the disk, which studies need more
_KINDS = (Scan, Surface, Volume, PackedVoxels, Frame, Unit, Layer, Content)
_ENDING, _PLAIN_ENDING = ".encrypted", ".npz"  # earlier releases did not encrypt
# Before the bytes and not after: what follows could be hashed on from the public checksum.
_KEY_PREFIX = b"The key of an entry in Facemark's scan cache\0"


@dataclass(frozen=True, eq=False)
class CachedScan:
    source: Source  # with its checksum and series
    scan: Scan
    view: Any = None  # what a window has made of the scan


@dataclass(frozen=True)
class ScanCache:
    """Whatever goes wrong with an entry, the scan is simply read afresh."""

    folder: Path
    most_bytes: int = MOST_BYTES

    def recall(
        self, source: Source, progress: Progress = silent, view_kinds: Iterable[type] = ()
    ) -> CachedScan | None:
        """Without the classes that the view is made of, this gives only the scan."""
        with suppress(Exception), (file := self._file(source)).open("rb") as content:
            from facemark.app.encryption import read_encrypted  # the window starts without

            text, *arrays = read_encrypted(content, _key(source.path, progress))
            outline = json.loads(text.tobytes())
            if outline["code"] != _code() or source.checksum not in (None, outline["checksum"]):
                return None
            unpack = _Unpacker(arrays, (*_KINDS, *view_kinds))
            scan, view = unpack([outline["scan"], outline["view"] if view_kinds else None])
            os.utime(file)
            known = replace(source, checksum=outline["checksum"], series=outline["series"])
            return CachedScan(known, replace(scan, name=specimen_name(source.path)), view)
        return None

    def keep(self, entry: CachedScan, read_since: float) -> None:
        """Files that changed after `read_since` may not be what the entry was made from."""
        from facemark.app.encryption import write_encrypted

        source, scan = entry.source, entry.scan
        # Textures are photographs, and lie outside the checksum. A mesh's notes tell of lost ones.
        if scan.surface.textures or (scan.notes and not scan.from_voxels):
            return
        arrays: list[np.ndarray] = []
        outline = {
            "code": _code(),
            "checksum": source.checksum,
            "series": source.series,
            "scan": _packed(replace(scan, name=""), arrays),
            "view": _packed(entry.view, arrays),
        }
        if (size := sum(array.nbytes for array in arrays)) > self.most_bytes:
            return
        with suppress(FacemarkError, OSError):
            key = _key(source.path)
            if changed_since(source.path, read_since):
                return
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            self.trim(room=size)
            if shutil.disk_usage(self.folder).free > size + _SPARE_BYTES:
                text = np.frombuffer(json.dumps(outline).encode(), np.uint8)
                with atomic_write(self._file(source)) as draft, draft.open("wb") as content:
                    write_encrypted([text, *arrays], content, key)

    def trim(self, room: int = 0) -> None:
        """Remove the plain and the old, and the longest unused until there is `room` for more."""
        with suppress(FacemarkError, OSError):  # another window may be at it too
            self._remove(f"*{_PLAIN_ENDING}")
            stats = {file: file.stat() for file in self.folder.glob(f"*{_ENDING}")}
            for file in sorted(stats, key=lambda file: -stats[file].st_mtime):
                room += stats[file].st_size
                if room > self.most_bytes or time.time() - stats[file].st_mtime > MOST_DAYS * 86400:
                    remove_file(file)

    def forget(self, path: Path | None = None) -> None:
        """Remove every entry of one scan, or else of all."""
        self._remove(f"*{_digest(path)}-*{_ENDING}" if path else f"*{_ENDING}")

    def _remove(self, pattern: str) -> None:
        for file in list(self.folder.glob(pattern)):
            remove_file(file)

    def _file(self, source: Source) -> Path:
        how = [source.series, *source.options]
        return (
            self.folder
            / f"{_digest(source.path)}-{_digest(json.dumps(how, default=repr))}{_ENDING}"
        )


def _key(scan: Path, progress: Progress = silent) -> bytes:
    return bytes.fromhex(checksum(scan, progress, _KEY_PREFIX))


@cache
def _code() -> str:
    """Another Facemark may read a scan differently, and a checkout changes under one version."""
    sources = Path(__file__).parents[1].rglob("*.py")
    return f"{version('facemark')} {sum(file.stat().st_mtime_ns for file in sources)}"


def _digest(text: Path | str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def _packed(value: Any, arrays: list[np.ndarray]) -> Any:
    """As JSON. Its arrays go into `arrays`, once each however often they occur."""
    if isinstance(value, np.ndarray):
        place = next((place for place, each in enumerate(arrays) if each is value), len(arrays))
        arrays[place : place + 1] = [value]
        return {"array": place}
    if isinstance(value, Enum):
        return {"kind": type(value).__name__, "fields": {"value": value.value}}
    if is_dataclass(value):
        parts = {each.name: _packed(getattr(value, each.name), arrays) for each in fields(value)}
        return {"kind": type(value).__name__, "fields": parts}
    if isinstance(value, tuple):
        return [_packed(each, arrays) for each in value]
    return value.item() if isinstance(value, np.generic) else value


class _Unpacker:
    def __init__(self, arrays: Sequence[np.ndarray], kinds: Iterable[type]) -> None:
        self._arrays, self._kinds = arrays, {kind.__name__: kind for kind in kinds}

    def __call__(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return tuple(map(self, packed))
        if not isinstance(packed, dict):
            return packed
        if "array" in packed:
            return self._arrays[packed["array"]]
        parts = {name: self(each) for name, each in packed["fields"].items()}
        return self._kinds[packed["kind"]](**parts)
