"""From a script's plain arguments to what the core takes."""

from enum import Enum
from pathlib import Path
from typing import TypeVar

from facemark.errors import FacemarkError
from facemark.files import make_folder

_Choice = TypeVar("_Choice", bound=Enum)


def output_path(path: str | Path) -> Path:
    make_folder(Path(path).parent)
    return Path(path)


def choice(choices: type[_Choice], word: str) -> _Choice:
    """The core tells choices apart by identity, so a plain word must not reach it."""
    names = {each.name.lower(): each for each in choices}
    if word.lower() not in names:
        raise FacemarkError(f"{word} is not one of {', '.join(names)}.")
    return names[word.lower()]
