"""File dialogs that start where the last one ended."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from facemark.app.outputs import refuse_inputs
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import file_safe
from facemark.formats.scans.table import SCAN_ENDINGS
from facemark_gui.dialogs import ask
from facemark_gui.preferences import Preferences
from facemark_gui.session import Session

_SCANS = f"Scans ({' '.join(f'*{ending}' for ending in SCAN_ENDINGS)} DICOMDIR);;All files (*)"
_NO_QUESTION = QFileDialog.Option.DontConfirmOverwrite  # it is asked once the ending is known


class Files:
    def __init__(self, parent: QWidget, session: Session, preferences: Preferences) -> None:
        self.parent, self._session, self._preferences = parent, session, preferences

    def scans(self, title: str = "Open scans") -> list[Path]:
        names, _ = QFileDialog.getOpenFileNames(self.parent, title, self._start, _SCANS)
        return [path for name in names if (path := self._noted(name))]

    def folder(self, title: str) -> Path | None:
        return self._noted(QFileDialog.getExistingDirectory(self.parent, title, self._start))

    def existing(self, title: str, kinds: str) -> Path | None:
        return self._noted(QFileDialog.getOpenFileName(self.parent, title, self._start, kinds)[0])

    def target(
        self,
        title: str,
        name: str,
        ending: str,
        files: Callable[[Path], list[Path]] = lambda path: [path],
    ) -> Path | None:
        """A name to write under. The user has agreed to replace those of its `files` that exist."""
        path = self._named(title, name, ending, f"{ending[1:].upper()} (*{ending})")
        return path if path and self.may_write(title, files(path)) else None

    def may_write(self, title: str, paths: Sequence[Path]) -> bool:
        """Never over a scan of the study, and over any other file only if the user agrees."""
        if not (existing := [path for path in paths if path.exists()]):
            return True
        cases = self._session.study.cases if self._session.study else []
        refuse_inputs(existing, {part.path for case in cases for part in case.parts})
        question = f"{existing[0].name} already exists. Replace it?"
        if others := len(existing) - 1:
            question = f"{existing[0].name} and {others} more already exist. Replace them?"
        return ask.agree(self.parent, title, question, "Replace")

    def fresh(self, title: str, name: str, ending: str, kinds: str) -> Path | None:
        """A file that must not exist yet."""
        path = self._named(title, name, ending, kinds)
        if path and path.exists():
            raise FacemarkError(f"{path.name} already exists, and a study is never replaced.")
        return path

    @property
    def _start(self) -> str:
        return self._preferences.text("folder", str(Path.home()))

    def _named(self, title: str, name: str, ending: str, kinds: str) -> Path | None:
        start = str(Path(self._start, file_safe(name) + ending))
        typed, _ = QFileDialog.getSaveFileName(self.parent, title, start, kinds, "", _NO_QUESTION)
        if typed and not typed.lower().endswith(ending):
            typed = typed.removesuffix(Path(f"x{ending}").suffix) + ending
        return self._noted(typed)

    def _noted(self, name: str) -> Path | None:
        if not name:
            return None
        self._preferences.set("folder", str(Path(name).parent))
        return Path(name)
