"""One specimen in a study: its fields, its protocol, its parts and every observer's sheet."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from facemark.anatomy.assembly import Seat
from facemark.anatomy.flips import LPS_RAS_FLIP
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.motions import as_rows, scaling
from facemark.anatomy.parts import PartFit, PartStatus
from facemark.anatomy.protocol import Measurement, Protocol
from facemark.anatomy.space import Frame, unit_of
from facemark.errors import FacemarkError
from facemark.study import rereading
from facemark.study.annotations import Maker, Point, parts_of
from facemark.study.edits import Changes, Edit, Operation, PartState, Seating, Table
from facemark.study.frames import Locator, PartFrames
from facemark.study.log import MAIN, Context, Log
from facemark.study.part import Part, into_case, store_scan
from facemark.study.setups import Setup, Setups
from facemark.study.sheet import Sheet
from facemark.study.source import ScanFacts, Source, VoxelSize

STANDARD_FIELDS = ("agency number", "sex", "age", "group", "notes")
_ON_PARTS = {
    PartStatus.LOOSE: "Part {} is not assembled, so nothing is measured between it and the others.",
    PartStatus.DOUBTFUL: "The place of part {} is in doubt.",
    PartStatus.MANUAL: "A person seated part {}, so the error of its joins is unknown.",
}


class Case:
    """Its coordinates are those of its first part, as that is read."""

    def __init__(self, context: Context, setups: Setups, key: int) -> None:
        self.key, self._context, self._setups = key, context, setups
        self._frames = PartFrames(self.into_case)
        self.log = Log(context, key, check=self._check)
        self._sheets = {MAIN: self._sheet_of(self.log)}
        self._parts: dict[tuple[int, int], Part] = {}
        query = "SELECT DISTINCT observer FROM edits WHERE case_key = ?"
        for (observer,) in context.database.read(query, key):
            self.sheet(observer)

    def __repr__(self) -> str:
        return f"<Case {self.name}>"

    @property
    def name(self) -> str:
        """The ID."""
        return self.log.state.names[self.key]

    @property
    def fields(self) -> Mapping[str, str]:
        return self.log.state.fields

    @property
    def setup(self) -> Setup:
        return self._setups[self.log.state.setups[self.key]]

    @property
    def protocol(self) -> Protocol:
        return self.setup.protocol

    @property
    def model(self) -> str:
        return self.setup.model

    @property
    def parts(self) -> list[Part]:
        return [self.part(number) for number in sorted(self.log.state.parts)]

    @property
    def fits(self) -> dict[int, PartFit]:
        """By the parts' numbers; none for a case in one piece."""
        parts = self.parts
        return {part.number: part.fit for part in parts} if parts[1:] else {}

    @property
    def first_part(self) -> Part:
        return self.part(0)

    @property
    def mm_per_unit(self) -> float | None:
        return self.first_part.mm_per_unit

    @property
    def into_seats(self) -> np.ndarray:
        """(4, 4) from the case's coordinates to the millimetres that the parts' transforms give."""
        return self.first_part.transform @ scaling(self.mm_per_unit)

    @property
    def own_measurements(self) -> list[Measurement]:
        """Those that the user has added to the study, as far as its landmarks can give them."""
        codes = set(self.protocol.codes)
        return [each for each in self._context.measurements() if codes.issuperset(each.points)]

    @property
    def measurements(self) -> list[Measurement]:
        return [*self.protocol.measurements, *self.own_measurements]

    def part(self, number: int) -> Part:
        if number not in self.log.state.parts:
            raise FacemarkError(f"{self.name} has no part {number + 1}.")
        key = number, self.log.state.parts[number].scan  # a number is used again after an undo
        if key not in self._parts:
            self._parts[key] = Part(
                self._context,
                self.log,
                number,
                layer=lambda: self.protocol.layer,
                logs=lambda: [sheet.log for sheet in self._sheets.values()],
                parts=lambda: self.parts,
            )
        return self._parts[key]

    def sheet(self, observer: str = MAIN) -> Sheet:
        if observer not in self._sheets:
            log = Log(self._context, self.key, observer, self._check)
            self._sheets[observer] = self._sheet_of(log)
        return self._sheets[observer]

    @property
    def blind_observers(self) -> list[str]:
        return sorted(name for name, sheet in self._sheets.items() if name and sheet.log.edits)

    @property
    def stored_codes(self) -> set[str]:
        """The landmarks that any observer has a point for."""
        return {code for sheet in self._sheets.values() for code in sheet.points}

    @property
    def is_started(self) -> bool:
        """Whether anybody has ever worked on its scans."""
        changes = (edit.changes for sheet in self._sheets.values() for edit in sheet.log.edits)
        return any(each.points or each.curves or each.marks or each.parts for each in changes)

    def follows(self, protocol: Protocol) -> bool:
        """Whether that is its protocol, perhaps in another version."""
        return (self.protocol.name, self.protocol.layer) == (protocol.name, protocol.layer)

    def points(self, observer: str = MAIN) -> dict[str, Point]:
        """Those of the protocol. The sheet also keeps any that an earlier protocol had."""
        stored = self.sheet(observer).points
        return {code: stored[code] for code in self.protocol.codes if code in stored}

    def landmarks(self, observer: str = MAIN, codes: Sequence[str] | None = None) -> LandmarkSet:
        """The protocol's landmarks, or any stored `codes`, in the case's coordinates."""
        sheet, first, scale = self.sheet(observer), self.first_part, self.mm_per_unit
        unit = unit_of(scale)
        origins = (point.origin for point in sheet.points.values())
        models = dict.fromkeys(each.name for each in origins if each.maker is Maker.MODEL)
        codes = self.protocol.codes if codes is None else tuple(codes)
        runs, has = self.protocol.curve_points.items(), set(codes).issuperset
        return replace(
            sheet.landmarks(codes),
            curves={name: run for name, run in runs if has(run.codes)},
            specimen=self.name,
            frame=first.facts.frame,
            unit=unit,
            scale=None if unit else scale,
            unit_guessed=any(part.unit_guessed for part in self.parts),
            fits=self.fits,
            model=", ".join(filter(None, models)),
            notes=self.notes(observer),
        )

    def with_semilandmarks(self, observer: str = MAIN) -> LandmarkSet:
        """All the protocol's points, as its measurements need them."""
        return self.landmarks(observer, self.protocol.point_codes)

    def plane_landmarks(self, observer: str = MAIN) -> LandmarkSet:
        """The points of the protocol's plane, which count even if it does not list them."""
        plane = self.protocol.plane
        points = self.sheet(observer).landmarks((plane.left, plane.right, *plane.front))
        return replace(points, fits=self.fits).assembled()

    def notes(self, observer: str = MAIN) -> tuple[str, ...]:
        """Sentences that limit how far the landmarks can be trusted."""
        notes = [note for part in self.parts for note in part.notes()]
        notes += [
            _ON_PARTS[fit.status].format(number + 1)
            for number, fit in self.fits.items()
            if fit.status in _ON_PARTS
        ]
        if observer == MAIN:
            notes += [note for part in self.parts for note in part.model_notes()]
        return tuple(dict.fromkeys(notes))

    def reviewed_count(self, observer: str = MAIN) -> int:
        return sum(point.is_reviewed for point in self.points(observer).values())

    def rename(self, name: str) -> Edit | None:
        if not (name := " ".join(name.split())):
            raise FacemarkError("A case needs an ID.")
        return self.log.change(Operation.RENAME, names={self.key: name})

    def set_fields(self, values: Mapping[str, object]) -> Edit | None:
        """Any name makes a field, whatever its letter case. An empty value or None clears it."""
        known = {name.casefold(): name for name in (*STANDARD_FIELDS, *self.fields)}
        wanted = {}
        for typed, value in values.items():
            if not (name := " ".join(typed.split())):
                raise FacemarkError("A field needs a name.")
            text = "" if value is None else str(value).strip()
            wanted[known.get(name.casefold(), name)] = text or None
        changed = [name for name, text in wanted.items() if self.fields.get(name) != text]
        return self.log.change(Operation.SET_FIELDS, ", ".join(changed), fields=wanted)

    def use(self, setup: Setup) -> Edit | None:
        """Points keep their codes. Those that the protocol lacks stay stored, and can return."""
        protocol, model = setup
        how = f"the model {Path(model).stem}" if model else "no model"
        number = self._setups.number_of(setup)
        return self.log.change(
            Operation.USE, f"{protocol.name} with {how}", setups={self.key: number}
        )

    def add_part(self, path: Path, facts: ScanFacts | None = None) -> Part:
        return self.add_parts([(Source(path), facts or ScanFacts(), None)])[0]

    def add_parts(self, scans: Sequence[tuple[Source, ScanFacts, float | None]]) -> list[Part]:
        """As one edit, each with any scale that a person has set.

        They are loose, and lie as they were scanned: an RAS file is turned to overlay an LPS one.
        """
        first, states = self.first_part, {}
        for number, (source, facts, scale) in enumerate(scans, self.next_part):
            states[number] = PartState(
                self.store_scan(source.path, facts),
                threshold=source.threshold,
                voxel_size=source.voxel_size,
                scale=scale,
                mirrored=source.mirrored,
                crops=source.crops,
            )
            if {facts.frame, first.facts.frame} == set(Frame):
                turned = as_rows(first.transform @ np.diag([*LPS_RAS_FLIP, 1]))
                loose = Seating(Seat(), first.scales)
                states[number] = structs.replace(states[number], transform=turned, seating=loose)
        self.log.change(
            Operation.ADD_PART, f"({len(states)} scans)" * bool(scans[1:]), parts=states
        )
        return list(map(self.part, states))

    @property
    def next_part(self) -> int:
        """The number for one more."""
        return max(self.log.state.parts) + 1

    def store_scan(self, path: Path, facts: ScanFacts) -> int:
        """The `scan` for the state of a new part."""
        return store_scan(self._context, path.absolute(), facts)

    @contextmanager
    def locating(self, locator: Locator | None) -> Iterator[None]:
        """Within the block, what is placed or drawn goes to the part that it lies on."""
        before, self._frames.locator = self._frames.locator, locator
        try:
            yield
        finally:
            self._frames.locator = before

    def mirror(self, part: Part) -> Edit | None:
        """Say that a part's file holds a mirror image, or no longer. The sides change places."""
        if self.blind_observers:
            raise FacemarkError(
                f"{self.name} cannot be mirrored, since a second observer has named its sides."
            )
        return rereading.mirror(self.log, part, self.protocol)

    def set_voxel_size(self, part: Part, size: VoxelSize) -> Edit | None:
        return rereading.set_voxel_size(self.log, part, size)

    @property
    def captions(self) -> dict[int, str]:
        """Of the pictures that are kept for the report, by their numbers, the oldest first."""
        return dict(sorted(self.log.state.pictures.items()))

    def picture(self, number: int) -> bytes:
        """As a PNG file."""
        return self._context.database.read("SELECT png FROM pictures WHERE id = ?", number)[0][0]

    def keep_picture(self, png: bytes, caption: str) -> Edit | None:
        number = self._context.database.write("INSERT INTO pictures (png) VALUES (?)", png)
        return self.log.change(Operation.KEEP_PICTURE, "for the report", pictures={number: caption})

    def drop_picture(self, number: int) -> Edit | None:
        return self.log.change(Operation.DROP_PICTURE, "from the report", pictures={number: None})

    def into_case(self, part: int) -> np.ndarray:
        """(4, 4) from the coordinates of a part's file to the case's."""
        return into_case(self.part(part), self.first_part)

    def _check(self, changes: Changes) -> None:
        """A second observer's work never loses its bone, by an undo or a redo either."""
        remade = {
            number
            for number, (old, new) in changes.parts.items()
            if old and (new is None or new.bone != old.bone)
        }
        for name in self.blind_observers if remade else ():
            state = self.sheet(name).log.state
            work: list[Mapping] = [state.points, state.curves, state.marks]
            if any(remade.intersection(parts_of(each)) for held in work for each in held.values()):
                raise FacemarkError(
                    "A second observer has marked that part, so it must stay as it is."
                )
        tables: list[Table] = [changes.points, changes.curves, changes.marks]
        used = {on for each in tables for _, new in each.values() if new for on in parts_of(new)}
        if gone := used - self.log.state.parts.keys() - changes.parts.keys():
            raise FacemarkError(f"{self.name} no longer has part {min(gone) + 1}.")

    def _sheet_of(self, log: Log) -> Sheet:
        return Sheet(log, lambda: self.protocol, self._frames)
