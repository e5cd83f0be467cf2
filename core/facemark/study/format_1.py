"""Migrating a study of format 1, log included.

There a case was one scan, and a point had a status in place of an origin and a review. Playing
the log again tells who made each point.
"""

import dataclasses
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec import Struct, convert, json
from msgspec.structs import replace

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Measurement, decode_protocol
from facemark.anatomy.space import Position, Unit
from facemark.errors import FacemarkError
from facemark.study import header_units
from facemark.study.annotations import (
    UNRECORDED,
    Maker,
    Origin,
    Point,
    Review,
    definition_key,
    maker_of,
    review_of,
)
from facemark.study.edits import Changes, Operation, PartState, State
from facemark.study.layout import WHOLE_STUDY, empty_study
from facemark.study.prediction import Prediction, model_title
from facemark.study.source import ScanFacts, checksum, found_at, migrated_checksum


class _OldPoint(Struct):
    status: Status
    position: Position | None
    uncertainty_mm: float | None
    settled: bool


class _OldChanges(Struct):
    points: dict[str, tuple[_OldPoint | None, _OldPoint]] = {}
    settings: dict[str, tuple[float | None, float | None]] = {}


@dataclass
class _Replay:
    """One observer's log on one case."""

    state: State
    undoable: list[tuple[int, Changes]] = field(default_factory=list)
    redoable: list[tuple[int, Changes]] = field(default_factory=list)


