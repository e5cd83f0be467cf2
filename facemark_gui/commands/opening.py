"""Bringing a scan on screen. A new one joins the study only once it has been read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from facemark.app.cases import add_read_scan, follow_move, usual_setup
from facemark.formats.scans.table import NoVoxelSizeError, list_series
from facemark.geometry.cropping import Crop
from facemark.progress import Progress
from facemark.study.case import Case
from facemark.study.part import Part
from facemark.study.setups import Setup
from facemark.study.source import (
    ChangedScanError,
    LostScanError,
    ScanFacts,
    Source,
    VoxelSize,
    series_key,
)
from facemark_gui.background import Background
from facemark_gui.commands.placing import Placing
from facemark_gui.commands.studies import Studies
from facemark_gui.dialogs import ask, measures
from facemark_gui.dialogs.files import Files
from facemark_gui.loaded import LoadedScan
from facemark_gui.notices import Tone
from facemark_gui.preferences import Preferences
from facemark_gui.scans import Scans
from facemark_gui.session import Session, Tab


class Opening(QObject):
    _read_early = Signal(str, object, object)  # from the thread: a model, a Scan and its Source

    def __init__(
        self,
        session: Session,
        studies: Studies,
        scans: Scans,
        placing: Placing,
        files: Files,
        preferences: Preferences,
    ) -> None:
        super().__init__(session)
        self._session, self._studies, self._scans = session, studies, scans
        self._placing, self._files, self._preferences = placing, files, preferences
        self.background = Background(self, self._failed)
        self.subject = ""  # what is being read
        self._with_voxel_size: Callable[[VoxelSize], object] = lambda _: None  # tries that again
        self._lost: Path | None = None  # the scan that was last missed
        self.background.busy_changed.connect(self._follow_background)
        self._read_early.connect(placing.placer.foresee, Qt.ConnectionType.QueuedConnection)
        session.changed.connect(self._follow_source)
        session.leaving.connect(self.cancel)
        # Later, so that the view can first take note of how the last case was seen.
        session.sent_on.connect(self._open_at, Qt.ConnectionType.QueuedConnection)
        studies.resumed.connect(self._resume)

    def open_scan(
        self,
        path: Path,
        *,
        setup: Setup | None = None,
        series: str | None = None,
        voxel_size: VoxelSize | None = None,
        joined: Callable[[Case], object] = lambda _: None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """`joined` is called before the case is shown, and `then` after."""
        study, path = self._studies.writable_study(), path.absolute()
        self._session.tab = Tab.WORKBENCH
        chosen = Setup(*setup) if setup else usual_setup(study, self._session.case)

        def join(shown: LoadedScan) -> None:
            case = add_read_scan(study, shown.scan, shown.source, chosen)
            if study.path == self._preferences.default_study:  # any other is reopened by its name
                self._preferences.remember(path)
            joined(case)
            if case.parts[1:]:  # the scan is the first of them, or was split into them
                follow_move(study, case.first_part, path)
                self.open_case(case, then=then)
                return
            self._arrive(case, then, [shown])
            self._placing.place_if_new(case)

        self._with_voxel_size = lambda size: self.open_scan(
            path, setup=chosen, series=series, voxel_size=size, joined=joined, then=then
        )
        source = Source(path, chosen.protocol.layer, series=series, voxel_size=voxel_size)
        read = partial(self._scans.read, source)
        if not any(case.first_part.path == path and case.is_started for case in study.cases):
            self._placing.placer.warm_up(chosen.model)
            read = partial(read, early=partial(self._read_early.emit, chosen.model))
        self._read(path, read, join)

    def open_case(
        self, case: Case, path: Path | None = None, then: Callable[[], object] = lambda: None
    ) -> None:
        """With `path`, look for its only scan there."""
        part = case.first_part

        def with_voxel_size(size: VoxelSize) -> None:
            case.set_voxel_size(part, size)
            self.open_case(case, path, then)

        self._with_voxel_size = with_voxel_size
        with self._session.together():
            self._session.tab = Tab.WORKBENCH
            self._session.show(case)
            sources = [replace(each.source, path=path or each.path) for each in case.parts]
            read = partial(self._scans.read_parts, sources, ())
            self._read(sources[0].path, read, partial(self._arrive, case, then))
        if self._session.writable and not case.sheet().points:
            self._placing.placer.warm_up(case.model)

    def open_at(self, case: Case, code: str | None) -> None:
        """Show a case in the workbench, turned to one of its landmarks."""
        session = self._session
        look = partial(session.select, code if code in case.protocol.codes else None, follow=True)
        if case is session.case and session.viewing:
            session.tab = Tab.WORKBENCH
            look()
        else:
            self.open_case(case, then=look)

    def reload(self) -> None:
        if self._session.case:
            self.open_case(self._session.case)

    def find_scan(self) -> None:
        if not (case := self._session.case):
            return
        part = next((each for each in case.parts if each.path == self._lost), case.first_part)
        lost = part.path
        if lost.suffix and not lost.is_dir():
            path = next(iter(self._files.scans(f"Find {lost.name}")), None)
        else:
            path = self._files.folder(f"Find {lost.name}")
        if path and case.parts[1:]:
            self._find_part(case, part, path)
        elif path:
            self.open_case(case, path)

    def choose_series(self) -> None:
        case, study = self._session.case, self._session.study
        assert case and study
        path, current = case.first_part.path, case.first_part.facts.series

        def drop_if_untouched(new: Case) -> None:
            if new is not case and not case.log.edits and not case.blind_observers:
                study.remove(case)

        def offer(choices: list) -> None:
            keys = [series_key(each.uid) for each in choices]
            labels = [each.label[0].upper() + each.label[1:] for each in choices]
            question = "Which series should be landmarked? The likeliest comes first."
            row = keys.index(current) if current in keys else 0
            chosen = ask.choice(self._files.parent, "Choose a series", question, labels, row)
            if chosen is not None and keys[chosen] != current:
                self.open_scan(
                    path, setup=case.setup, series=keys[chosen], joined=drop_if_untouched
                )

        self.subject = path.name
        self.background.run(lambda _: list_series(path), offer)

    def set_threshold(self, value: float) -> None:
        shown, case = self._session.shown, self._session.case
        assert shown and case

        def keep(new: LoadedScan) -> None:
            """Only a threshold that gives a surface is logged."""
            with self._session.together():
                case.first_part.set_threshold(value)
                self._session.show(case, new)
            if case.sheet().points:
                warning = "The surface has changed and the landmarks have not: check them again."
                self._session.tell(warning, Tone.WARNING)

        self._adapt(shown, replace(shown.source, threshold=value), keep)

    def hide(self, crop: Crop) -> None:
        shown, case = self._session.shown, self._session.case
        assert shown and case

        def keep(new: LoadedScan) -> None:
            """Only a crop that hides something, and leaves something, is logged."""
            if len(new.mesh.rays.cells) == len(shown.mesh.rays.cells):
                self._session.tell("Nothing lies there, so nothing was hidden.")
                return
            with self._session.together():
                case.first_part.hide(crop)
                self._session.show(case, new)
            self._session.tell(
                "That is now hidden, from auto-place too. No landmark has moved. Ctrl+Z undoes it."
            )

        self._adapt(shown, shown.source.hiding(crop), keep)

    def run(
        self,
        subject: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object],
        with_voxel_size: Callable[[VoxelSize], object] = lambda _: None,
    ) -> None:
        """Slow work on the open case's scans, during which the case cannot be edited."""
        self.subject, self._with_voxel_size = subject, with_voxel_size
        self.background.run(work, done)

    def cancel(self) -> None:
        with self._session.together():
            self._drop_if_stale()
            self.background.cancel()

    @property
    def _is_stale(self) -> bool:
        case, shown = self._session.case, self._session.shown
        return bool(case and shown and not shown.was_read_as([p.source for p in case.parts]))

    def _drop_if_stale(self) -> None:
        """Never show a surface that the case does not have."""
        if self._is_stale:
            self._session.show(self._session.case)

    def _follow_source(self) -> None:
        """After an edit of how the scan is read, or its undoing."""
        case, shown = self._session.case, self._session.shown
        if not (case and shown and self._is_stale) or self.background.busy:
            return
        if case.parts[1:] or shown.parts[1:]:
            read = partial(self._scans.read_parts, [p.source for p in case.parts], shown.parts)
            self.run("the parts", read, self._session.show_parts)
            self._session.sketch.begin(None)
        else:
            self._adapt(shown, case.first_part.source, partial(self._session.show, case))

    def _adapt(self, old: LoadedScan, wanted: Source, done: Callable[[LoadedScan], object]) -> None:
        self.run("the surface", partial(self._scans.adapt, old, wanted), done)

    def _find_part(self, case: Case, part: Part, path: Path) -> None:
        """Each is kept as soon as it is found, since the next may lie in another folder."""

        def keep(_: Source) -> None:
            assert self._session.study
            follow_move(self._session.study, part, path)
            self.open_case(case)

        self._read(path, replace(part.source, path=path).verified, keep)

    def _open_at(self, case: Case, code: str) -> None:
        self.open_case(case, then=partial(self._session.select, code, follow=True))

    def _resume(self) -> None:
        assert self._session.study
        cases, mark = self._session.study.cases, self._preferences.text("case")
        self.open_case(next((case for case in cases if _mark(case) == mark), cases[0]))

    def _read(
        self, path: Path, read: Callable[[Progress], Any], done: Callable[..., object]
    ) -> None:
        for topic in ("outcome", "scan"):
            self._session.tell("", topic=topic)
        self.subject = path.name
        self.background.run(read, done)

    def _arrive(self, case: Case, then: Callable[[], object], read: Sequence[LoadedScan]) -> None:
        session, shown, source = self._session, read[0], read[0].source
        assert session.study
        with session.together():
            with session.reporting():  # on a full disk, the scan can still be looked at
                for part, each in zip(case.parts, read, strict=True):
                    follow_move(session.study, part, each.source.path)
                    part.learn(ScanFacts.of(each.scan, each.source))
            session.show(case)
            session.show_parts(read)
            self._follow_background()
        self._preferences.set("case", _mark(case))
        buttons: dict[str, Callable[[], object]] = {}
        if source.series:
            buttons["Choose a series…"] = self.choose_series
        if shown.scan.sides_unknown:
            buttons["Mirror the scan"] = partial(case.mirror, case.first_part)
        tone = Tone.WARNING if shown.scan.sides_unknown else Tone.NOTE
        session.tell(" ".join(shown.scan.notes), tone, "scan", buttons)
        then()

    def _failed(self, error: Exception) -> None:
        case = self._session.case
        self._drop_if_stale()
        if isinstance(error, NoVoxelSizeError):
            self._ask_voxel_size()
        elif isinstance(error, LostScanError) and case:
            path = case.first_part.path
            if any(part.path == error.path for part in case.parts):
                self._lost = error.path
            buttons: dict[str, Callable[[], object]] = {"Find the scan…": self.find_scan}
            if (
                isinstance(error, ChangedScanError)
                and self.subject == path.name
                and not case.parts[1:]
            ):
                buttons["Open it as a new case"] = lambda: self.open_scan(path)
            text = f"{error} The landmarks of {case.name} are safe."
            self._session.tell(text, Tone.ERROR, "scan", buttons)
        else:
            self._session.fail(error)

    def _ask_voxel_size(self) -> None:
        subject, try_again = self.subject, self._with_voxel_size
        with self._session.reporting():
            if size := measures.ask_voxel_size(self._files.parent, subject):
                try_again(size)
            else:
                self._session.tell(
                    f"{subject} cannot be opened without its voxel size.", Tone.ERROR
                )

    def _follow_background(self) -> None:
        self._session.loading = self.background.busy


def _mark(case: Case) -> str:
    return f"{case.key}:{case.first_part.facts.checksum}"
