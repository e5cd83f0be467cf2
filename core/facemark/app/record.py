"""A case's record in words: who made each point, and who changed what."""

import math

from facemark.study.annotations import UNRECORDED, Maker, Origin, Point, Review
from facemark.study.case import Case
from facemark.study.edits import Edit, Operation

_MAKERS = {
    Maker.MODEL: ("placed by the model {}", "placed by a model"),
    Maker.PERSON: ("placed by {}", "placed by a person"),
    Maker.UNKNOWN: ("", "placed by somebody or something unknown"),
    Maker.MIRRORING: ("mirrored from the other side by {}", "estimated for absent bone"),
    Maker.CONSTRUCTION: ("", "constructed from other points by its definition"),
    Maker.CARRYING: ("carried from {}", "carried from marked scans"),
}
_REVIEWS = {
    Review.PENDING: "not reviewed",
    Review.DOUBTFUL: "in doubt, and not reviewed",
    Review.ACCEPTED: "confirmed by a person",
    Review.ACCEPTED_IN_BULK: "confirmed by a person in bulk",
}


def describe_origin(origin: Origin) -> str:
    named, unnamed = _MAKERS[origin.maker]
    made = named.format(origin.name) if named and origin.name else unnamed
    if not origin.file:
        return made
    file = "a file" if origin.file == UNRECORDED else f"the file with SHA-256 {origin.file[:12]}"
    return f"{made}, imported from {file}"


def describe_point(point: Point) -> str:
    """Such as "placed by the model skull 3fa2; not reviewed"."""
    origin, review = point.origin, _REVIEWS[point.review]
    is_own = origin.maker in (Maker.PERSON, Maker.MIRRORING) and point.is_reviewed
    if point.position is None:
        made = f"marked missing by {origin.name}" if origin.maker is Maker.PERSON else "not found"
    else:
        made = describe_origin(origin)
    return made if is_own else f"{made}; {review}"


def describe_edit(edit: Edit, case: Case | None) -> str:
    """One line of the audit trail, such as "move po_L by 1.2 mm"."""
    if case and edit.action in (Operation.MOVE, Operation.NUDGE):
        return _describe_move(edit, case)
    return f"{edit.title}: {edit.detail}" if edit.subjects and edit.detail else edit.title


def _describe_move(edit: Edit, case: Case) -> str:
    """The first point of its changes is the one that was moved, and the others followed."""
    before, after = next(iter(edit.changes.points.values()), (None, None))
    if not (before and after and before.position and after.position):
        return f"{edit.title}: the point stayed where it was"
    if before.part != after.part:
        return f"{edit.title} from part {before.part + 1} onto part {after.part + 1}"
    followers = [code for code in list(edit.changes.points)[1:] if code in case.protocol.codes]
    followers += edit.changes.curves
    length = math.dist(after.position, before.position)
    scale = next((part.mm_per_unit for part in case.parts if part.number == after.part), None)
    moved = f"{length * scale:.2f} mm" if scale else f"{length:.3g} units"
    return f"{edit.title} by {moved}" + f"; {', '.join(followers)} followed" * bool(followers)
