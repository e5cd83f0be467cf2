"""Named points, the frame that they give, and the tables that hold them."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from facemark.files import atomic_write
from facemark.geometry.alignment import Similarity
from facemark.geometry.sampling import unit

HERE = Path(__file__).parent
JAW = ("id", "sm", "pg", "gn", "me", "go", "cdl", "cs", "ml", "iC", "iM2", "mr", "mmb")
MISSING = np.full(3, np.nan)

Marks = dict[str, np.ndarray]  # code to position (3,) in mm; NaN where missing


def on_jaw(code: str) -> bool:
    return code.partition("_")[0] in JAW


def stacked(marks: Marks) -> np.ndarray:
    return np.array(list(marks.values())).reshape(-1, 3)


def named(marks: Marks, points: np.ndarray) -> Marks:
    return dict(zip(marks, points, strict=True))


def frankfort(marks: Marks) -> Similarity:
    """The rigid motion into LPS axes with the midplane at x = 0 and Frankfort at z = 0."""
    sides = ("po", "ra", "fmt", "ec", "or", "zy", "ast")
    left, right = (np.array([marks[f"{code}_{side}"] for code in sides]) for side in "LR")
    middles = dict(zip(sides, (left + right) / 2, strict=True))
    x = unit((left - right).sum(0))
    z = unit(np.cross(x, middles["po"] - middles["or"]))
    rotation = np.array([x, np.cross(z, x), z])
    return Similarity.of(rotation, shift=-rotation @ middles["po"])


def read_marks(path: Path) -> dict[str, Marks]:
    """Each specimen's points."""
    specimens: dict[str, Marks] = defaultdict(dict)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            position = [float(row[axis] or "nan") for axis in "xyz"]
            specimens[row["specimen"]][row["landmark"]] = np.array(position)
    return dict(specimens)


def write_marks(specimens: dict[str, Marks], path: Path) -> None:
    """A landmark CSV, to a tenth of a millimetre."""
    with atomic_write(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["specimen", "landmark", "x", "y", "z", "status"])
        for specimen, marks in specimens.items():
            for code, position in marks.items():
                if np.isnan(position).any():
                    table.writerow([specimen, code, "", "", "", "missing"])
                else:
                    table.writerow([specimen, code, *position.round(1), "imported"])
