"""The user's own protocols and models, beside those that ship with Facemark."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

from facemark.anatomy.names import is_numbered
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
class LibraryModel:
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

    def model_keys(self) -> list[str]:
        return [*shipped_models(), *map(str, sorted(self._models.glob(f"[!.]*{MODEL_ENDING}")))]

    def models(self) -> list[LibraryModel]:
        return self._readable(_described, self.model_keys())

    def add_model(self, path: Path) -> LibraryModel:
        """Copy a model in. None is ever replaced, since studies refer to it."""
        info, models = describe_model(path), self.models()
        if same := next((each for each in models if each.info.checksum == info.checksum), None):
            return same
        make_folder(self._models)
        taken = [*shipped_models(), *(file.stem for file in self._models.iterdir())]
        name = free_name(file_safe(info.card.name) or "model", taken)
        copy_file(path, self._models / f"{name}{MODEL_ENDING}")
        return LibraryModel(str(self._models / f"{name}{MODEL_ENDING}"), info)

    def remove_model(self, model: LibraryModel) -> None:
        remove_file(Path(model.key))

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


def suited_model(
    models: Iterable[LibraryModel], protocol: Protocol, in_use: Collection[str] = ()
) -> LibraryModel | None:
    """One `in_use` if it knows these landmarks, or else the one that knows most of them.

    Of equals, a shipped one wins: no study takes up a lab's own model unless it is asked to.
    """
    shared = [(each, _shared(each.info.protocol, protocol)) for each in models]
    best = max(
        (pair for pair in shared if pair[1]),
        key=lambda pair: (pair[0].key in in_use, pair[1], not pair[0].is_own),
        default=None,
    )
    return best and best[0]


def key_of(model: LibraryModel | None) -> str | None:
    return model.key if model else None


def free_name(wanted: str, taken: Iterable[str]) -> str:
    """`wanted`, or else `wanted 2`, `wanted 3`..."""
    folded = {name.casefold() for name in taken}
    names = (f"{wanted} {number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if name.casefold() not in folded)


def _shared(known: Protocol, wanted: Protocol) -> int:
    """How many landmarks they have in common, unless a few codes agree only by chance."""
    count = len(set(known.codes) & set(wanted.codes))
    by_chance = is_numbered(known.codes) or 2 * count < min(len(known.codes), len(wanted.codes))
    return count * (known.layer is wanted.layer and (known.name == wanted.name or not by_chance))


def _described(key: str | Path) -> LibraryModel:
    return LibraryModel(str(key), describe_model(key))
