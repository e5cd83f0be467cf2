"""The reference sample that profiles are made against, on screen and in reports."""

from pathlib import Path

from facemark_gui.collection.fields import TABLES
from facemark_gui.dialogs.files import Files
from facemark_gui.observable import Observable, Observed
from facemark_gui.preferences import Preferences


class ReferenceChoice(Observable):
    table = Observed[Path | None](None)  # a laboratory's own; None for Howells'

    def __init__(self, files: Files, preferences: Preferences) -> None:
        super().__init__(files.parent)
        self._files, self._preferences = files, preferences
        self.table = Path(name) if (name := preferences.text("reference")) else None

    def choose(self) -> None:
        from facemark.app.profiling import read_reference  # slow to import

        if path := self._files.existing("Choose a reference", f"{TABLES};;Studies (*.facemark)"):
            read_reference(path)  # a faulty one is refused now
            self.use(path)

    def use(self, path: Path | None) -> None:
        self._preferences.set("reference", str(path or ""))
        self.table = path
