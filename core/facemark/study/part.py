"""One scan of a case: where its file lies, how it is read, and where it belongs."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec import json, structs

from facemark.anatomy.assembly import Seat
from facemark.anatomy.flips import MIRROR_X
from facemark.anatomy.motions import as_matrix, as_rows, scaling
from facemark.anatomy.parts import PartFit, PartStatus
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Layer
from facemark.errors import FacemarkError
from facemark.geometry.cropping import Crop
from facemark.study import header_units
from facemark.study.edits import Edit, Operation, PartState, Seating
from facemark.study.log import Context, Log
from facemark.study.prediction import Prediction, unpack_heat
from facemark.study.source import ScanFacts, Source, found_at, stored_paths

_UNIT_NOTE = "states no unit"  # stored predictions have these words in the note on their guess
_RIGID_TOLERANCE = 1e-6
_RESCALED = "its scale or handedness was changed after it was seated"


class Part:
    """Where its file lies and what the file holds are facts, not edits, so they are not logged."""

    def __init__(
        self,
        context: Context,
        log: Log,
        number: int,
        layer: Callable[[], Layer],
        logs: Callable[[], list[Log]],
        parts: Callable[[], list["Part"]],
    ) -> None:
        self._logs, self._parts = logs, parts  # every observer's log, and all the case's parts
        self.number, self._context, self._log, self._layer = number, context, log, layer
        self._scan, self._database = self.state.scan, context.database
        self._predictions: dict[int, Prediction] = {}
        query = "SELECT path, relative_path, facts FROM scans WHERE id = ?"
        with self._database.decoding():
            ((path, relative, facts),) = self._database.read(query, self._scan)
            self.facts = json.decode(facts, type=ScanFacts)
        self.path = found_at(path, relative, self._database.path)

    def __repr__(self) -> str:
        return f"<{self.title}>"

    @property
    def state(self) -> PartState:
        return self._log.state.parts[self.number]

    @property
    def title(self) -> str:
        """Never its file's name, which may be a person's."""
        return f"Part {self.number + 1}"

    @property
    def source(self) -> Source:
        facts, state = self.facts, self.state
        return Source(
            self.path,
            self._layer(),
            facts.checksum,
            facts.series,
            threshold=state.threshold,
            voxel_size=state.voxel_size,
            mirrored=state.mirrored,
            unmigrated=facts.unmigrated,
            crops=state.crops,
            pieces=state.pieces,
        )

    @property
    def mm_per_unit(self) -> float | None:
        """A part of which nothing is known is taken to come from the first part's scanner."""
        unit = self.assumed_unit
        own = self.known_mm_per_unit or (unit.millimetres if unit else None)
        return own or (self._parts()[0].mm_per_unit if self.number else None)

    @property
    def known_mm_per_unit(self) -> float | None:
        """From a person, its file or a model's landmarks, which an assembly does not question."""
        unit = self.facts.unit or (self.prediction.unit if self.prediction else None)
        return self.state.scale or (unit.millimetres if unit else None)

    @property
    def assumed_unit(self) -> Unit | None:
        """In which an assembly knew it, where nothing else told."""
        return self.state.seating.unit if self.state.seating else None

    @property
    def unit_guessed(self) -> bool:
        """Whether the unit is a model's doubtful guess, which no person has confirmed."""
        if self.state.scale or self.prediction:
            return not self.state.scale and bool(self.prediction and self.prediction.unit_guessed)
        return self.assumed_unit not in (None, Unit.MM)

    @property
    def handedness(self) -> np.ndarray:
        """(3,) factors between the file's coordinates and the specimen's, either way."""
        return MIRROR_X if self.state.mirrored else np.ones(3)

    @property
    def transform(self) -> np.ndarray:
        """(4, 4) rigid motion in millimetres, from the part as it is read to its place."""
        return self._rescaled(self.state.transform)

    @property
    def seat(self) -> Seat:
        """As it stands now, with a jaw closed. It has no transform while the part is loose."""
        seating = self.state.seating
        if seating is None:
            is_seated = self.state.transform or not self.number
            return Seat(as_rows(self.transform) if is_seated else ())
        if not seating.seat.transform:
            return seating.seat
        (own, first), (own_then, first_then) = self.scales, seating.scales
        if not math.isclose(own / own_then, abs(first / first_then)) or first * first_then < 0:
            return Seat(doubt=_RESCALED)
        hinge = tuple(each * own / own_then for each in seating.seat.hinge)
        rows = as_rows(self._rescaled(seating.seat.transform))
        return structs.replace(seating.seat, transform=rows, hinge=hinge)

    @property
    def opening(self) -> float:
        """Of a seated jaw, in degrees."""
        return self.state.seating.opening if self.state.seating and self.seat.transform else 0.0

    @property
    def fit(self) -> PartFit:
        seat, state = self.seat, self.state
        by_hand = state.seating.by_hand if state.seating else state.transform
        return PartFit(PartStatus.MANUAL) if by_hand and seat.transform else PartFit.of(seat)

    @property
    def scales(self) -> tuple[float, float]:
        """For a `Seating` that is made now."""
        own, first = (
            float(each.handedness[0] * np.float64(each.mm_per_unit or 1))
            for each in (self, self._parts()[0])
        )
        return own, first

    @property
    def prediction(self) -> Prediction | None:
        if (number := self.state.prediction) is None:
            return None
        if number not in self._predictions:
            with self._database.decoding():
                text = self._stored_prediction("json")
                self._predictions[number] = json.decode(text, type=Prediction)
        return self._predictions[number]

    def with_prediction(self, prediction: Prediction, heat: bytes) -> PartState:
        """Stores them, and gives the state that an edit is to set."""
        insert = "INSERT INTO predictions (json, heat) VALUES (?, ?)"
        number = self._database.write(insert, json.encode(prediction).decode(), heat)
        return structs.replace(self.state, prediction=number)

    def heat(self, code: str) -> tuple[np.ndarray, np.ndarray] | None:
        """(N, 3) points on the scan as it is read, and their (N,) heat for one landmark."""
        prediction = self.prediction
        if prediction and code in prediction.points and prediction.mirrored == self.state.mirrored:
            points, heat = unpack_heat(self._stored_prediction("heat"))
            return points, heat[:, list(prediction.points).index(code)]
        return None

    def notes(self) -> list[str]:
        """Sentences on how the scan was read, and on a jaw that is not closed."""
        notes, state = list(self.facts.notes), self.state
        if state.threshold is not None:
            notes.append(f"The {self._layer()} threshold was set to {state.threshold:g}.")
        if state.crops:
            notes.append("A person has hidden some of the surface.")
        if state.scale:
            notes.append(f"One unit of the scan was set to {state.scale:.8g} mm.")
        if state.mirrored:
            notes.append("The scan's file holds a mirror image, which was put right by negating x.")
        if self.opening:
            notes.append(f"The jaw is opened by {self.opening:g}°.")
        return notes

    def model_notes(self) -> list[str]:
        """What the model said of the scan. Its guess at the unit holds until a person has said."""
        notes = self.prediction.notes if self.prediction else ()
        return [note for note in notes if self.unit_guessed or _UNIT_NOTE not in note]

    def set_scale(self, mm_per_unit: float, how: str = "") -> Edit | None:
        """`how` says for the log how it was found."""
        states = self.scaled(mm_per_unit)
        return self._log.change(Operation.SCALE, how or f"to {mm_per_unit:g} mm", parts=states)

    def scaled(self, mm_per_unit: float) -> dict[int, PartState]:
        """The other pieces of its scan change alike, as do the parts that it is assembled with."""
        if not 0 < mm_per_unit < math.inf:
            raise FacemarkError("A scale is a number of millimetres above zero.")
        parts = self._parts()
        bound = [each for each in parts if each.path == self.path]
        if any(each.seat.transform for each in bound):
            paths = {each.path for each in parts if each.seat.transform}
            bound = [each for each in parts if each.path in paths]
        states = {}
        for each in bound:
            ratio = (each.mm_per_unit or 1) / (self.mm_per_unit or 1)
            states[each.number] = structs.replace(each.state, scale=float(mm_per_unit * ratio))
        return states

    def refuse_piece(self) -> None:
        """For a change to how the whole scan is read, after which its pieces would be others."""
        if self.state.pieces:
            raise FacemarkError("That scan has been split into parts. Undo the split first.")

    def set_threshold(self, value: float) -> Edit | None:
        self.refuse_piece()
        return self._change(Operation.THRESHOLD, f"to {value:g}", threshold=float(value))

    def hide(self, crop: Crop) -> Edit | None:
        """Leave a region of the scan, as it is read, out of the view and of all placing."""
        return self._change(Operation.HIDE, "", crops=self.source.hiding(crop).crops)

    def move(self, transform: np.ndarray, *, seated: bool = True, how: str = "") -> Edit | None:
        """Give it another `transform`. Its annotations go with it, and none is rewritten.

        Unless a person holds it to be `seated` there, it is loose.
        """
        rows = np.asarray(transform, float)[:3]
        turn = rows[:, :3]
        is_rigid = np.allclose(turn @ turn.T, np.eye(3), atol=_RIGID_TOLERANCE)
        if not (is_rigid and np.isfinite(rows).all() and np.linalg.det(turn) > 0):
            raise FacemarkError("A part can only be turned and shifted.")
        seat = Seat(as_rows(rows) if seated else (), hinge=self.seat.hinge)
        return self._change(
            Operation.SEAT_PART if seated else Operation.MOVE_PART,
            f"{self.title.lower()} {how}".strip() if seated else f"({self.title.lower()})",
            transform=as_rows(rows),
            seating=Seating(seat, self.scales, by_hand=seated, unit=self.assumed_unit),
        )

    def learn(self, facts: ScanFacts) -> None:
        """Keep what reading the scan has told."""
        if self.facts.unmigrated and (factors := header_units.factors_of(self.path)) is not None:
            self._convert(factors)
        if facts != self.facts:
            self._store("facts = ?", json.encode(facts).decode())
            self.facts = facts
            self._context.changed()

    def relocate(self, path: Path) -> None:
        if path != self.path:
            self._store("path = ?, relative_path = ?", *stored_paths(path, self._database.path))
            self.path = path
            self._context.changed()

    def _rescaled(self, rows: tuple[float, ...] | None) -> np.ndarray:
        """A shift grows with the case's scale, so that the parts stay together."""
        matrix = as_matrix(rows)
        if seating := self.state.seating:
            matrix[:3, 3] *= abs(self.scales[1] / seating.scales[1])
        return matrix

    def _convert(self, factors: np.ndarray) -> None:
        """From the unit of format 1, once in each log."""
        for log in self._logs():
            if any(edit.action is Operation.CONVERT for edit in log.edits):
                continue
            own = {c: point for c, point in log.state.points.items() if point.part == self.number}
            points = {c: header_units.converted_point(point, factors) for c, point in own.items()}
            parts = {self.number: self._converted_state(factors)} if log is self._log else {}
            log.change(Operation.CONVERT, points=points, parts=parts)

    def _converted_state(self, factors: np.ndarray) -> PartState:
        state = self.state
        if old := self.prediction:
            heat = self._stored_prediction("heat")
            state = self.with_prediction(*header_units.converted_prediction(old, heat, factors))
        return structs.replace(state, scale=header_units.converted_scale(state.scale, factors))

    def _change(self, action: Operation, detail: str, **values: object) -> Edit | None:
        state = structs.replace(self.state, **values)
        return self._log.change(action, detail, parts={self.number: state})

    def _store(self, columns: str, *values: str) -> None:
        if not self._database.read_only:
            self._database.write(f"UPDATE scans SET {columns} WHERE id = ?", *values, self._scan)

    def _stored_prediction(self, column: str) -> bytes:
        query = f"SELECT {column} FROM predictions WHERE id = ?"
        return self._database.read(query, self.state.prediction)[0][0]


def store_scan(context: Context, path: Path, facts: ScanFacts) -> int:
    return context.database.write(
        "INSERT INTO scans (path, relative_path, facts) VALUES (?, ?, ?)",
        *(*stored_paths(path, context.database.path), json.encode(facts).decode()),
    )


def into_case(part: Part, first: Part) -> np.ndarray:
    """(4, 4) from a part's file to its case's coordinates: the first part's, as that is read."""
    mirroring = np.diag([*part.handedness, 1])
    if part is first:
        return mirroring
    here, there = (each.transform @ scaling(each.mm_per_unit) for each in (part, first))
    return np.linalg.solve(there, here @ mirroring)
