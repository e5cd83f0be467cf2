"""One scan in a study, with its protocol and every observer's landmarks."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Frame, Unit
from facemark.study.database import Database
from facemark.study.edits import Action, Edit, Point, Setting
from facemark.study.prediction import Prediction, unpack_heat
from facemark.study.sheet import MAIN, Sheet
from facemark.study.source import Source


@dataclass(frozen=True)
class ScanFacts:
    """What reading the scan told, kept so that a study can be exported without its scans."""

    checksum: str | None = None
    series: str | None = None
    frame: Frame | None = None
    unit: Unit | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, scan: Scan, source: Source) -> "ScanFacts":
        return cls(source.checksum, source.series, scan.frame, scan.unit, scan.notes)

    @classmethod
    def from_text(cls, text: str) -> "ScanFacts":
        facts = cls(**json.loads(text))
        frame, unit = facts.frame and Frame(facts.frame), facts.unit and Unit(facts.unit)
        return replace(facts, frame=frame, unit=unit, notes=tuple(facts.notes))

    def to_text(self) -> str:
        return json.dumps(vars(self))


class Case:
    def __init__(
        self, database: Database, key: int, protocol: Protocol, author: Callable[[], str]
    ) -> None:
        self.key, self.protocol = key, protocol
        self._database, self._author = database, author
        self._sheets: dict[str, Sheet] = {}
        self._predictions: dict[int, Prediction] = {}
        self.name, self.model, path, relative, facts = database.read(
            "SELECT name, model, path, relative_path, facts FROM cases WHERE key = ?", key
        )[0]
        self.facts = ScanFacts.from_text(facts)
        # A study that was copied together with its scans uses the copies.
        beside = Path(os.path.normpath(database.path.parent / relative))
        self.path = beside if os.path.exists(beside) else Path(path)  # noqa: PTH110, never raises

    def sheet(self, observer: str = MAIN) -> Sheet:
        if observer not in self._sheets:
            self._sheets[observer] = Sheet(self._database, self.key, observer, self._author)
        return self._sheets[observer]

    @property
    def blind_observers(self) -> list[str]:
        query = "SELECT DISTINCT observer FROM edits WHERE case_key = ? AND observer != ?"
        return sorted(row[0] for row in self._database.read(query, self.key, MAIN))

    @property
    def stored_codes(self) -> set[str]:
        """The landmarks that any observer has a point for."""
        sheets = map(self.sheet, (MAIN, *self.blind_observers))
        return {code for sheet in sheets for code in sheet.points}

    @property
    def source(self) -> Source:
        threshold = self.sheet().settings.get(Setting.THRESHOLD)
        facts = self.facts
        return Source(self.path, self.protocol.layer, facts.checksum, facts.series, threshold)

    @property
    def scale(self) -> float | None:
        """Millimetres to a unit of the scan, where a person has set that."""
        return self.sheet().settings.get(Setting.SCALE)

    @property
    def mm_per_unit(self) -> float | None:
        unit = self.facts.unit or (self.prediction.unit if self.prediction else None)
        return self.scale or (unit.millimetres if unit else None)

    @property
    def prediction(self) -> Prediction | None:
        if (number := self.sheet().prediction) is None:
            return None
        if number not in self._predictions:
            (text,) = self._database.read("SELECT json FROM predictions WHERE id = ?", number)[0]
            self._predictions[number] = Prediction.from_json(json.loads(text))
        return self._predictions[number]

    def heat(self, code: str) -> tuple[np.ndarray, np.ndarray] | None:
        """(N, 3) points and their (N,) heat for one landmark of the latest prediction."""
        if not self.prediction or code not in self.prediction.points:
            return None
        query = "SELECT heat FROM predictions WHERE id = ?"
        points, heat = unpack_heat(self._database.read(query, self.sheet().prediction)[0][0])
        return points, heat[:, list(self.prediction.points).index(code)]

    def notes(self, observer: str = MAIN) -> tuple[str, ...]:
        """Sentences that limit how far the landmarks can be trusted."""
        notes = list(self.facts.notes)
        if (threshold := self.source.threshold) is not None:
            notes.append(f"The {self.protocol.layer} threshold was set to {threshold:g}.")
        if self.scale:
            notes.append(f"One unit of the scan was set to {self.scale:.8g} mm.")
        if observer == MAIN and self.prediction:
            notes += self.prediction.notes
        return tuple(notes)

    def follows(self, protocol: Protocol) -> bool:
        """Whether that is its protocol, perhaps in another version."""
        return (self.protocol.name, self.protocol.layer) == (protocol.name, protocol.layer)

    def points(self, observer: str = MAIN) -> dict[str, Point]:
        """Those of the protocol. The sheet also keeps any that an earlier protocol had."""
        stored = self.sheet(observer).points
        return {code: stored[code] for code in self.protocol.codes if code in stored}

    def landmarks(self, observer: str = MAIN) -> LandmarkSet:
        """In the scan's coordinates. A landmark that nobody has placed counts as missing."""
        codes, known = self.protocol.codes, self.sheet(observer).points
        points = [known.get(code, Point(Status.MISSING)) for code in codes]
        return LandmarkSet(
            self.name,
            codes,
            np.array([point.position or (np.nan,) * 3 for point in points], float),
            tuple(point.status for point in points),
            np.array([point.uncertainty_mm for point in points], float),
            self.facts.frame,
            next((unit for unit in Unit if unit.millimetres == self.mm_per_unit), None),
            self.prediction.title if self.prediction and observer == MAIN else "",
            self.notes(observer),
        )

    def reviewed_count(self, observer: str = MAIN) -> int:
        return sum(map(self.sheet(observer).is_reviewed, self.protocol.codes))

    def review_order(self) -> Sequence[str]:
        """Most doubtful first. It goes by the points as they arrived, so a review keeps it."""
        arrived: dict[str, Point | None] = {}
        for edit in self.sheet().undoable:
            if edit.action in (Action.AUTO_PLACE, Action.IMPORT):
                arrived |= {code: after for code, (_, after) in edit.changes.points.items()}

        def doubt(code: str) -> tuple[int, float]:
            point = arrived.get(code)
            rank = {Status.DOUBTFUL: 2, Status.PREDICTED: 1}.get(point.status, 0) if point else 0
            return rank, (point and rank and point.uncertainty_mm) or 0

        return sorted(self.protocol.codes, key=doubt, reverse=True)

    def take_prediction(self, prediction: Prediction, heat: bytes) -> Edit | None:
        number = self._database.write(
            "INSERT INTO predictions (case_key, json, heat) VALUES (?, ?, ?)",
            *(self.key, json.dumps(prediction.to_json()), heat),
        )
        wanted = {c: point for c, point in prediction.points.items() if c in self.protocol.codes}
        return self.sheet().take_prediction(wanted, number, f"model {prediction.title}")

    def learn(self, facts: ScanFacts) -> None:
        if facts != self.facts and not self._database.read_only:
            self.store(facts=facts.to_text())
        self.facts = facts

    def relocate(self, path: Path) -> None:
        if path != self.path and not self._database.read_only:
            self.store(path=str(path), relative_path=relative_path(path, self._database.path))
        self.path = path

    def store(self, **columns: object) -> None:
        """Write columns of the case's row. For the study's own use."""
        settings = ", ".join(f"{column} = ?" for column in columns)
        query = f"UPDATE cases SET {settings} WHERE key = ?"
        self._database.write(query, *columns.values(), self.key)


def relative_path(scan: Path, study: Path) -> str:
    with suppress(ValueError):  # on Windows, another drive
        return Path(os.path.relpath(scan, study.parent)).as_posix()
    return str(scan)
