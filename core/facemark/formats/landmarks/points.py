"""What every landmark format shares: numbers, rows of coordinates, and building the set."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from math import isnan, nan
from unicodedata import normalize

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.space import Frame, Unit, millimetres_in, unit_of
from facemark.errors import FacemarkError

Point = tuple[float, ...]
Line = tuple[int, str]  # number, counted from 1, and text

NOWHERE = (nan, nan, nan)
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "-", "?"}
MISSING_CODES = (9999, -9999, -999)  # in all three coordinates
MAX_COORDINATE = 1e12
MAX_BYTES = 2**30
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
PLAIN_NUMBER = re.compile(r"-?[0-9]+\.?[0-9]*")


class MalformedError(Exception):
    """Why a file cannot be read, as a clause. `reading` adds the file's name."""


@contextmanager
def reading(name: str) -> Iterator[None]:
    """What proves malformed in the block is the fault of the file of that name."""
    try:
        yield
    except OSError as error:
        raise FacemarkError(f"{name} could not be read: {error.strerror}.") from error
    except MalformedError as error:
        raise FacemarkError(f"{name} could not be read: {error}.") from error


def quoted(text: object) -> str:
    """A piece of the file, short enough for a one-line message."""
    return repr(str(text)[:40])


def lines_of(text: str) -> list[Line]:
    """The lines that hold something, stripped."""
    numbered = enumerate(text.split("\n"), start=1)
    return [(number, line.strip()) for number, line in numbered if line.strip()]


def number(word: str, where: str) -> float:
    """A number with a decimal point or comma; NaN for a word that means 'no value'."""
    if len(word) < 13 and PLAIN_NUMBER.fullmatch(word):  # nearly every one
        return float(word)
    plain = normalize("NFKC", word).strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if plain.lower() in BLANKS:
        return nan
    if len(plain) > 64 or not NUMBER.fullmatch(plain) or abs(float(plain)) > MAX_COORDINATE:
        raise MalformedError(f"{where} has {quoted(word)} where a number belongs")
    return float(plain)


def count(word: str, where: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", word.strip()):
        raise MalformedError(f"{where} has {quoted(word)} where a count belongs")
    return int(word)


def point(words: Sequence[str], where: str) -> Point:
    if len(words) != 3:
        raise MalformedError(f"{where} has {len(words)} values where x, y and z belong")
    x, y, z = number(words[0], where), number(words[1], where), number(words[2], where)
    if not isnan(x) == isnan(y) == isnan(z):
        raise MalformedError(f"{where} gives only some of x, y and z")
    return NOWHERE if x == y == z and x in MISSING_CODES else (x, y, z)


def point_rows(lines: Iterable[Line], expected: int) -> list[Point]:
    """Exactly `expected` rows of x y z."""
    points = [point(text.split(), f"line {line}") for line, text in lines]
    check_count(len(points), expected, "points")
    return points


def check_count(found: int, announced: int, things: str) -> None:
    if found != announced:
        cut = ", so it seems cut short" if found < announced else ""
        raise MalformedError(f"it announces {announced} {things} but holds {found}{cut}")


def landmark_set(
    specimen: str,
    points: Sequence[Point] | np.ndarray,
    labels: Sequence[str] = (),
    remarks: Sequence[tuple[Status, float]] = (),
    frame: Frame | None = None,
    unit: Unit | None = None,
) -> LandmarkSet:
    """The set that a file describes. Points without a label are numbered from 1."""
    if not len(points):
        raise MalformedError("it holds no landmarks")
    positions = np.array(points, dtype=float)
    remarks = remarks or [(Status.IMPORTED, nan)] * len(positions)
    missing = np.isnan(positions).any(axis=1) | [status is Status.MISSING for status, _ in remarks]
    positions[missing] = nan
    return LandmarkSet(
        specimen,
        codes_of(tuple(labels) or ("",) * len(positions)),
        positions,
        tuple(
            Status.MISSING if absent else status
            for absent, (status, _) in zip(missing, remarks, strict=True)
        ),
        np.where(missing, nan, [radius for _, radius in remarks]),
        frame,
        unit,
    )


@lru_cache(16)
def codes_of(labels: tuple[str, ...]) -> tuple[str, ...]:
    # Every use of a repeated label is marked, so that neither is measured in place of the other.
    codes = [label.strip() or str(row) for row, label in enumerate(labels, start=1)]
    if len(set(codes)) == len(codes):
        return tuple(codes)
    uses = Counter(codes)
    codes = [f"{c} #{row}" if uses[c] > 1 else c for row, c in enumerate(codes, start=1)]
    if len(set(codes)) < len(codes):
        raise MalformedError("it gives several points the same name")
    return tuple(codes)


def stated_unit(word: str | None) -> tuple[Unit | None, float]:
    """The unit to keep coordinates in, and the factor that brings them to it."""
    if not word:
        return None, 1.0
    if (size := millimetres_in(str(word))) is None:
        raise MalformedError(f"its unit {quoted(word)} is not known")
    unit = unit_of(size) or Unit.MM
    return unit, size / unit.millimetres


def rows_of(landmarks: LandmarkSet, blank: str = "NA") -> list[str]:
    """Each point as `digits` writes its x, y and z."""
    values = (landmarks.positions + 0.0).ravel().tolist()
    text = "%.10g %.10g %.10g\n" * len(landmarks.positions) % tuple(values)
    return text.replace("nan", blank).splitlines()


def one_line(name: str) -> str:
    return " ".join(name.splitlines())
