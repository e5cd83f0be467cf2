"""A labelled folder's specimens, for recipes and benchmarks."""

from dataclasses import replace
from pathlib import Path

from facemark.anatomy.protocol import Protocol
from facemark.app.training.checking import check_folder
from facemark.app.training.holding import ScanHolder
from facemark.errors import FacemarkError
from facemark.training.dataset import Example


def read_folder(folder: Path, protocol: Protocol | None = None) -> tuple[Example, ...]:
    """Every specimen with all its labels, by name. A faulty file is an error."""
    holder = ScanHolder()
    checked = check_folder(folder, protocol, hold=holder.hold)
    for problem in checked.problems:
        if problem.costs_the_specimen and not problem.is_open_to_choice:
            raise FacemarkError(f"{problem.specimen}: {problem.text}")
    by_name = sorted(checked.dataset.examples, key=lambda example: example.name)
    return holder.hand_over(replace(checked.dataset, examples=tuple(by_name))).examples
