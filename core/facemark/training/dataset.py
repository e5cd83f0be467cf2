"""The labelled specimens that training and evaluation start from, as they were at one moment."""

import typing
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import MOST_LANDMARKS, Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.errors import FacemarkError

# By code, in order. None stands for a landmark that is named but not placed.
Labels = dict[str, tuple[float, float, float] | None]

# Wraps the reading of the named example. One that swallows the error leaves that example out.
Guard = Callable[[str], AbstractContextManager[object]]


class ScanSource(typing.Protocol):
    """Where a scan is to be had. Scans are read one at a time, since they may not all fit."""

    @property
    def checksum(self) -> str | None: ...

    def read(self) -> tuple[Scan, object]: ...


@dataclass(frozen=True)
class InMemory:
    scan: Scan
    checksum: str | None = None

    def read(self) -> tuple[Scan, Self]:
        return self.scan, self


S = TypeVar("S", bound=ScanSource, covariant=True)


@dataclass(frozen=True)
class Example(Generic[S]):
    """One labelled scan. `labels` and `read` give it in millimetres."""

    name: str
    source: S
    points: Labels = field(hash=False)  # in the scan's own coordinates
    mm_per_unit: float | None = None  # taken as 1 where nothing tells
    from_model: frozenset[str] = frozenset()  # labels that lie just where a model put them
    part_of: str = ""  # the case's name, if that has several parts and each is an example

    @property
    def specimen(self) -> str:
        return self.part_of or self.name

    @property
    def placed(self) -> list[str]:
        return [code for code, position in self.points.items() if position]

    @property
    def labels(self) -> LandmarkSet:
        labels = landmark_set(self.name, self.points)
        return replace(labels, positions=labels.positions * (self.mm_per_unit or 1), unit=Unit.MM)

    def read(self) -> tuple[Scan, LandmarkSet]:
        scan = self.source.read()[0]
        if self.mm_per_unit not in (None, 1):
            surface = replace(scan.surface, vertices=scan.surface.vertices * self.mm_per_unit)
            scan = replace(scan, surface=surface, debris=None, volume=None)
        return replace(scan, name=self.name, unit=Unit.MM), self.labels

    def without(self, codes: Collection[str]) -> Self:
        points = self.points | dict.fromkeys(self.points.keys() & set(codes))
        return replace(self, points=points, from_model=self.from_model.difference(codes))


@dataclass(frozen=True)
class Dataset(Generic[S]):
    examples: tuple[Example[S], ...]
    protocol: Protocol | None = None  # lends definitions to the landmarks that it has

    @property
    def codes(self) -> tuple[str, ...]:
        return named_codes(self.examples)

    @property
    def specimen_count(self) -> int:
        return count_specimens(self.examples)

    @property
    def label_count(self) -> int:
        return sum(len(example.placed) for example in self.examples)


def count_specimens(examples: Iterable[Example]) -> int:
    return len({example.specimen for example in examples})


def example_of(scan: Scan, labels: LandmarkSet) -> Example[InMemory]:
    """For labels that are in the scan's own coordinates."""
    mm_per_unit = labels.mm_per_unit or (scan.unit.millimetres if scan.unit else None)
    return Example(scan.name, InMemory(scan), labels_of(labels), mm_per_unit)


def labels_of(landmarks: LandmarkSet) -> Labels:
    """A point that is only estimated is no label."""
    rows = zip(landmarks.codes, landmarks.observed(landmarks.codes).tolist(), strict=True)
    return {code: (x, y, z) if np.isfinite(x) else None for code, (x, y, z) in rows}


def landmark_set(name: str, points: Labels) -> LandmarkSet:
    positions = np.array([each or (np.nan,) * 3 for each in points.values()], float).reshape(-1, 3)
    statuses = tuple(Status.IMPORTED if each else Status.MISSING for each in points.values())
    return LandmarkSet(name, tuple(points), positions, statuses, np.full(len(points), np.nan))


def named_codes(examples: Sequence[Example]) -> tuple[str, ...]:
    """Every landmark that any of them names, in the longest one's order."""
    longest_first = sorted(examples, key=lambda example: -len(example.points))
    return tuple(dict.fromkeys(code for example in longest_first for code in example.points))


def learnable_codes(examples: Sequence[Example], known: Sequence[str] = ()) -> tuple[str, ...]:
    """The named landmarks that are placed at least once, or already known."""
    codes = named_codes(examples)
    if len(codes) > MOST_LANDMARKS:
        raise FacemarkError(
            f"The files name {len(codes)} different landmarks; the limit is {MOST_LANDMARKS}."
        )
    if not (placed := {code for example in examples for code in example.placed}):
        raise FacemarkError("No landmark is placed in any of the files.")
    return tuple(code for code in codes if code in placed or code in known)
