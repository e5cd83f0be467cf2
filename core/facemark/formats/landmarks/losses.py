"""Preparing sets for a format that cannot say everything, so that none is misread later."""

from collections.abc import Sequence
from dataclasses import replace

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import is_numbered
from facemark.anatomy.space import Frame, Unit
from facemark.errors import FacemarkError

MAX_POINTS = 10_000_000
Prepared = tuple[list[LandmarkSet], list[str]]  # the sets, and sentences that say what was done


def without_estimates(sets: Sequence[LandmarkSet]) -> Prepared:
    """Without its status an estimate would pass for an observation."""
    estimates = sum(each.statuses.count(Status.ESTIMATED) for each in sets)
    if not estimates:
        return list(sets), []
    observed = [replace(each, positions=each.observed(each.codes)) for each in sets]
    return observed, [f"The format cannot mark estimates, so {estimates} are written as missing."]


def as_one_matrix(sets: Sequence[LandmarkSet]) -> Prepared:
    """The same landmarks in the same order, frame and unit for every specimen."""
    notes = []
    if len({each.frame for each in sets} - {None}) > 1:
        sets = [each.in_frame(Frame.LPS) for each in sets]
        notes.append("The specimens were in different frames, and are all written in LPS.")
    if len({each.unit for each in sets} - {None}) > 1:
        sets = [each.in_unit(Unit.MM) for each in sets]
        notes.append("The specimens were in different units, and are all written in millimetres.")
    first = sets[0]
    if all(each.codes == first.codes for each in sets):
        return list(sets), notes

    numbered = [each for each in sets if is_numbered(each.codes)]
    if numbered:  # without names, a shorter list does not say which point it lacks
        named = {each.codes for each in sets if not is_numbered(each.codes)}
        odd = [each for each in sets if len(each.codes) != len(first.codes)]
        if not odd and len(named) <= 1:
            codes = next(iter(named), first.codes)
            notes.append("Points without names were matched by their order.")
            return [replace(each, codes=codes) for each in sets], notes
        raise _unlike(first, odd[0] if odd else numbered[-1])

    known = set(first.codes)
    for each in sets:
        if known.isdisjoint(each.codes):
            raise _unlike(first, each)
    codes = tuple(dict.fromkeys(code for each in sets for code in each.codes))
    if len(codes) * len(sets) > MAX_POINTS:
        raise FacemarkError(f"One table of these specimens would exceed {MAX_POINTS:,} points.")
    notes.append("Points were matched by name; those that a specimen lacks are written as missing.")
    return [each.select(codes) for each in sets], notes


def _unlike(first: LandmarkSet, other: LandmarkSet) -> FacemarkError:
    return FacemarkError(
        f"The {len(other.codes)} points of {other.specimen} cannot be matched with the "
        f"{len(first.codes)} of {first.specimen}, as this format requires; write .csv instead."
    )
