"""Taking points that no person has just placed: a model's, a file's, and carried ones.

None takes the place of reviewed work. Positions are in the coordinates of their part's file. Each
function is one edit of the log, and returns that Edit.
"""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from facemark.anatomy.contacts import Contacts
from facemark.study.annotations import Point, definition_keys
from facemark.study.edits import Edit, Operation, PartState
from facemark.study.part import Part
from facemark.study.prediction import Prediction
from facemark.study.sheet import Sheet


def take_predictions(sheet: Sheet, found: Mapping[Part, tuple[Prediction, bytes]]) -> Edit | None:
    """Each with its heat. Settled points stay, but the model's unit counts in any event.

    No two of the parts have a position for the same landmark.
    """
    codes, searched = set(sheet.protocol.codes), {part.number for part in found}
    points: dict[str, Point] = {}
    parts, offered = {}, dict[str, Contacts]()
    for part, (prediction, heat) in found.items():
        points |= {
            code: replace(point, part=part.number if point.position else 0)
            for code, point in prediction.points.items()
            if code in codes and _may_replace(sheet.points.get(code), point, searched)
            if point.position or code not in points
        }
        parts[part.number] = part.with_prediction(prediction, heat)
        offered |= prediction.contacts
    detail, contacts = f"model {prediction.title}", _contacts_with(sheet, points, offered)
    return sheet.log.change(
        Operation.AUTO_PLACE, detail, points=points, parts=parts, contacts=contacts
    )


def take_carried(sheet: Sheet, points: Mapping[str, Point], detail: str) -> Edit | None:
    """Settled points stay. A missing one names the part on which it was looked for."""
    keys = definition_keys(sheet.protocol)
    taken = {
        code: replace(point, definition=keys[code])
        for code, point in points.items()
        if _may_replace(sheet.points.get(code), point, {point.part})
    }
    lines = _outdated_by(sheet, taken)
    return sheet.log.change(Operation.CARRY, detail, points=taken, curves=lines)


def take_import(
    sheet: Sheet,
    points: Mapping[str, Point],
    parts: dict[int, PartState] | None = None,
    contacts: Mapping[str, Contacts] | None = None,
) -> Edit | None:
    """Only reviewed points stay, so a corrected file takes the place of an earlier one."""
    keys = definition_keys(sheet.protocol)
    taken = {
        code: replace(point, definition=keys.get(code, ""))
        for code, point in points.items()
        if not sheet.is_reviewed(code)
    }
    return sheet.log.change(
        Operation.IMPORT,
        points=taken,
        curves=_outdated_by(sheet, taken),
        parts=parts or {},
        contacts=_contacts_with(sheet, taken, contacts or {}),
    )


def _may_replace(old: Point | None, new: Point, searched: Collection[int]) -> bool:
    """What the `searched` parts lack may well be on another."""
    if old is None:
        return True
    is_elsewhere = old.position and old.part not in searched and not new.position
    return not (old.is_settled or is_elsewhere)


def _contacts_with(
    sheet: Sheet, taken: Collection[str], offered: Mapping[str, Contacts]
) -> dict[str, Contacts]:
    """The contacts that come with new points. Those that rest on a point that stays, stay."""
    return {
        each.code: offered[each.code]
        for each in sheet.protocol.measurements
        if each.code in offered
        and (each.code not in sheet.log.state.contacts or set(each.points) <= set(taken))
    }


def _outdated_by(sheet: Sheet, points: Mapping[str, Point]) -> dict[str, None]:
    """The lines whose semilandmarks those replace."""
    runs = sheet.protocol.curve_points.items()
    return {name: None for name, run in runs if not points.keys().isdisjoint(run.codes)}
