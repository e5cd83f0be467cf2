"""Opening studies, and keeping their list of cases."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.names import distinct_names
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import is_landmark_file
from facemark.formats.scans.table import MESH_ENDINGS, VOLUME_ENDINGS, is_scan, specimen_name
from facemark.study.case import Case
from facemark.study.study import ENDING, Study
from facemark_gui.dialogs import ask
from facemark_gui.session import Message, Tone

if TYPE_CHECKING:
    from facemark_gui.window import Window

_FILTER = f"Facemark study (*{ENDING})"
_WHOLE_SCANS = (*MESH_ENDINGS, *VOLUME_ENDINGS, ".zip")


class Studies:
    def __init__(self, window: "Window") -> None:
        self._window, self._session = window, window.session

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Whatever was chosen, dropped or named on the command line."""
        if not paths:
            return
        first, *others = paths
        if others:
            self.add(paths)
        elif first.suffix.lower() == ENDING:
            self.open(first)
        elif is_landmark_file(first) and first.is_file() and self._session.shown:
            self._window.exchange.import_file(first)
        elif first.is_dir() and any(map(_is_whole_scan, _entries(first))):
            self.add(_entries(first))
        else:
            self._window.opening.open_scan(first)

    def open(self, path: Path, *, create: bool = False, resume: bool = True) -> Study:
        """The open study stays open if this one cannot be opened."""
        session, preferences = self._session, self._window.preferences
        if session.study and path.exists() and session.study.path.resolve() == path.resolve():
            return session.study
        study = Study(path, create=create, author=preferences.text("author"))
        if study.cases:
            self._window.placing.chosen = None
        self._window.leave_study()
        session.use(study)
        if study.path != preferences.default_study:
            preferences.remember(path)
        if study.read_only:
            text = f"{path.name} is read-only. You can look, measure and export, but not edit."
            buttons = {"Save a copy to edit…": self.save_copy}
            session.told.emit(Message(text, Tone.WARNING, "study", buttons, closable=False))
        if resume and study.cases:
            last = [case for case in study.cases if self._mark(case) == preferences.text("case")]
            self._window.opening.open_case((last or study.cases)[0])
        return study

    def open_default(self) -> Study:
        """Where a scan goes that is opened on its own, so that no work is ever unsaved."""
        path = self._window.preferences.default_study
        with suppress(OSError):  # the study then says that it cannot be opened
            path.parent.mkdir(parents=True, exist_ok=True)
        return self.open(path, create=True, resume=False)

    def writable_study(self) -> Study:
        study = self._session.study or self.open_default()
        if study.read_only:
            raise FacemarkError(f"{study.path.name} is read-only, so no scan can be added to it.")
        return study

    def choose(self) -> None:
        if path := self._window.files.existing("Open a study", _FILTER):
            self.open(path)

    def new(self) -> None:
        if path := self._window.files.fresh("New study", "Study", ENDING, _FILTER):
            self.open(path, create=True)

    def save_copy(self) -> None:
        """Work goes on in the copy only if it cannot go on here."""
        study = self._session.study
        assert study
        name = f"{study.path.stem} copy"
        if path := self._window.files.fresh("Save a copy of the study", name, ENDING, _FILTER):
            study.copy_to(path)
            if study.read_only:
                self.open(path)
            self._session.hinted.emit(f"Saved {path.name}")

    def add_folder(self) -> None:
        if folder := self._window.files.folder("Add every scan in a folder"):
            self.add(_entries(folder) or [folder])

    def add(self, paths: Sequence[Path]) -> None:
        """List scans without reading them. Loose DICOM slices stand for their folder."""
        study, found = self.writable_study(), [path for path in paths if is_scan(path)]
        scans = dict.fromkeys(p if p.is_dir() or _is_whole_scan(p) else p.parent for p in found)
        if not scans:
            raise FacemarkError(f"{paths[0].name} is not a kind of scan that Facemark reads.")
        before, model = len(study.cases), self._window.placing.usual_model()
        cases = [study.add(path, *model) for path in scans]
        self._window.show_workbench()
        self._window.opening.open_case(cases[0])
        text = f"Added {len(study.cases) - before} of {len(scans)} scans as new cases."
        buttons = {
            "Auto-place all": self._window.placing.place_all,
            "Use file names as IDs": self.name_after_files,
        }
        self._session.told.emit(Message(text, Tone.NOTE, "added", buttons))

    def neighbour(self, by: int) -> Case | None:
        cases = self._session.study.cases if self._session.study else []
        place = cases.index(self._session.case) + by if self._session.case in cases else 0
        return cases[place] if 0 <= place < len(cases) else None

    def step(self, by: int) -> None:
        if case := self.neighbour(by):
            self._window.opening.open_case(case)

    def rename(self) -> None:
        study, case = self._session.study, self._session.case
        assert study and case
        question = "The ID stands for the case in every export and report."
        if (name := ask.text(self._window, "Case ID", question, case.name)) is not None:
            study.rename(case, name)
            self._session.changed.emit()

    def name_after_files(self) -> None:
        study = self.writable_study()
        question = (
            "Every case will take the name of its file or folder, and exports and reports will "
            "show it. Do this only if those names identify nobody."
        )
        if ask.agree(self._window, "Use file names as IDs", question, "Use file names"):
            names = distinct_names([specimen_name(case.path) for case in study.cases])
            for case, name in zip(study.cases, names, strict=True):
                with self._session.reporting():
                    study.rename(case, name)
            self._session.changed.emit()

    def remove(self) -> None:
        case = self._session.case
        assert case
        question = f"Take {case.name} off the list? Opening its scan again brings it back."
        if ask.agree(self._window, "Remove the case", question, "Remove"):
            self._window.opening.cancel()
            self.writable_study().remove(case)
            self._window.scans.forget(case.path)
            self._window.clear_messages(keep=("blind",))
            self._session.show(None)

    def follow_move(self, case: Case, path: Path) -> None:
        """Scans move together, so the other lost ones are looked for beside the one found."""
        old = case.path
        case.relocate(path)
        if path.parent != old.parent and self._session.study:
            for other in self._session.study.cases:
                beside = path.parent / other.path.name
                lost = other.path.parent == old.parent and not os.path.lexists(other.path)
                if lost and os.path.lexists(beside):
                    other.relocate(beside)

    def remember_case(self, case: Case) -> None:
        self._window.preferences.set("case", self._mark(case))

    def set_author(self) -> None:
        study = self._session.study or self.open_default()
        question = "The name that the log and the reports give for your edits."
        if name := ask.text(self._window, "Your name", question, study.author):
            study.author = name
            self._window.preferences.set("author", name)
            self._session.changed.emit()

    @staticmethod
    def _mark(case: Case) -> str:
        return f"{case.key}:{case.facts.checksum}"


def _is_whole_scan(path: Path) -> bool:
    return path.name.lower().endswith(_WHOLE_SCANS)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise FacemarkError(f"{folder.name} could not be read: {error.strerror}.") from error
