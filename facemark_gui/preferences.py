"""What Facemark remembers between runs, and where."""

import os
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path
from PySide6.QtCore import QSettings

from facemark.study.study import ENDING

_MOST_RECENT = 8


class Preferences:
    def __init__(self, folder: Path | None = None) -> None:
        home = folder or os.environ.get("FACEMARK_HOME")
        self.folder = Path(home or user_data_path("Facemark", appauthor=False)).absolute()
        # The system's place for caches is one that backups leave out.
        usual = user_cache_path("Facemark", appauthor=False) / "scans"
        self.cache_folder = self.folder / "scan cache" if home else usual
        self._settings = QSettings(str(self.folder / "settings.ini"), QSettings.Format.IniFormat)

    @property
    def default_study(self) -> Path:
        return self.folder / f"My cases{ENDING}"

    def text(self, key: str, default: str = "") -> str:
        return str(self._settings.value(key, default))

    def get(self, key: str) -> Any:
        return self._settings.value(key)

    def set(self, key: str, value: object) -> None:
        self._settings.setValue(key, value)
        self._settings.sync()

    @property
    def recent(self) -> list[Path]:
        """Scans and studies, the latest first."""
        return [Path(line) for line in self.text("recent").splitlines()]

    def remember(self, path: Path) -> None:
        paths = list(dict.fromkeys([path.absolute(), *self.recent]))[:_MOST_RECENT]
        self.set("recent", "\n".join(map(str, paths)))
