"""Landmarks coming into a study, and results going out of it."""

import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from facemark.anatomy.landmarks import LandmarkSet
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import (
    LANDMARK_ENDINGS,
    file_safe,
    landmark_files,
    read_landmarks,
    write_landmarks,
)
from facemark.formats.measurement_table import write_measurements
from facemark.geometry.fitting import Fit, fit_to_scan
from facemark.study import exports
from facemark.study.case import Case
from facemark.study.edits import imported_points
from facemark_gui.background import Background
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.export import Content, ExportDialog
from facemark_gui.session import Tone

if TYPE_CHECKING:
    from facemark_gui.window import Window


class Exchange(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self.background = Background(self, self._session.fail)
        self.background.busy_changed.connect(self._session.changed)

    def choose_import(self) -> None:
        endings = " ".join(f"*{ending}" for ending in LANDMARK_ENDINGS)
        if path := self._window.files.existing("Import landmarks", f"Landmarks ({endings})"):
            self.import_file(path)

    def import_file(self, path: Path) -> None:
        session = self._session
        case, shown, sheet = session.case, session.shown, session.sheet
        assert case and shown
        if session.blind or self.background.busy:
            raise FacemarkError(f"{path.name} cannot be imported while blind or while exporting.")

        def choose(sets: list[LandmarkSet]) -> None:
            if chosen := self._specimen(sets, case, shown.scan.name):
                self.background.run(lambda _: fit_to_scan(chosen, shown.scan, case.protocol), take)

        def take(fit: Fit) -> None:
            points = imported_points(fit.landmarks, fit.off_surface)
            kept = [code for code in points if sheet.is_reviewed(code)]
            sheet.take_import(points)
            notes = [f"Imported {len(points) - len(kept)} landmarks onto {case.name}."]
            notes += [textwrap.shorten(note, 160, placeholder=" and more.") for note in fit.notes]
            if kept:
                notes.append(f"{len(kept)} that were already reviewed here are unchanged.")
            session.tell(" ".join(notes), Tone.WARNING if fit.off_surface else Tone.NOTE)
            session.changed.emit()
            self._window.viewer.view.keep_standard_view()

        self.background.run(lambda _: read_landmarks(path), choose)

    def export(self) -> None:
        session, study = self._session, self._session.study
        assert study
        dialog = ExportDialog(self._window, session, self._window.preferences)
        if not (wish := dialog.ask()):
            return
        name = (
            exports.specimen(wish.cases[0], session.observer) if len(wish.cases) == 1 else "study"
        )
        who, target = session.observer, partial(self._window.files.target, "Export")
        if wish.content is Content.LANDMARKS:
            sets, left_out = _gather(
                wish.cases, lambda c: exports.exported(c, wish.coordinates, who)
            )
            if path := target(file_safe(name), wish.ending, partial(landmark_files, sets)):
                self._write(path, partial(write_landmarks, sets, path), left_out)
        else:
            table, left_out = _gather(
                wish.cases, lambda c: (exports.specimen(c, who), exports.readings(study, c, who))
            )
            if path := target(file_safe(f"{name} measurements"), wish.ending):
                self._write(path, partial(write_measurements, table, path), left_out)

    def report(self) -> None:
        session = self._session
        assert session.study and session.case and session.shown
        name = file_safe(exports.specimen(session.case, session.observer))
        if path := self._window.files.target("Case report", name, ".pdf"):
            write = exports.report_writer(
                session.study, session.case, session.shown.scan.surface, session.observer
            )
            self._write(path, lambda: write(path), [])

    def _write(
        self, path: Path, write: Callable[[], list[str] | None], left_out: list[str]
    ) -> None:
        def written(notes: list[str] | None) -> None:
            text = " ".join([f"Wrote {path.name}.", *(notes or []), *left_out])
            self._session.tell(text, Tone.WARNING if left_out else Tone.NOTE)

        self._session.tell(f"Writing {path.name}…")
        self.background.run(lambda _: write(), written)

    def _specimen(self, sets: list[LandmarkSet], case: Case, scan_name: str) -> LandmarkSet | None:
        names = [each.specimen for each in sets]
        if len(sets) == 1:
            return sets[0]
        likeliest = next((names.index(n) for n in (case.name, scan_name) if n in names), 0)
        question = f"The file holds {len(sets)} specimens. Which is {case.name}?"
        chosen = ask.choice(self._window, "Import landmarks", question, names, likeliest)
        return None if chosen is None else sets[chosen]


def _gather(cases: list[Case], of: Callable[[Case], object]) -> tuple[list, list[str]]:
    """The results, and a sentence for each case that has none. One bad case stops no other."""
    results, causes = [], []
    for case in cases:
        try:
            results.append(of(case))
        except FacemarkError as error:
            causes.append(str(error))
    if not results:
        raise FacemarkError(causes[0])
    return results, causes and [f"{len(causes)} left out:", *causes[:5]]
