"""Assembling scans that belong to no study."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from facemark.anatomy.assembly import Join, Seat
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.motions import as_matrix, moved, scaling
from facemark.anatomy.parts import PartFit
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.app.landmarking import in_layer, place_on
from facemark.app.parts.specimen import PartScan, Specimen
from facemark.errors import FacemarkError
from facemark.geometry.joining import joined
from facemark.geometry.splitting import by_connection
from facemark.placing.options import Method

if TYPE_CHECKING:
    from facemark.placing.model import Model

T = TypeVar("T")
_CLEARANCE = 0.1  # of the specimen's size, between it and a part that is left aside


@dataclass(frozen=True, eq=False)
class AssembledScans:
    """One specimen, in the coordinates of its first part."""

    names: tuple[str, ...]  # of the parts
    seats: tuple[Seat, ...]
    joins: tuple[Join, ...]
    scan: Scan  # every part's vertices in their order; a part that is left aside lies clear
    specimen: Specimen
    unit: Unit | None  # as the caller stated it
    files: tuple[Path, ...] = ()  # that it was read from, which no output may replace

    @property
    def left_aside(self) -> dict[str, str]:
        """By the part's name, why."""
        pairs = zip(self.names, self.seats, strict=True)
        return {name: seat.doubt for name, seat in pairs if not seat.transform}

    @property
    def doubtful(self) -> dict[str, str]:
        pairs = zip(self.names, self.seats, strict=True)
        return {name: seat.doubt for name, seat in pairs if seat.transform and seat.doubt}

    def landmarks(self, model: "Model", method: Method, unit: Unit | None = None) -> LandmarkSet:
        """On the parts that are seated. What lies on any other is missing."""
        seated = self.specimen.seated()
        if not seated.parts:
            raise FacemarkError(f"No part of {self.scan.name} could be seated.")
        found, *jaw = (_placed(bone, model, method, unit or self.unit) for bone in seated.bones())
        found = replace(found, specimen=self.scan.name, frame=self.scan.frame)
        if jaw:
            found = _with_jaw(found, jaw[0], model.protocol.jaw_codes)
        if len(self.seats) == 1:
            return found
        aside = [
            f"Part {each.number + 1} was left aside, so its points are missing."
            for each in self.specimen.parts
            if each.is_loose
        ]
        fits = {each.number: each.fit for each in seated.parts}
        return replace(found, fits=fits, notes=(*found.notes, *aside))


def assemble_scans(
    scans: Sequence[Scan], model: "Model", unit: Unit | None, *, split: bool
) -> AssembledScans:
    """With `split`, the parts are the loose pieces of the one scan, of which the largest stays."""
    from facemark.placing.assembly.pipeline import assemble

    scans = [in_layer(scan, model.protocol.layer) for scan in scans]
    whole, rows = scans[0], None
    if split:
        scans, rows = _loose_pieces(whole)
    assembly = assemble(scans, model, unit)
    sizes = [scaling((each.unit or unit or assembly.unit or Unit.MM).millimetres) for each in scans]
    back = np.linalg.inv(as_matrix(assembly.seats[0].transform) @ sizes[0])
    parts = []
    for number, (scan, seat, size) in enumerate(zip(scans, assembly.seats, sizes, strict=True)):
        matrix = back @ as_matrix(seat.transform) @ size if number else np.eye(4)
        parts.append(PartScan(number, scan, matrix, PartFit.of(seat), bool(seat.hinge)))
    specimen = Specimen(_cleared(parts))
    surface = joined([each.surface for each in specimen.parts])
    if rows is not None:
        vertices = np.empty_like(whole.surface.vertices)
        vertices[rows] = surface.vertices
        surface = replace(whole.surface, vertices=vertices)
    scan = replace(specimen.scan, name=whole.name, surface=surface)
    names = tuple(each.name for each in scans)
    return AssembledScans(names, assembly.seats, assembly.joins, scan, specimen, unit)


def _placed(bone: Specimen, model: "Model", method: Method, unit: Unit | None) -> LandmarkSet:
    """In the whole specimen's coordinates."""
    own, first = bone.in_own_coordinates(), bone.parts[0]
    found = own.shared_out(place_on(own.for_placing(), model, method, unit))
    size = (found.mm_per_unit or 1) / first.factor
    unit = next((each for each in Unit if np.isclose(each.millimetres, size)), found.unit)
    return replace(found, positions=moved(found.positions, first.matrix), unit=unit)


def _with_jaw(cranium: LandmarkSet, jaw: LandmarkSet, codes: Set[str]) -> LandmarkSet:
    """Those `codes` come from the jaw. Both sets have the same landmarks."""
    of_jaw = np.isin(cranium.codes, list(codes))

    def by_code(of_cranium: dict[str, T], of_the_jaw: dict[str, T]) -> dict[str, T]:
        own = {code: each for code, each in of_cranium.items() if code not in codes}
        return own | {code: each for code, each in of_the_jaw.items() if code in codes}

    return replace(
        cranium,
        positions=np.where(of_jaw[:, None], jaw.positions, cranium.positions),
        statuses=tuple(map(Status, np.where(of_jaw, jaw.statuses, cranium.statuses))),
        uncertainties_mm=np.where(of_jaw, jaw.uncertainties_mm, cranium.uncertainties_mm),
        notes=tuple(dict.fromkeys([*cranium.notes, *jaw.notes])),
        reasons=by_code(cranium.reasons, jaw.reasons),
        parts=by_code(cranium.parts, jaw.parts),
        contacts=jaw.contacts,
    )


def _loose_pieces(scan: Scan) -> tuple[list[Scan], np.ndarray | None]:
    """And the rows (V,) that their vertices, one piece after another, have in the scan."""
    surface = scan.surface
    if (split := by_connection(surface)).count < 2:
        return [scan], None
    sides = split.sides(surface)
    of_vertex = np.zeros(len(surface.vertices), int)
    of_vertex[surface.triangles.T if len(surface.triangles) else ...] = sides
    pieces = [
        replace(scan, name=f"{scan.name} piece {number}", surface=piece, debris=None)
        for number, piece in enumerate(split.pieces(surface), start=1)
    ]
    return pieces, np.argsort(of_vertex, kind="stable")


def _cleared(parts: Sequence[PartScan]) -> tuple[PartScan, ...]:
    """A loose part that lies within the others' box is shifted along x, to lie beside them."""

    def box(part: PartScan) -> np.ndarray:
        points = moved(part.scan.surface.vertices, part.matrix)
        return np.array([points.min(axis=0), points.max(axis=0)])

    taken = np.vstack([box(each) for each in parts if not (each.is_loose and each.number)])
    cleared = []
    for part in parts:
        if part.is_loose and part.number:
            (low, high), matrix = box(part), part.matrix.copy()
            if (low < taken.max(axis=0)).all() and (high > taken.min(axis=0)).all():
                gap = _CLEARANCE * np.ptp(taken[:, 1:], axis=0).max()
                matrix[0, 3] += taken[:, 0].max() + gap - low[0]
            part = replace(part, matrix=matrix)
            taken = np.vstack([taken, box(part)])
        cleared.append(part)
    return tuple(cleared)
