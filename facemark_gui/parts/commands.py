"""Adding, splitting, assembling and seating the parts of a case."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Signal

from facemark.anatomy.parts import PartStatus
from facemark.app import cases
from facemark.app.parts import editing
from facemark.errors import FacemarkError
from facemark.geometry.cropping import Crop
from facemark.progress import Progress
from facemark.study import arranging
from facemark.study.case import Case
from facemark.study.part import Part
from facemark.study.source import Source
from facemark_gui.commands.opening import Opening
from facemark_gui.commands.placing import Placing
from facemark_gui.commands.studies import Studies
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.files import Files
from facemark_gui.loaded import LoadedScan
from facemark_gui.notices import Buttons, Tone
from facemark_gui.observable import Observable, Observed
from facemark_gui.scans import Scans
from facemark_gui.session import Session
from facemark_gui.sketch import Drawing, Tool
from facemark_gui.theme import HIGHLIGHT

_TOPIC = "parts"
_MATCHED = 3


class Parts(Observable):
    regrouped = Signal()  # parts have come, or were assembled, so the view should take them in
    number = Observed(0)  # of the chosen one

    def __init__(
        self,
        session: Session,
        studies: Studies,
        opening: Opening,
        placing: Placing,
        scans: Scans,
        files: Files,
    ) -> None:
        super().__init__(session)
        self._session, self._studies, self._opening = session, studies, opening
        self._placing, self._scans, self._files = placing, scans, files
        self._told_of: tuple[Case, int] | None = None  # the edit that the message is about
        placing.placer.assembled.connect(self._tell_assembly)
        session.changed.connect(self._drop_old_message)

    @property
    def are_several(self) -> bool:
        return bool(self._session.case and self._session.case.parts[1:])

    @property
    def chosen(self) -> Part:
        parts = self._case.parts
        return next((part for part in parts if part.number == self.number), parts[0])

    @property
    def is_unsure(self) -> bool:
        return self.chosen.fit.status.needs_a_person

    def open_as_one(self) -> None:
        if paths := self._files.scans("Open the parts of one specimen"):
            study = self._studies.writable_study()
            before, setup = study.cases, cases.usual_setup(study, self._session.case)
            self.merge(cases.add_scans(study, paths, setup), before)

    def merge(self, listed: Sequence[Case], before: Sequence[Case]) -> None:
        """The first case takes the others' scans. Those that were only just listed go again."""
        study, (case, *others) = self._studies.writable_study(), listed
        new = [each for each in others if each not in before and not each.is_started]

        def drop_the_others() -> None:
            for each in new:
                study.remove(each)

        self._session.tell("", topic="added")
        paths = [each.first_part.path for each in others]
        self._opening.open_case(case, then=partial(self._add, paths, drop_the_others))

    def add(self) -> None:
        self._add(self._files.scans("Add parts to this case"))

    def split(self, outline: Crop | None = None) -> None:
        """The chosen part: into its loose pieces, or along an outline in the case's coordinates."""
        case, part, shown = self._case, self.chosen, self._session.shown
        assert shown
        row, source = case.parts.index(part), part.source
        own = outline and outline.before(shown.specimen.parts[row].matrix)

        def divide(progress: Progress) -> editing.Division:
            loaded = shown.parts[row]
            if source.crops:
                loaded = self._scans.read(replace(source, crops=()), progress)
            progress(0.8, "Finding its pieces")
            return editing.Division.of(source, loaded.scan, own)

        def take(division: editing.Division) -> None:
            if self._session.edit(partial(division.take, case, part)):
                self._offer_assembly(f"{part.title} is now {division.split.count} parts.")

        self._opening.run("the surface", divide, take)

    def assemble(self) -> None:
        if self._case in self._session.being_placed:
            raise FacemarkError(f"{self._case.name} is being placed. Assemble it after that.")
        for topic in (_TOPIC, "placing", "outcome"):
            self._session.tell("", topic=topic)
        self._placing.placer.assemble(self._case)

    def seat(self) -> None:
        """Where it lies."""
        if self.is_unsure:
            move = partial(editing.move_part, self._case, self.chosen, np.eye(4), seated=True)
            self._session.edit(move)

    def match(self) -> None:
        part = self.chosen
        hint = f"Click a spot on {part.title.lower()}, then where it belongs; three such pairs"
        clicks = 2 * _MATCHED
        self._session.take_tool(Tool(hint, _pairs, partial(self._match, part), clicks, clicks))

    def open_jaw(self, degrees: float) -> None:
        self._session.edit(partial(arranging.open_jaw, self._case, degrees))

    def remove(self) -> None:
        part = self.chosen
        question = f"Take {part.title.lower()} out of the case, with all that is marked on it?"
        if ask.agree(self._files.parent, "Remove the part", question, "Remove"):
            self._session.edit(partial(arranging.remove_part, self._case, part))

    def show_alone(self) -> None:
        """Or else all again."""
        others = frozenset(part.number for part in self._case.parts) - {self.chosen.number}
        self._session.hide_parts(frozenset() if self._session.hidden_parts == others else others)

    @property
    def _case(self) -> Case:
        assert self._session.case
        return self._session.case

    def _add(self, paths: Sequence[Path], first: Callable[[], object] = lambda: None) -> None:
        """A scan joins the case only once it has been read."""
        case, study = self._case, self._studies.writable_study()
        known = [editing.as_known(study, case, path) for path in paths]

        def take(found: Sequence[LoadedScan]) -> None:
            assert self._session.shown
            read = [(each.scan, each.source) for each in found]
            with self._session.together():
                first()
                editing.add_parts(case, read, [scale for _, scale in known])
                self._session.show_parts([*self._session.shown.parts, *found])
            self._offer_assembly(f"{case.name} has {len(case.parts)} parts, which lie as scanned.")
            self.regrouped.emit()

        if known:
            self._session.tell("")  # an earlier scan's fault
            self._read([source for source, _ in known], [], take)

    def _read(
        self,
        sources: Sequence[Source],
        found: Sequence[LoadedScan],
        done: Callable[[Sequence[LoadedScan]], None],
    ) -> None:
        """One after another, so that each which states no voxel size is asked for its own."""
        if not sources:
            done(found)
            return
        source, *rest = sources
        self._opening.run(
            *(source.path.name, partial(self._scans.read, source)),
            lambda read: self._read(rest, [*found, read], done),
            lambda size: self._read([replace(source, voxel_size=size), *rest], found, done),
        )

    def _match(self, part: Part, clicks: np.ndarray) -> None:
        session, case = self._session, self._case
        assert session.shown
        numbers, fits = session.shown.visible.parts_at(clicks), case.fits
        is_own = numbers == part.number
        with session.reporting():
            if is_own.sum() != _MATCHED:
                raise FacemarkError(f"Three of the six points must lie on {part.title.lower()}.")
            if loose := [n for n in numbers[~is_own] if fits[n].status is PartStatus.LOOSE]:
                raise FacemarkError(f"Part {loose[0] + 1} is not in place itself. Seat it first.")
            session.edit(partial(editing.match_points, case, part, clicks[is_own], clicks[~is_own]))

    def _offer_assembly(self, text: str) -> None:
        self._tell(self._case, text, Tone.NOTE, {"Assemble": self.assemble})
        self.number = self._case.parts[-1].number
        self.announce()

    def _tell_assembly(self, case: Case) -> None:
        weak = [part for part in case.parts if part.fit.status.needs_a_person]
        seated = sum(bool(part.seat.transform) for part in case.parts)
        lines = [f"{case.name} has {seated} of its {len(case.parts)} parts in place."]
        if gaps := [join.gap_mm for join in arranging.joins_of(case)]:
            lines[0] += f" The widest gap is {max(gaps):.1f} mm."
        lines += [
            f"{part.title} {'needs a look' if part.seat.transform else 'was left aside'}: "
            f"{part.seat.doubt.rstrip('.')}."
            for part in weak
        ]
        buttons = {"Auto-place": partial(self._placing.queue, [case], urgent=True)}
        self._tell(case, "\n".join(lines), Tone.WARNING if weak else Tone.NOTE, buttons)
        if case is self._session.case:
            self.number = weak[0].number if weak else self.number
            self.announce()
            self.regrouped.emit()

    def _tell(self, case: Case, text: str, tone: Tone, buttons: Buttons) -> None:
        is_open = case is self._session.case
        self._told_of = (case, len(case.log.edits)) if is_open else None
        self._session.tell(text, tone, _TOPIC, buttons if is_open else {})

    def _drop_old_message(self) -> None:
        """Its buttons are for the case as it was."""
        case = self._session.case
        if self._told_of and self._told_of != (case, case and len(case.log.edits)):
            self._told_of = None
            self._session.tell("", topic=_TOPIC)


def _pairs(clicks: np.ndarray) -> Drawing:
    last = clicks[-2:] if len(clicks) % 2 == 0 else clicks[-1:]
    return Drawing(last, clicks, HIGHLIGHT, f"pair {(len(clicks) + 1) // 2}", on_surface=False)
