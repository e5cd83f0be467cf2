"""Random work on a study, beside a reference model that keeps whole snapshots."""

import tempfile
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from facemark.anatomy.assembly import Assembly, Seat
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.motions import as_rows, moved
from facemark.anatomy.protocol import Landmark
from facemark.anatomy.space import Unit
from facemark.app.exports import readings
from facemark.app.parts.editing import move_part
from facemark.geometry.splitting import Split
from facemark.study import arranging, database
from facemark.study.annotations import points_of
from facemark.study.intake import take_import
from facemark.study.source import ScanFacts
from facemark.study.study import Study
from tests.broken import pose
from tests.study.studies import CODES, PROTOCOL, predict

CODE, X = st.sampled_from(CODES), st.integers(-3, 3).map(float)
OTHER_SIDE = dict(zip(CODES, ("n", "b", "po_R", "po_L", "or_R", "or_L"), strict=True))


def protocol_of(wording):
    return replace(PROTOCOL, landmarks=tuple(Landmark(code, definition=wording) for code in CODES))


@dataclass
class Expected:
    maker: str
    x: float | None  # as seen, so negated by mirroring
    reviewed: bool
    wording: str
    doubted: bool = False


@dataclass
class Snapshot:
    points: dict = field(default_factory=dict)
    wording: str = "first"
    scale: float | None = None
    sex: str | None = None
    hand: int = 1

    def is_reviewed(self, code):
        point = self.points.get(code)
        return bool(point and point.reviewed and point.wording == self.wording)

    def status(self, code):
        point = self.points.get(code)
        if point is None or point.x is None:
            return "missing"
        if point.maker == "mirror":
            return "estimated"
        if point.doubted or point.wording != self.wording:
            return "doubtful"
        if point.maker == "person":
            return "manual"
        return (
            "confirmed"
            if point.reviewed
            else {"file": "imported", "model": "predicted"}[point.maker]
        )

    def accept(self, code):
        if point := self.points.get(code):
            point.reviewed, point.doubted, point.wording = True, False, self.wording


class Replaying(RuleBasedStateMachine):
    def __init__(self, start):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.study = Study(Path(self.folder.name, "s.facemark"), create=True)
        self.case = self.study.add(Path("scan.ply"), (protocol_of("first"), "toy"))
        self.now, self.past, self.future = start, [], []

    def teardown(self):
        self.study.close()
        self.folder.cleanup()

    def begin(self, edit):
        """A call that logged nothing must leave the model as it is, which the invariant checks."""
        if edit:
            self.past.append(deepcopy(self.now))
            self.future.clear()
        return self.now

    @rule(steps=st.integers(1, 3))
    def undo(self, steps):
        for _ in range(steps):
            assert bool(self.case.log.undo()) == bool(self.past)
            if self.past:
                self.future.append(self.now)
                self.now = self.past.pop()

    @rule()
    def redo(self):
        assert bool(self.case.log.redo()) == bool(self.future)
        if self.future:
            self.past.append(self.now)
            self.now = self.future.pop()

    @rule(file_is_lost=st.booleans())
    def reopen(self, file_is_lost):
        edits = self.case.log.edits
        if file_is_lost:
            self.study.path.unlink()
        self.study.close()
        self.study = Study(self.study.path)
        (self.case,) = self.study.cases
        assert self.case.log.edits == edits


class AnyHistory(Replaying):
    def __init__(self):
        super().__init__(Snapshot())

    @rule(code=CODE, x=X)
    def place(self, code, x):
        maker = "mirror" if self.now.status(code) == "estimated" else "person"
        now = self.begin(self.case.sheet().place(code, [x, 1 / 3, 0]))
        now.points[code] = Expected(maker, x, True, now.wording)

    @rule(code=CODE, x=X)
    def estimate(self, code, x):
        now = self.begin(self.case.sheet().estimate(code, np.array([x, 0, 0])))
        now.points[code] = Expected("mirror", x, True, now.wording)

    @rule(code=CODE)
    def mark_missing(self, code):
        now = self.begin(self.case.sheet().mark_missing(code))
        now.points[code] = Expected("person", None, True, now.wording)

    @rule(code=CODE)
    def confirm(self, code):
        self.begin(self.case.sheet().confirm(code)).accept(code)

    @rule()
    def confirm_all(self):
        now = self.begin(self.case.sheet().confirm_all())
        for code in CODES:
            if now.status(code) in ("predicted", "imported"):
                now.accept(code)

    @rule(x=X, doubtful=CODE, absent=CODE)
    def auto_place(self, x, doubtful, absent):
        now = self.begin(predict(self.case, np.full((6, 3), x), [doubtful], [absent]))
        for code in CODES:
            old = now.points.get(code)
            if not old or (old.maker == "model" and not now.is_reviewed(code)):
                seen = None if code == absent else x * now.hand
                now.points[code] = Expected("model", seen, False, now.wording, code == doubtful)

    @rule(code=CODE, x=X, status=st.sampled_from(["imported", "predicted", "manual", "estimated"]))
    def import_a_file(self, code, x, status):
        file = LandmarkSet("a", (code,), np.full((1, 3), x), (Status(status),), np.full(1, np.nan))
        now = self.begin(take_import(self.case.sheet(), points_of(file, "ab")))
        maker = {"imported": "file", "predicted": "model", "manual": "person"}.get(status, "mirror")
        if not now.is_reviewed(code):
            is_reviewed = status in ("manual", "estimated")
            now.points[code] = Expected(maker, x * now.hand, is_reviewed, now.wording)

    @rule(wording=st.sampled_from(["first", "second"]))
    def change_protocol(self, wording):
        self.begin(self.case.use((protocol_of(wording), "toy"))).wording = wording

    @rule(scale=st.sampled_from([0.7, 10]))
    def set_scale(self, scale):
        self.begin(self.case.first_part.set_scale(scale)).scale = scale

    @rule(sex=st.sampled_from(["female", "male", None]))
    def set_field(self, sex):
        self.begin(self.case.set_fields({"sex": sex})).sex = sex

    @rule()
    def mirror(self):
        now = self.begin(self.case.mirror(self.case.first_part))
        now.hand *= -1
        now.points = {OTHER_SIDE[c]: replace(p, x=p.x and -p.x) for c, p in now.points.items()}

    @invariant()
    def agrees(self):
        case, now, landmarks = self.case, self.now, self.case.landmarks()
        assert list(landmarks.statuses) == list(map(now.status, CODES))
        assert list(map(case.sheet().is_reviewed, CODES)) == list(map(now.is_reviewed, CODES))
        expected = [now.points[code].x if code in now.points else None for code in CODES]
        np.testing.assert_array_equal(landmarks.positions[:, 0], np.array(expected, float))
        assert (case.mm_per_unit, case.fields.get("sex")) == (now.scale, now.sex)


