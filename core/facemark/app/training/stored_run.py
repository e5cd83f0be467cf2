"""One run of training, as a folder. All that it needs to go on after a crash is in there."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgspec
import numpy as np

from facemark.app.library import Library, LibraryModel
from facemark.app.training.comparison import Comparison
from facemark.app.training.plan import TrainingPlan
from facemark.errors import FacemarkError
from facemark.files import atomic_write, copy_file, make_folder, remove_file
from facemark.placing.library import model_path
from facemark.training.checkpoint import RoundReport

FORMAT_VERSION = 2
T = TypeVar("T")


class StoredRun:
    """Every window shares the folder, so only the one that has claimed it may change it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.model, self.base = folder / "model.safetensors", folder / "base.safetensors"
        self._lock = filelock.FileLock(folder.with_suffix(".lock"), timeout=0)

    def claim(self) -> None:
        make_folder(self.folder.parent)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise FacemarkError("Another Facemark window is training; use that one.") from None
        except OSError as error:
            name = self.folder.parent.name
            raise FacemarkError(f"The folder {name} cannot be written to.") from error

    def release(self) -> None:
        self._lock.release(force=True)

    def begin(self, plan: TrainingPlan, base: str | None) -> None:
        """The plan is written last, so a run exists either whole or not at all."""
        with self._claimed():
            if self.exists():
                raise FacemarkError("Another training is unfinished: resume it, or discard it.")
            self._clear()
            make_folder(self.folder)
            if base:
                copy_file(model_path(base), self.base)
            self._write("plan", plan)

    def adopt(self, plan: TrainingPlan, library: Library) -> LibraryModel:
        """Move the finished model of `plan` into the library."""
        with self._claimed():
            if self.plan() != plan or not self.comparison():
                raise FacemarkError("Another Facemark window has dealt with this model.")
            model = library.add_model(self.model)
            self._clear()
        return model

    def discard(self) -> None:
        with self._claimed():
            self._clear()

    def exists(self) -> bool:
        return self._file("plan").exists()

    def plan(self) -> TrainingPlan | None:
        return self._read("plan", TrainingPlan)

    def curve(self) -> tuple[RoundReport, ...]:
        return self._read("curve", tuple[RoundReport, ...]) or ()

    def extend_curve(self, report: RoundReport) -> None:
        self._write("curve", (*self.curve(), report))

    def comparison(self) -> Comparison | None:
        return self._read("comparison", Comparison)

    def conclude(self, comparison: Comparison) -> None:
        self._write("comparison", comparison)

    def stop_early(self) -> None:
        self._write("stop", True)

    def is_stopping(self) -> bool:
        return self._file("stop").exists()

    @contextmanager
    def _claimed(self) -> Iterator[None]:
        self.claim()
        try:
            yield
        finally:
            self.release()

    def _clear(self) -> None:
        remove_file(self._file("plan"))
        shutil.rmtree(self.folder, ignore_errors=True)

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def _write(self, name: str, content: object) -> None:
        """The standard library writes the text, since it keeps NaN and any file's name."""
        fields = {"format_version": FORMAT_VERSION, name: content}
        with atomic_write(self._file(name)) as draft:
            draft.write_text(json.dumps(msgspec.to_builtins(fields, enc_hook=_plain)))

    def _read(self, name: str, kind: type[T]) -> T | None:
        try:
            fields = json.loads(self._file(name).read_bytes())
            if fields["format_version"] != FORMAT_VERSION:
                raise FacemarkError(
                    "The unfinished training was started by another version of Facemark. Finish "
                    "it there, or discard it: its labels are still in their study or folder."
                )
            return msgspec.convert(fields[name], kind, dec_hook=_rich)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise FacemarkError(f"The unfinished training's {name} is damaged.") from error


def _plain(value: Path | np.ndarray) -> object:
    return str(value) if isinstance(value, Path) else value.tolist()


def _rich(kind: type, value: Any) -> Path | np.ndarray:
    return Path(value) if kind is Path else np.array(value)
