"""The user's folder, and writing so that a crash leaves either the old file or the new one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facemark.errors import FacemarkError


def user_folder() -> Path:
    """Where a user's own cases, protocols, models and settings lie."""
    from platformdirs import user_data_path  # most commands do without

    home = os.environ.get("FACEMARK_HOME")
    return Path(home or user_data_path("Facemark", appauthor=False)).absolute()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a draft with the same ending, which replaces `path` if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise FacemarkError(f"{path.name} could not be written: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def copy_file(source: Path, target: Path) -> None:
    with atomic_write(target) as draft:
        shutil.copyfile(source, draft)


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise FacemarkError(f"{path.name} could not be removed: {error.strerror}.") from error


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FacemarkError(
            f"The folder {folder.name} cannot be made: {error.strerror}."
        ) from error
