"""Landmarks coming into a study, and results going out of it."""

import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from facemark.anatomy.landmarks import LandmarkSet
from facemark.app import exports, importing
from facemark.app.parts.specimen import Specimen, is_same_layout, layout_of
from facemark.app.reporting import report_writer
from facemark.app.subsets import write_subset
from facemark.app.surface_export import surface_writer
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import (
    LANDMARK_ENDINGS,
    possible_outputs,
    read_landmarks,
)
from facemark.formats.measurement_table import write_measurements, write_wide_measurements
from facemark.study.case import Case
from facemark_gui.background import Background
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.export import ExportDialog, Exported
from facemark_gui.dialogs.files import Files
from facemark_gui.dialogs.report import ask_letterhead
from facemark_gui.notices import Tone
from facemark_gui.preferences import Preferences
from facemark_gui.session import Session, Tab

_LONGEST_NOTE = 160  # characters; a list of renamed landmarks can run to pages
_MOST_CAUSES = 5
_SURFACE_FORMATS = {
    ".glb": "GLB, for Blender: named objects, upright and in metres",
    ".ply": "PLY, for ZBrush or MeshLab: one mesh, in the scan's coordinates",
}


class Exchange(QObject):
    def __init__(
        self,
        session: Session,
        files: Files,
        preferences: Preferences,
        chosen: Callable[[], list[Case] | None],
    ) -> None:
        """`chosen` gives the cases of the Collection tab, while that is shown."""
        super().__init__(session)
        self._chosen = chosen
        self._session, self._files, self._preferences = session, files, preferences
        self.background = Background(self, session.fail)

    def choose_import(self) -> None:
        endings = " ".join(f"*{ending}" for ending in LANDMARK_ENDINGS)
        if path := self._files.existing("Import landmarks", f"Landmarks ({endings})"):
            self.import_file(path)

    def import_file(self, path: Path) -> None:
        session = self._session
        case, shown = session.case, session.shown
        if not (case and shown and session.fully_editable) or self.background.busy:
            raise FacemarkError(
                f"{path.name} cannot be imported now. It needs a case that is loaded and can be "
                "edited, with no second observer at work and no export running."
            )
        session.tab, layout = Tab.WORKBENCH, layout_of(case)

        def choose(sets: list[LandmarkSet]) -> None:
            if chosen := self._which(sets, case, importing.likeliest(sets, case, shown.scan)):
                how = (path, chosen, shown.specimen, layout, case.protocol)
                self.background.run(lambda _: importing.fit_file(*how), take)

        def take(fitted: importing.FittedFile) -> None:
            if case is not session.case or not is_same_layout(layout, layout_of(case)):
                raise FacemarkError(f"The case was changed meanwhile. Import {path.name} again.")
            notes = importing.take_file(case, fitted)
            short = (textwrap.shorten(n, _LONGEST_NOTE, placeholder=" and more.") for n in notes)
            session.tell(" ".join(short), Tone.WARNING if fitted.fit.off_surface else Tone.NOTE)
            session.landmarked.emit()

        self.background.run(lambda _: read_landmarks(path), choose)

    def export(self) -> None:
        who = self._session.observer
        dialog = ExportDialog(self._files.parent, self._session, self._preferences, self._chosen())
        if not (choice := dialog.ask()):
            return
        cases = choice.cases
        name = exports.specimen(cases[0], who) if len(cases) == 1 else "study"
        if choice.content is Exported.LANDMARKS:
            sets, causes = exports.gather(
                cases, lambda c: exports.exported(c, choice.coordinates, who)
            )
            how = choice.gaps, choice.unwanted, [case.model for case in cases]
            files = partial(possible_outputs, [each.specimen for each in sets])
            if path := self._files.target("Export", name, choice.ending, files):
                self._write(path, partial(write_subset, sets, *how, path), causes)
        else:
            table, causes = exports.gather(cases, partial(exports.measured, observer=who))
            if path := self._files.target("Export", f"{name} measurements", choice.ending):
                write = partial(write_measurements, table, path)
                if choice.content is Exported.WIDE:
                    known = {exports.specimen(case, who): dict(case.fields) for case in cases}
                    fields = [known[name] if choice.with_fields else {} for name, *_ in table]
                    write = partial(write_wide_measurements, table, path, fields)
                self._write(path, write, causes)

    def report(self) -> None:
        case, who = self._session.case, self._session.observer
        assert case
        if not (letterhead := ask_letterhead(self._files.parent, self._session, self._preferences)):
            return
        if path := self._files.target("Case report", exports.specimen(case, who), ".pdf"):
            write = report_writer(case, self._specimen, letterhead, who)
            self._write(path, partial(write, path), [])

    def export_surface(self) -> None:
        case, who = self._session.case, self._session.observer
        assert case
        title, question = "Export the surface", "With its landmarks and tissue pegs, as:"
        row = ask.choice(self._files.parent, title, question, list(_SURFACE_FORMATS.values()))
        if row is None:
            return
        name, ending = f"{exports.specimen(case, who)} surface", list(_SURFACE_FORMATS)[row]
        if path := self._files.target(title, name, ending):
            self._write(path, partial(surface_writer(case, self._specimen.scan, who), path), [])

    @property
    def _specimen(self) -> Specimen:
        """To be read after any dialog, during which an assembly may move the parts."""
        assert self._session.shown
        return self._session.shown.specimen

    def _write(self, path: Path, write: Callable[[], list[str] | None], causes: list[str]) -> None:
        left_out = causes and [f"{len(causes)} left out:", *causes[:_MOST_CAUSES]]

        def written(notes: list[str] | None) -> None:
            text = " ".join([f"Wrote {path.name}.", *(notes or []), *left_out])
            self._session.tell(text, Tone.WARNING if left_out else Tone.NOTE)

        self._session.tell(f"Writing {path.name}…")
        self.background.run(lambda _: write(), written)

    def _which(self, sets: list[LandmarkSet], case: Case, row: int | None) -> LandmarkSet | None:
        if len(sets) > 1:
            names = [each.specimen for each in sets]
            question = f"The file holds {len(sets)} specimens. Which is {case.name}?"
            row = ask.choice(self._files.parent, "Import landmarks", question, names, row or 0)
        return None if row is None else sets[row]
