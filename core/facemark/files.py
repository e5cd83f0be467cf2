"""Writing a file so that a crash leaves either the old one or the new one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facemark.errors import FacemarkError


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
