"""The document: cases, their parts and annotations, the log of every edit, and its file."""

from pathlib import Path

STUDY_ENDING = ".facemark"


def is_study(path: Path) -> bool:
    return path.suffix.lower() == STUDY_ENDING