PART, MOTION = st.integers(0, 5), st.integers(0, 3).map(pose)
PLACE = st.tuples(X, X, X).map(np.array)


@dataclass
class Arrangement:
    """In the case's coordinates."""

    statuses: dict = field(default_factory=lambda: {0: "assembled"})
    places: dict = field(default_factory=dict)  # by code: the part, and the position

    def move(self, part, motion):
        """The first part stays where it is, so the others go the opposite way."""
        for code, (on, place) in self.places.items():
            if on and part in (0, on):
                self.places[code] = on, moved(place, motion if part else np.linalg.inv(motion))


class AnyArrangement(Replaying):
    def __init__(self):
        super().__init__(Arrangement())
        self.case.first_part.learn(ScanFacts("0", unit=Unit.MM))

    def part(self, row):
        return self.case.parts[row % len(self.case.parts)]

    @rule(unit=st.sampled_from([None, *Unit]))
    def add_part(self, unit):
        part = self.case.add_part(Path(f"{len(self.case.log.edits)}.ply"), ScanFacts(unit=unit))
        self.begin(True).statuses[part.number] = "loose"

    @rule(code=st.sampled_from(["n", "b"]), place=PLACE, row=PART)
    def place(self, code, place, row):
        number = self.part(row).number
        with self.case.locating(lambda points: np.full(len(points), number)):
            self.begin(self.case.sheet().place(code, place)).places[code] = number, place

    @rule(row=PART, motion=MOTION, seated=st.booleans())
    def move(self, row, motion, seated):
        part = self.part(row)
        now = self.begin(move_part(self.case, part, motion, seated=seated))
        now.move(part.number, motion)
        now.statuses[part.number] = "manual" if seated else "loose"

    @rule(row=PART, across=st.sampled_from([-1.5, 0.5]))
    def split(self, row, across):
        part, new = self.part(row), max(self.now.statuses) + 1
        matrix = self.case.into_case(part.number)

        def side_at(points):
            return (moved(points, matrix)[:, 0] > across).astype(int)

        now = self.begin(
            arranging.split_part(self.case, part, Split(seeds=((0, 0, 0),) * 2), side_at)
        )
        now.statuses[new] = "loose"
        for code, (on, place) in now.places.items():
            if on == part.number and place[0] > across:
                now.places[code] = new, place

    @rule(aside=PART, motion=MOTION)
    def assemble(self, aside, motion):
        """Every part but the first and the one aside is seated where that motion takes it."""
        (_, *others), seats = self.case.parts, [Seat(as_rows(np.eye(4)))]
        onward = motion @ np.linalg.inv(self.case.first_part.transform)
        for part in others:
            seats.append(
                Seat(as_rows(onward @ part.transform), 1.0) if part.number != aside else Seat()
            )
        now = self.begin(arranging.take_assembly(self.case, Assembly(tuple(seats))))
        now.statuses = {n: "loose" if n and n == aside else "assembled" for n in now.statuses}
        for part in others:
            now.move(part.number, np.eye(4) if part.number == aside else motion)

    @rule(row=PART)
    def remove(self, row):
        if number := self.part(row).number:
            now = self.begin(arranging.remove_part(self.case, self.part(row)))
            del now.statuses[number]
            now.places = {code: each for code, each in now.places.items() if each[0] != number}

    @invariant()
    def agrees(self):
        case, now = self.case, self.now
        assert {part.number: part.fit.status for part in case.parts} == now.statuses
        assert {code: p.part for code, p in case.points().items()} == {
            code: on for code, (on, _) in now.places.items()
        }
        for code, (_, place) in now.places.items():
            np.testing.assert_allclose(case.sheet().position(code), place, atol=1e-6)
        on = {on for on, _ in now.places.values()}
        is_apart = len(on) > 1 and "loose" in map(now.statuses.get, on)
        (chord,) = readings(case)
        assert bool(chord.text) == (len(now.places) == 2 and not is_apart)
        assert chord.reconstructed == (len(on) > 1 and not is_apart)


@pytest.mark.parametrize("work", [AnyHistory, AnyArrangement])
def test_any_history_agrees_with_the_reference(work, monkeypatch):
    monkeypatch.setattr(database, "_SAFE_WRITING", "PRAGMA synchronous = OFF")  # no power cut here
    run_state_machine_as_test(work, settings=settings(stateful_step_count=40))