def migrated(old: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    """The same study in the present format, in memory. `path` is where it lies."""
    new = empty_study()
    with new:
        definitions, units = _copy_cases(old, new, path)
        _copy_edits(old, new, definitions, units, _copy_predictions(old, new, units))
    return new


def _copy_cases(
    old: sqlite3.Connection, new: sqlite3.Connection, study: Path
) -> tuple[dict[int, dict[str, str]], dict[int, np.ndarray]]:
    """Gives each case's definition keys, and the factors of those that are not in millimetres."""
    protocols = dict(old.execute("SELECT id, json FROM protocols"))
    keys_of = {
        number: {each.code: definition_key(each) for each in decode_protocol(text).landmarks}
        for number, text in protocols.items()
    }
    whole, setups, definitions, units = State(), dict[tuple[int, str], int](), {}, {}
    for key, name, path, relative, protocol, model, facts, removed in old.execute(
        "SELECT key, name, path, relative_path, protocol, model, facts, removed FROM cases"
    ):
        if (setup := setups.setdefault((protocol, model), key)) == key:
            new.execute("INSERT INTO setups VALUES (?, ?, ?)", (key, protocols[protocol], model))
        facts, factors = _facts(json.decode(facts, type=ScanFacts), found_at(path, relative, study))
        if factors is not None:
            units[key] = factors
        start = State(parts={0: PartState(scan=key)}, setups={key: setup})
        new.execute("INSERT INTO scans VALUES (?, ?, ?, ?)", (key, path, relative, _text(facts)))
        new.execute("INSERT INTO cases VALUES (?, ?, ?)", (key, name, _text(start)))
        definitions[key] = keys_of[protocol]
        if removed:
            whole.removed[key] = True
    for code, text in old.execute("SELECT code, json FROM measurements ORDER BY rowid"):
        whole.measurements[code] = json.decode(text, type=Measurement)
    new.execute("UPDATE cases SET start = ? WHERE key = ?", (_text(whole), WHOLE_STUDY))
    return definitions, units


def _facts(old: ScanFacts, scan: Path) -> tuple[ScanFacts, np.ndarray | None]:
    if not old.checksum or scan.suffix.lower() not in header_units.ENDINGS:
        return old, None
    with suppress(FacemarkError, OSError):
        factors, present = header_units.factors_of(scan), migrated_checksum(scan, old.checksum)
        if factors is None or present == checksum(scan):  # another scan's unit says nothing
            return dataclasses.replace(old, checksum=present), factors
    return dataclasses.replace(old, unmigrated=True), None


def _copy_predictions(
    old: sqlite3.Connection, new: sqlite3.Connection, units: dict[int, np.ndarray]
) -> dict[int, Origin]:
    origins, case_of = {}, dict(old.execute("SELECT prediction, case_key FROM edits"))
    for number, text, heat in old.execute("SELECT id, json, heat FROM predictions"):
        fields = json.decode(text)
        origin = Origin(Maker.MODEL, model_title(fields["model"], fields["model_checksum"]))
        stored = convert(fields["points"], dict[str, _OldPoint])
        points = {code: _point(point, origin) for code, point in stored.items()}
        prediction = convert(fields | {"points": {}}, Prediction)
        guessed = prediction.unit not in (None, Unit.MM)
        prediction = replace(prediction, points=points, unit_guessed=guessed)
        if (factors := units.get(case_of.get(number, -1))) is not None:
            prediction, heat = header_units.converted_prediction(prediction, heat, factors)
        new.execute("INSERT INTO predictions VALUES (?, ?, ?)", (number, _text(prediction), heat))
        origins[number] = origin
    return origins


def _copy_edits(
    old: sqlite3.Connection,
    new: sqlite3.Connection,
    definitions: dict[int, dict[str, str]],
    units: dict[int, np.ndarray],
    models: dict[int, Origin],
) -> None:
    replays: dict[tuple[int, str], _Replay] = {}
    for number, key, observer, author, time, word, text, detail, prediction in old.execute(
        "SELECT id, case_key, observer, author, time, action, changes, detail, prediction"
        " FROM edits ORDER BY id"
    ):
        replay = replays.setdefault((key, observer), _Replay(State(parts={0: PartState(key)})))
        state, action, target = replay.state, Operation(word), None
        if action is Operation.UNDO:
            replay.redoable.append(replay.undoable.pop())
            target, changes = replay.redoable[-1][0], replay.redoable[-1][1].reversed()
        elif action is Operation.REDO:
            replay.undoable.append(replay.redoable.pop())
            target, changes = replay.undoable[-1]
        else:
            stored, points = json.decode(text, type=_OldChanges), {}
            for code, (_, after) in stored.points.items():
                origin = models.get(prediction) or _origin(action, author, after, state, code)
                points[code] = _point(after, origin, action, definitions[key].get(code, ""))
            settings = {_SETTINGS[name]: pair[1] for name, pair in stored.settings.items()}
            if (factors := units.get(key)) is not None:
                points = {c: header_units.converted_point(p, factors) for c, p in points.items()}
                if "scale" in settings:
                    settings["scale"] = header_units.converted_scale(settings["scale"], factors)
            part = replace(state.parts[0], **settings)
            part = replace(part, prediction=prediction or part.prediction)
            changes = state.changes_to(points=points, parts={0: part})
            replay.undoable.append((number, changes))
            replay.redoable.clear()
        state.apply(changes)
        new.execute(
            "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (number, key, observer, author, time, word, _text(changes), detail, target),
        )


_SETTINGS = {"mm_per_unit": "scale", "threshold": "threshold"}


def _origin(action: Operation, author: str, point: _OldPoint, state: State, code: str) -> Origin:
    if action in (Operation.CONFIRM, Operation.CONFIRM_ALL):
        return state.points[code].origin
    if action is Operation.IMPORT:
        maker = maker_of(point.status, by_model=point.uncertainty_mm is not None)
        return Origin(maker, file=UNRECORDED)
    return Origin(Maker.MIRRORING if action is Operation.MIRROR else Maker.PERSON, author)


def _point(
    old: _OldPoint, origin: Origin, action: Operation | None = None, definition: str = ""
) -> Point:
    review = review_of(old.status)
    if old.settled and old.status is not Status.IMPORTED:
        review = Review.ACCEPTED_IN_BULK if action is Operation.CONFIRM_ALL else Review.ACCEPTED
    return Point(origin, review, old.position, 0, old.uncertainty_mm, definition=definition)


def _text(value: object) -> str:
    return json.encode(value).decode()
