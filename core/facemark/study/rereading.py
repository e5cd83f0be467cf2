"""Reading a part's scan in a way that changes what its points mean. Each is one edit of the log."""

from msgspec.structs import replace

from facemark.anatomy.names import partner
from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError
from facemark.study.annotations import Point, definition_keys, parts_of
from facemark.study.edits import Edit, Operation
from facemark.study.log import Log
from facemark.study.part import Part
from facemark.study.source import VoxelSize

_SIDES_UNKNOWN = "the scan was mirrored after it was placed"
_RESIZED = "the voxel size was changed after it was placed"


def mirror(log: Log, part: Part, protocol: Protocol) -> Edit | None:
    """Each point stays on its bone, and takes the code of its partner on the other side."""
    part.refuse_piece()
    stored = _stored_on(log, part)
    for code, point in log.state.points.items():
        if point.position and point.part != part.number and partner(code) in stored:
            raise FacemarkError(
                f"{part.title} cannot be mirrored, since {partner(code)} would take the place "
                f"of {code}, which lies on part {point.part + 1}."
            )
    points: dict[str, Point | None] = dict.fromkeys(stored)
    keys = definition_keys(protocol)
    sliding = set(protocol.point_codes) - set(protocol.codes)
    has_sides = any(map(partner, protocol.codes))
    for code, point in stored.items():
        # Numbered points do not say which is whose partner, nor a curve which way it ran.
        if not (has_sides and (partner(code) or code not in sliding)):
            point = point.doubted(_SIDES_UNKNOWN)
        other = partner(code) or code
        if point.definition == keys.get(code):  # its words may name the side
            point = replace(point, definition=keys.get(other, ""))
        points[other] = point
    drawn = {code: line for code, line in log.state.curves.items() if line.part == part.number}
    curves = dict.fromkeys(drawn) | {partner(code) or code: line for code, line in drawn.items()}
    parts = {part.number: replace(part.state, mirrored=not part.state.mirrored)}
    return log.change(Operation.MIRROR_SCAN, points=points, curves=curves, parts=parts)


def set_voxel_size(log: Log, part: Part, size: VoxelSize) -> Edit | None:
    """Points keep their coordinates, so on a scan of another size they are doubtful."""
    part.refuse_piece()
    state, points = replace(part.state, voxel_size=size), {}
    if state.bone != part.state.bone:
        for title, mark in log.state.marks.items():  # a mark cannot be doubtful
            if part.number in parts_of(mark):
                raise FacemarkError(
                    f"{title} was drawn at the present voxel size, and would no longer lie on the "
                    "bone. Erase the marks first, and draw them again afterwards."
                )
        state = replace(state, crops=())  # they would cover something else
        points = {c: p.doubted(_RESIZED) for c, p in _stored_on(log, part).items() if p.position}
    detail = f"to {' x '.join(f'{each:g}' for each in size)} mm"
    return log.change(Operation.VOXEL_SIZE, detail, points=points, parts={part.number: state})


def _stored_on(log: Log, part: Part) -> dict[str, Point]:
    return {code: point for code, point in log.state.points.items() if point.part == part.number}
