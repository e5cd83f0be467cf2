"""The labels to train on, as they were at one moment. Later edits do not reach a run."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol, decode_protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Surface
from facemark.study.case import Case
from facemark.study.edits import Position
from facemark.study.source import Source


@dataclass(frozen=True)
class Labelled:
    """One specimen."""

    name: str
    source: Source
    points: dict[str, Position]  # in the scan's coordinates
    mm_per_unit: float | None = None  # taken as 1 where nothing tells
    confirmed: int = 0  # how many of the points a model placed and a person accepted

    def positions_mm(self, codes: Iterable[str]) -> np.ndarray:
        """(L, 3); NaN where there is no label."""
        rows = [self.points.get(code, (np.nan,) * 3) for code in codes]
        return np.array(rows, float) * (self.mm_per_unit or 1)

    def landmarks_mm(self, codes: tuple[str, ...]) -> LandmarkSet:
        statuses = tuple(Status.IMPORTED if c in self.points else Status.MISSING for c in codes)
        unknown = np.full(len(codes), np.nan)
        return LandmarkSet(
            self.name, codes, self.positions_mm(codes), statuses, unknown, unit=Unit.MM
        )

    def in_millimetres(self, scan: Scan) -> Scan:
        """Its scan's bare surface, where `positions_mm` lie on it."""
        vertices = scan.surface.vertices * (self.mm_per_unit or 1)
        return Scan(self.name, Surface(vertices, scan.surface.triangles), unit=Unit.MM)

    def without(self, codes: Collection[str]) -> Self:
        return replace(self, points={c: p for c, p in self.points.items() if c not in codes})

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "source": self.source.to_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        points = {code: tuple(position) for code, position in fields["points"].items()}
        return cls(**{**fields, "source": Source.from_json(fields["source"]), "points": points})


@dataclass(frozen=True)
class Dataset:
    protocol: Protocol
    specimens: tuple[Labelled, ...]

    @property
    def point_count(self) -> int:
        return sum(len(each.points) for each in self.specimens)

    def to_json(self) -> dict[str, Any]:
        specimens = [each.to_json() for each in self.specimens]
        return {"protocol": msgspec.to_builtins(self.protocol), "specimens": specimens}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        specimens = tuple(map(Labelled.from_json, fields["specimens"]))
        return cls(decode_protocol(fields["protocol"]), specimens)


def study_labels(cases: Iterable[Case], protocol: Protocol, *, imported: bool) -> Dataset:
    """What a person placed or confirmed on the protocol's cases, and imports if asked for."""
    trusted = {Status.MANUAL, Status.CONFIRMED} | ({Status.IMPORTED} if imported else set())
    codes, specimens = set(protocol.codes), []
    for case in cases:
        points_of_case = case.points().items()
        labels = {c: p for c, p in points_of_case if p.status in trusted and c in codes}
        if labels and case.follows(protocol):
            points = {code: point.position for code, point in labels.items() if point.position}
            confirmed = sum(
                point.status is Status.CONFIRMED and point.uncertainty_mm is not None
                for point in labels.values()
            )
            specimens.append(Labelled(case.name, case.source, points, case.mm_per_unit, confirmed))
    return Dataset(protocol, tuple(specimens))
