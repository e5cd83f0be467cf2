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
    note = f"The format cannot mark estimates, so {estimates} are written as missing."
    return [each.without(set(each.codes) - each.observed_codes) for each in sets], [note]


def doubting_loose_parts(sets: Sequence[LandmarkSet]) -> Prepared:
    """Other programs know of no parts, and would take all the points for one shape."""
    reason = "its part is not assembled, so it lies apart from the other points"
    doubts = [dict.fromkeys(each.apart(), reason) for each in sets]
    return [s.doubting(own) if own else s for s, own in zip(sets, doubts, strict=True)], []


def without_loose_parts(sets: Sequence[LandmarkSet]) -> Prepared:
    """Likewise, for a format that cannot show doubt."""
    count = sum(len(each.apart()) for each in sets)
    note = f"{count} points lie on parts that are not assembled, and are written as missing."
    return [each.assembled() for each in sets], [note] * bool(count)


def unseen_doubts(sets: Sequence[LandmarkSet]) -> list[str]:
    """What Facemark will read back from such a format, but no other program."""
    doubtful = sum(each.statuses.count(Status.DOUBTFUL) for each in sets)
    unreviewed = doubtful + sum(each.statuses.count(Status.PREDICTED) for each in sets)
    if not unreviewed:
        return []
    return [
        f"Other programs will not see that {unreviewed} of the points are unreviewed, "
        f"{doubtful} of them doubtful."
    ]


def without_false_unit(landmarks: LandmarkSet) -> LandmarkSet:
    """A known distance has shown that the coordinates are not in the unit that they claimed."""
    is_false = landmarks.scale and landmarks.unit and landmarks.scale != landmarks.unit.millimetres
    return replace(landmarks, unit=None, unit_guessed=False) if is_false else landmarks


def without_scales(sets: Sequence[LandmarkSet]) -> Prepared:
    if not any(each.scale for each in sets):
        return list(sets), []
    note = (
        "The format cannot hold a scale, so the coordinates are in millimetres "
        "and do not overlay the scan."
    )
    return [each.in_unit(Unit.MM) if each.mm_per_unit else each for each in sets], [note]


def unseen_scale(sets: Sequence[LandmarkSet]) -> list[str]:
    if not any(each.scale for each in sets):
        return []
    return [
        "The coordinates overlay the scan. Facemark applies the scale that was set, "
        "but other programs will not."
    ]


def as_one_matrix(sets: Sequence[LandmarkSet], *, own_scales: bool) -> Prepared:
    """The same landmarks in the same order, frame and unit for every specimen.

    With `own_scales`, other programs apply a scale for each specimen.
    """
    notes = []
    if len({each.frame for each in sets} - {None}) > 1:
        sets = [each.in_frame(Frame.LPS) for each in sets]
        notes.append("The specimens were in different frames, and are all written in LPS.")
    is_scaled = own_scales and any(each.scale for each in sets)
    if len({each.mm_per_unit for each in sets} - {None}) > 1 and not is_scaled:
        sets = [each.in_unit(Unit.MM) if each.mm_per_unit else each for each in sets]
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
            return [each.renamed(codes) for each in sets], notes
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
