"""File dialogs that start where the last one ended."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from facemark.errors import FacemarkError
from facemark.formats.scans.table import SCAN_ENDINGS
from facemark_gui.dialogs import ask
from facemark_gui.preferences import Preferences

_SCANS = f"Scans ({' '.join(f'*{ending}' for ending in SCAN_ENDINGS)} DICOMDIR);;All files (*)"
_NO_QUESTION = QFileDialog.Option.DontConfirmOverwrite  # it is asked once the ending is known


class Files:
    def __init__(self, parent: QWidget, preferences: Preferences) -> None:
        self.parent, self._preferences = parent, preferences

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
        if path is None or not (existing := [each for each in files(path) if each.exists()]):
            return path
        question = f"{existing[0].name} already exists. Replace it?"
        if len(existing) > 1:
            question = (
                f"{existing[0].name} and {len(existing) - 1} more already exist. Replace them?"
            )
        return path if ask.agree(self.parent, title, question, "Replace") else None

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
        start = str(Path(self._start, name + ending))
        typed, _ = QFileDialog.getSaveFileName(self.parent, title, start, kinds, "", _NO_QUESTION)
        if typed and not typed.lower().endswith(ending):
            typed = typed.removesuffix(Path(f"x{ending}").suffix) + ending
        return self._noted(typed)

    def _noted(self, name: str) -> Path | None:
        if not name:
            return None
        self._preferences.set("folder", str(Path(name).parent))
        return Path(name)
