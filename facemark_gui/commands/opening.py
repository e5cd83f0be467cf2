"""Bringing a scan on screen. A new one joins the study only once it has been read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from facemark.anatomy.protocol import Protocol
from facemark.formats.scans.table import list_series, with_layer
from facemark.progress import Progress, stage
from facemark.study.case import Case, ScanFacts
from facemark.study.edits import Setting
from facemark.study.source import ChangedScanError, LostScanError, Source, series_key
from facemark_gui.background import Background
from facemark_gui.dialogs import ask
from facemark_gui.session import Message, Shown, Tone
from facemark_gui.viewer.mesh import Mesh

if TYPE_CHECKING:
    from facemark_gui.window import Window


class Opening(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self.background = Background(self, self._failed)
        self.subject = ""  # what is being read
        self.background.busy_changed.connect(self._follow_background)
        self._session.changed.connect(self._follow_threshold)

    def open_scan(
        self,
        path: Path,
        *,
        model: tuple[Protocol, str] | None = None,
        series: str | None = None,
        joined: Callable[[Case], object] = lambda _: None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """`joined` is called before the case is shown, and `then` after."""
        study = self._window.studies.writable_study()
        self._window.show_workbench()
        protocol, model_name = model or self._window.placing.usual_model()

        def join(result: tuple[Shown, Source]) -> None:
            shown, source = result
            facts = ScanFacts.of(shown.scan, source)
            case = study.add(source.path, protocol, model_name, facts)
            preferences = self._window.preferences
            if study.path == preferences.default_study:  # any other is reopened by its own name
                preferences.remember(source.path)
            joined(case)
            self._arrive(case, result, then)

        self._read(Source(path.absolute(), protocol.layer, series=series), join)
        if not any(case.path == path.absolute() and case.sheet().points for case in study.cases):
            self._window.placing.placer.warm_up(model_name)

    def open_case(
        self, case: Case, path: Path | None = None, then: Callable[[], object] = lambda: None
    ) -> None:
        """With `path`, look for its scan there."""
        self._session.show(case)
        source = replace(case.source, path=path or case.path)
        self._read(source, lambda result: self._arrive(case, result, then))
        if self._session.writable and not case.sheet().points:
            self._window.placing.placer.warm_up(case.model)

    def reload(self) -> None:
        if self._session.case:
            self.open_case(self._session.case)

    def find_scan(self) -> None:
        if not (case := self._session.case):
            return
        if case.path.suffix and not case.path.is_dir():
            path = next(iter(self._window.files.scans(f"Find {case.path.name}")), None)
        else:
            path = self._window.files.folder(f"Find {case.path.name}")
        if path:
            self.open_case(case, path)

    def choose_series(self) -> None:
        case, study = self._session.case, self._session.study
        assert case and study

        def drop_if_untouched(new: Case) -> None:
            if new is not case and not case.sheet().log and not case.blind_observers:
                study.remove(case)

        def offer(choices: list) -> None:
            keys = [series_key(each.uid) for each in choices]
            labels = [each.label[0].upper() + each.label[1:] for each in choices]
            question = "Which series should be landmarked? The likeliest comes first."
            current = keys.index(case.facts.series) if case.facts.series in keys else 0
            chosen = ask.choice(self._window, "Choose a series", question, labels, current)
            if chosen is not None and keys[chosen] != case.facts.series:
                model = (case.protocol, case.model)
                self.open_scan(
                    case.path, model=model, series=keys[chosen], joined=drop_if_untouched
                )

        self.subject = case.path.name
        self.background.run(lambda _: list_series(case.path), offer)

    def change_threshold(self) -> None:
        shown, case = self._session.shown, self._session.case
        assert shown and case and shown.scan.threshold is not None
        question = (
            f"The CT value at which the {case.protocol.layer} surface is drawn.\n"
            "Lower closes holes in thin bone; higher opens sutures.\n"
            "Landmarks stay where they are."
        )
        value = ask.number(self._window, "Threshold", question, shown.scan.threshold, -1e5, 1e5)
        if value is None:
            return

        def keep(new: Shown) -> None:
            case.sheet().adjust(Setting.THRESHOLD, value, f"to {value:g}")
            self._session.show(case, new)
            if case.sheet().points:
                warning = "The surface has changed and the landmarks have not: check them again."
                self._session.tell(warning, Tone.WARNING)

        self._extract(shown, value, keep)

    def cancel(self) -> None:
        session = self._session
        if session.case and session.shown and self._threshold_is_stale:
            session.show(session.case)  # never show a surface that the case does not have
        self.background.cancel()

    @property
    def _threshold_is_stale(self) -> bool:
        case, shown = self._session.case, self._session.shown
        return bool(case and shown and case.source.threshold != shown.threshold)

    def _follow_threshold(self) -> None:
        """After an undo or a redo."""
        case, shown = self._session.case, self._session.shown
        if case and shown and self._threshold_is_stale and not self.background.busy:
            self._extract(shown, case.source.threshold, lambda new: self._session.show(case, new))

    def _extract(
        self, old: Shown, threshold: float | None, done: Callable[[Shown], object]
    ) -> None:
        def work(progress: Progress) -> Shown:
            assert old.scan.layer
            scan = with_layer(old.scan, old.scan.layer, threshold, stage(progress, 0, 0.7))
            progress(0.7, "Preparing the view")
            return Shown(scan, Mesh.of(scan.surface), threshold)

        self.subject = "the surface"
        self.background.run(work, done)

    def _read(self, source: Source, done: Callable[[tuple[Shown, Source]], object]) -> None:
        for topic in ("outcome", "scan", "model"):
            self._session.tell("", topic=topic)
        self.subject = source.path.name
        self.background.run(partial(self._window.scans.read, source), done)

    def _arrive(self, case: Case, result: tuple[Shown, Source], then: Callable[[], object]) -> None:
        shown, source = result
        with self._session.reporting():  # on a full disk, the scan can still be looked at
            self._window.studies.follow_move(case, source.path)
            case.learn(ScanFacts.of(shown.scan, source))
        self._session.show(case, shown)
        self._window.studies.remember_case(case)
        buttons = {"Choose a series…": self.choose_series} if source.series else {}
        self._session.told.emit(Message(" ".join(shown.scan.notes), Tone.NOTE, "scan", buttons))
        self._window.placing.show_notes()
        then()

    def _failed(self, error: Exception) -> None:
        case = self._session.case
        if self._threshold_is_stale:
            self._session.show(case)
        if not isinstance(error, LostScanError) or case is None:
            self._session.fail(error)
            return
        buttons: dict[str, Callable[[], object]] = {"Find the scan…": self.find_scan}
        if isinstance(error, ChangedScanError) and self.subject == case.path.name:
            buttons["Open it as a new case"] = lambda: self.open_scan(case.path)
        text = f"{error} The landmarks of {case.name} are safe."
        self._session.told.emit(Message(text, Tone.ERROR, "scan", buttons))

    def _follow_background(self) -> None:
        self._session.loading = self.background.busy
        self._session.changed.emit()
