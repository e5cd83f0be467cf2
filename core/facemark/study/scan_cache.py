"""Scans as they were last read, so that opening one again is quick.

An entry is one NumPy archive, whose own checksums notice damage. It holds arrays and a JSON
outline of the dataclasses around them: no code, and no name or path. It is used only after the
scan's files have been found to have the checksum that they had.
"""

import hashlib
import json
import os
import shutil
import time
import zipfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

import facemark
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame, Unit
from facemark.anatomy.surface import Layer, Surface
from facemark.anatomy.volume import Content, Volume
from facemark.errors import FacemarkError
from facemark.files import atomic_write, remove_file
from facemark.formats.scans.table import specimen_name
from facemark.progress import Progress, silent
from facemark.study.source import Source, changed_since, checksum

MOST_BYTES = 4 * 2**30
MOST_DAYS = 30  # since an entry was last used
_SPARE_BYTES = 2**30  # of the disk, which studies need more
_KINDS = (Scan, Surface, Volume, Frame, Unit, Layer, Content)


@dataclass(frozen=True, eq=False)
class Kept:
    source: Source  # with its checksum and series
    scan: Scan
    view: Any = None  # what a window has made of the scan


@dataclass(frozen=True)
class ScanCache:
    """Whatever goes wrong with an entry, the scan is simply read afresh."""

    folder: Path
    most_bytes: int = MOST_BYTES

    def recall(
        self,
        source: Source,
        progress: Progress = silent,
        view_kinds: Iterable[type] = (),
        *,
        voxels: bool = True,
    ) -> Kept | None:
        """Without the classes that the view is made of, this gives only the scan."""
        file = self._file(source)
        with suppress(Exception), np.load(file) as entry:
            outline = json.loads(entry["outline"].tobytes())
            if outline["code"] != _code() or source.checksum not in (None, outline["checksum"]):
                return None
            if not voxels:
                outline["scan"]["fields"]["volume"] = None
            wanted = [outline["scan"], outline["view"] if view_kinds else None]
            unpack = _Unpacker(entry, (*_KINDS, *view_kinds))
            with ThreadPoolExecutor(1) as thread:
                parts = thread.submit(unpack, wanted)
                if checksum(source.path, progress) != outline["checksum"]:
                    return None
            scan, view = parts.result()
            os.utime(file)
            known = replace(source, checksum=outline["checksum"], series=outline["series"])
            return Kept(known, replace(scan, name=specimen_name(source.path)), view)
        return None

    def keep(self, kept: Kept, read_since: float) -> None:
        """Files that changed after `read_since` may not be what their checksum says."""
        source, scan = kept.source, kept.scan
        # Textures are photographs, and lie outside the checksum. A mesh's notes tell of lost ones.
        if scan.surface.textures or (scan.notes and not scan.from_voxels):
            return
        arrays: dict[str, Any] = {}
        outline = {
            "code": _code(),
            "checksum": source.checksum,
            "series": source.series,
            "scan": _packed(replace(scan, name=""), arrays),
            "view": _packed(kept.view, arrays),
        }
        size = sum(array.nbytes for array in arrays.values())
        with suppress(FacemarkError, OSError):
            if size > self.most_bytes or changed_since(source.path, read_since):
                return
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            self.trim(room=size)
            if shutil.disk_usage(self.folder).free > size + _SPARE_BYTES:
                text = np.frombuffer(json.dumps(outline).encode(), np.uint8)
                with atomic_write(self._file(source)) as draft:
                    _save({"outline": text, **arrays}, draft)

    def trim(self, room: int = 0) -> None:
        """Remove what is too old, and the longest unused until there is `room` for more."""
        with suppress(FacemarkError, OSError):  # another window may be at it too
            stats = {file: file.stat() for file in self.folder.glob("*.npz")}
            for file in sorted(stats, key=lambda file: -stats[file].st_mtime):
                room += stats[file].st_size
                if room > self.most_bytes or time.time() - stats[file].st_mtime > MOST_DAYS * 86400:
                    remove_file(file)

    def forget(self, path: Path | None = None) -> None:
        """Remove every entry of one scan, or else of all."""
        for file in list(self.folder.glob(f"*{_digest(path)}-*.npz" if path else "*.npz")):
            remove_file(file)

    def _file(self, source: Source) -> Path:
        how = json.dumps([source.layer, source.series, source.threshold])
        return self.folder / f"{_digest(source.path)}-{_digest(how)}.npz"


@cache
def _code() -> str:
    """Another Facemark may read a scan differently, and a checkout changes under one version."""
    sources = Path(facemark.__file__).parent.rglob("*.py")
    return f"{version('facemark')} {sum(file.stat().st_mtime_ns for file in sources)}"


def _digest(text: Path | str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def _save(arrays: dict[str, np.ndarray], file: Path) -> None:
    """As `np.savez` does, but without the copies during which no other thread can run."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            array = np.ascontiguousarray(array)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                member.write(array.reshape(-1).view(np.uint8).data)


def _packed(value: Any, arrays: dict[str, Any]) -> Any:
    """As JSON. Its arrays go into `arrays`, once each however often they occur."""
    if isinstance(value, np.ndarray):
        name = next((name for name in arrays if arrays[name] is value), str(len(arrays)))
        arrays[name] = value
        return {"array": name}
    if isinstance(value, Enum):
        return {"kind": type(value).__name__, "fields": {"value": value.value}}
    if is_dataclass(value):
        parts = {each.name: _packed(getattr(value, each.name), arrays) for each in fields(value)}
        return {"kind": type(value).__name__, "fields": parts}
    if isinstance(value, tuple):
        return [_packed(each, arrays) for each in value]
    return value.item() if isinstance(value, np.generic) else value


class _Unpacker:
    def __init__(self, entry: Any, kinds: Iterable[type]) -> None:
        self._array, self._kinds = cache(entry.__getitem__), {k.__name__: k for k in kinds}

    def __call__(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return tuple(map(self, packed))
        if not isinstance(packed, dict):
            return packed
        if "array" in packed:
            return self._array(packed["array"])
        parts = {name: self(each) for name, each in packed["fields"].items()}
        return self._kinds[packed["kind"]](**parts)
