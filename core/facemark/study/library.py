"""The user's own protocols and models, beside those that ship with Facemark."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError
from facemark.files import copy_file, make_folder, remove_file
from facemark.formats.landmarks.table import file_safe
from facemark.formats.protocols import (
    read_protocol,
    shipped_protocol,
    shipped_protocol_names,
    write_protocol,
)
from facemark.placing.library import ModelInfo, describe_model, shipped_models

MODEL_ENDING = ".safetensors"
T = TypeVar("T")


@dataclass(frozen=True)
class Shelved:
    key: str  # a shipped model's name, or else the file's path
    info: ModelInfo

    @property
    def name(self) -> str:
        return Path(self.key).stem if self.is_own else self.key

    @property
    def is_own(self) -> bool:
        return self.key.endswith(MODEL_ENDING)


class Library:
    """A file that cannot be read goes to `failed`, and hides no other."""

    def __init__(self, folder: Path, failed: Callable[[FacemarkError], object]) -> None:
        self._protocols, self._models = folder / "protocols", folder / "models"
        self._failed = failed

    def protocols(self) -> list[Protocol]:
        own = self._readable(read_protocol, self._protocols.glob("[!.]*.json"))
        own.sort(key=lambda protocol: protocol.name.casefold())
        return [*map(shipped_protocol, shipped_protocol_names()), *own]

    def save_protocol(self, protocol: Protocol, former_name: str = "") -> None:
        protocol.check()
        make_folder(self._protocols)
        path = self._protocol_file(protocol.name)
        write_protocol(protocol, path)
        if former_name and self._protocol_file(former_name) != path:
            self.remove_protocol(former_name)

    def remove_protocol(self, name: str) -> None:
        remove_file(self._protocol_file(name))

    def models(self) -> list[Shelved]:
        own = sorted(self._models.glob(f"[!.]*{MODEL_ENDING}"))
        return self._readable(_shelved, [*shipped_models(), *own])

    def add_model(self, path: Path) -> Shelved:
        """Copy a model in. None is ever replaced, since studies refer to it."""
        info, models = describe_model(path), self.models()
        if same := next((each for each in models if each.info.checksum == info.checksum), None):
            return same
        make_folder(self._models)
        taken = [*shipped_models(), *(file.stem for file in self._models.iterdir())]
        name = free_name(file_safe(info.card.name) or "model", taken)
        copy_file(path, self._models / f"{name}{MODEL_ENDING}")
        return Shelved(str(self._models / f"{name}{MODEL_ENDING}"), info)

    def _protocol_file(self, name: str) -> Path:
        """The digest keeps names apart that differ only in signs that no file name may hold."""
        name = name.casefold()
        digest = hashlib.sha256(name.encode()).hexdigest()[:6]
        return self._protocols / f"{file_safe(name)[:40]}-{digest}.json"

    def _readable(self, read: Callable[..., T], files: Iterable[str | Path]) -> list[T]:
        found = []
        for file in files:
            try:
                found.append(read(file))
            except FacemarkError as error:
                self._failed(error)
        return found


def free_name(wanted: str, taken: Iterable[str]) -> str:
    """`wanted`, or else `wanted 2`, `wanted 3`..."""
    folded = {name.casefold() for name in taken}
    names = (f"{wanted} {number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if name.casefold() not in folded)


def _shelved(key: str | Path) -> Shelved:
    return Shelved(str(key), describe_model(key))
