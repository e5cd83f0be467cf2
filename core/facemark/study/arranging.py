"""Edits to the parts of a case. Each is one edit of its log, and returns that Edit."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from facemark.anatomy.assembly import Assembly, Join, Seat
from facemark.anatomy.motions import as_matrix, as_rows
from facemark.anatomy.parts import PartFit, PartStatus
from facemark.anatomy.space import Unit
from facemark.errors import FacemarkError
from facemark.geometry.cropping import Crop
from facemark.geometry.splitting import ChosenPiece, Split
from facemark.study.annotations import Line, on_parts, parts_of
from facemark.study.case import Case
from facemark.study.edits import Edit, Operation, Seating
from facemark.study.frames import Locator
from facemark.study.part import Part


def split_part(case: Case, part: Part, split: Split, side_at: Locator) -> Edit | None:
    """The first piece keeps the part's number and its seat. The others are loose.

    `split` is on the part's scan as it is read, and `side_at` gives the piece for positions there.
    """
    stored, state = split.mirrored() if part.state.mirrored else split, part.state
    numbers = [part.number, *range(case.next_part, case.next_part + split.count - 1)]
    loose = replace(
        state,
        transform=as_rows(part.transform),
        seating=Seating(Seat(), part.scales, unit=part.assumed_unit),
    )
    first = replace(state, seating=state.seating and replace(state.seating, joins=()))
    states = [
        first,
        *(replace(loose, scan=case.store_scan(part.path, part.facts)) for _ in numbers[1:]),
    ]

    def moved_to(positions: Sequence, parts: Sequence[int]) -> list[int]:
        sides = side_at(np.array(positions) * part.handedness).tolist()
        return [numbers[s] if on == part.number else on for s, on in zip(sides, parts, strict=True)]

    def divided(lines: Mapping[str, Line]) -> dict[str, Line]:
        return {
            name: on_parts(line, moved_to(line.positions, parts_of(line)))
            for name, line in lines.items()
        }

    now = case.log.state
    points = {
        code: replace(point, part=moved_to([point.position], [point.part])[0])
        for code, point in now.points.items()
        if point.position and point.part == part.number
    }
    parts = {
        number: replace(each, pieces=(*state.pieces, ChosenPiece(stored, side)))
        for side, (number, each) in enumerate(zip(numbers, states, strict=True))
    }
    how = "along a line" if split.outline else f"into {split.count} loose pieces"
    return case.log.change(
        Operation.SPLIT,
        f"{part.title.lower()} {how}",
        parts=parts,
        points=points,
        curves=divided(now.curves),
        marks=divided(now.marks),
    )


def remove_part(case: Case, part: Part) -> Edit | None:
    """With all that is marked on it. The other parts keep their numbers."""
    if not part.number:
        raise FacemarkError("The first part cannot be removed, since the others are placed by it.")
    now = case.log.state
    marked = {
        table: {name: None for name, each in held.items() if part.number in parts_of(each)}
        for table, held in (("points", now.points), ("curves", now.curves), ("marks", now.marks))
    }
    detail = part.title.lower()
    return case.log.change(Operation.REMOVE_PART, detail, parts={part.number: None}, **marked)


def hide_region(case: Case, crops: Mapping[Part, Crop]) -> Edit | None:
    """Each crop is on its part's scan as that is read."""
    parts = {
        part.number: replace(part.state, crops=part.source.hiding(crop).crops)
        for part, crop in crops.items()
    }
    return case.log.change(Operation.HIDE, parts=parts)


def unhide_regions(case: Case) -> Edit | None:
    parts = {part.number: replace(part.state, crops=()) for part in case.parts}
    return case.log.change(Operation.UNHIDE, parts=parts)


def take_assembly(case: Case, assembly: Assembly) -> Edit | None:
    """Its seats are for the case's parts in their order. One that is left aside does not move.

    A seat that a person gave yields only to one that is in no doubt.
    """
    parts, states = case.parts, {}
    joins = [
        replace(join, parts=(parts[join.parts[0]].number, parts[join.parts[1]].number))
        for join in assembly.joins
    ]
    guess = assembly.unit.millimetres if assembly.unit else 1.0
    scales = [float(part.handedness[0]) * (part.known_mm_per_unit or guess) for part in parts]

    def from_first(transform: np.ndarray) -> tuple[float, ...]:
        motion = np.linalg.solve(parts[0].transform, transform)
        motion[:3, 3] *= abs(scales[0] / parts[0].scales[0])
        return as_rows(motion)

    # Without the first part, a person's seats and the assembly's have nothing in common.
    may_keep = bool(parts[0].seat.transform and assembly.seats[0].transform)
    for part, found, scale in zip(parts, assembly.seats, scales, strict=True):
        is_weak = PartFit.of(found).status.needs_a_person
        by_hand = may_keep and is_weak and part.fit.status is PartStatus.MANUAL
        seat, own = found, tuple(join for join in joins if part.number in join.parts)
        if by_hand:
            seat, own = Seat(from_first(as_matrix(part.seat.transform)), hinge=found.hinge), ()
        unit = None if part.known_mm_per_unit else assembly.unit or Unit.MM
        seating = Seating(seat, (scale, scales[0]), by_hand, joins=own, unit=unit)
        transform = seat.transform or from_first(part.transform)
        states[part.number] = replace(part.state, transform=transform, seating=seating)
    seated = sum(bool(each.seating and each.seating.seat.transform) for each in states.values())
    return case.log.change(Operation.ASSEMBLE, f"{seated} of {len(parts)} parts", parts=states)


def jaw_of(case: Case) -> list[Part]:
    """The parts that are seated on a hinge."""
    return [part for part in case.parts if part.seat.transform and part.seat.hinge]


def open_jaw(case: Case, degrees: float) -> Edit | None:
    from facemark.geometry.jaw.hinge import WIDEST_DEGREES, opened  # slow to import

    if not (jaw := jaw_of(case)):
        raise FacemarkError(f"{case.name} has no seated jaw. Assemble it first.")
    if not 0 <= degrees <= WIDEST_DEGREES:
        raise FacemarkError(f"A jaw opens by 0 to {WIDEST_DEGREES:g} degrees.")
    states = {}
    for part in jaw:
        assert part.state.seating
        seat, scales = part.seat, part.scales
        seating = replace(part.state.seating, seat=seat, scales=scales, opening=float(degrees))
        transform = opened(seat, degrees).transform
        states[part.number] = replace(part.state, transform=transform, seating=seating)
    return case.log.change(Operation.OPEN_JAW, f"to {degrees:g}°", parts=states)


def copy_parts(source: Case, target: Case) -> Edit | None:
    """Give a new case of the same scan the parts of an earlier one, where they lie."""
    parts = {
        part.number: replace(
            part.state,
            scan=target.store_scan(part.path, part.facts),
            prediction=None,
        )
        for part in source.parts
    }
    return target.log.change(Operation.ADD_PART, "(as on the scan's earlier case)", parts=parts)


def joins_of(case: Case) -> list[Join]:
    """Those that the assembly found, between parts that have not moved since."""
    found = [
        join
        for part in case.parts
        if (seating := part.state.seating) and part.seat.transform and not part.opening
        for join in seating.joins
    ]
    return [join for join in dict.fromkeys(found) if found.count(join) == 2]
