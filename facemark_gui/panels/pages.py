"""What the middle of the window shows when it has no surface to show."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLabel, QWidget

from facemark_gui import theme, widgets
from facemark_gui.commands.opening import Opening
from facemark_gui.preferences import Preferences

_MOST_RECENT = 5


class _Page(QWidget):
    def centre(self, *parts: widgets.Part) -> None:
        middle = QWidget()
        middle.setFixedWidth(420)
        layout = widgets.column(*parts)
        layout.setSpacing(9)
        middle.setLayout(layout)
        for each in middle.findChildren(QLabel):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        stretch = widgets.STRETCH
        self.setLayout(widgets.row(stretch, widgets.column(stretch, middle, stretch), stretch))


class WelcomePage(_Page):
    chosen = Signal(list)  # of one recent file

    def __init__(self, preferences: Preferences, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._preferences = preferences
        self._logo = widgets.label()
        self.example = widgets.action_button(
            "Try it on the example skull", actions["example"], "primary"
        )
        self._recent_title = widgets.label(role="quiet")
        self._recent = [
            widgets.button("", partial(self._open_recent, row), "link")
            for row in range(_MOST_RECENT)
        ]
        links = widgets.column(*self._recent)
        links.setSpacing(0)
        self.centre(
            self._logo,
            widgets.label("Facemark", "title"),
            widgets.label(
                "Drop a head CT, a skull mesh or a face scan here.\n"
                "Every edit is saved as you make it, and nothing leaves this computer.",
                "quiet",
            ),
            widgets.label(),
            self.example,
            widgets.row(
                widgets.action_button("Open scans…", actions["open"]),
                widgets.action_button("DICOM folder…", actions["open_folder"]),
                widgets.action_button("Open a study…", actions["open_study"]),
            ),
            self._recent_title,
            links,
        )

    def refresh(self) -> None:
        self._logo.setPixmap(theme.icon("skull-scan", theme.current().accent).pixmap(72, 72))
        self._paths: list[Path] = self._preferences.recent[:_MOST_RECENT]
        self._recent_title.setText("\nRecent" if self._paths else "")
        for row, link in enumerate(self._recent):
            link.setVisible(row < len(self._paths))
            if row < len(self._paths):
                link.setText(widgets.literal(self._paths[row].name))
                link.setToolTip(widgets.tip(str(self._paths[row])))

    def _open_recent(self, row: int) -> None:
        self.chosen.emit([self._paths[row]])


class LoadingPage(_Page):
    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self._opening = opening
        self._title, self._step = widgets.label(role="heading"), widgets.label(role="quiet")
        self.bar = widgets.Bar()
        self.cancel = widgets.button("Cancel", opening.cancel)
        buttons = widgets.row(widgets.STRETCH, self.cancel, widgets.STRETCH)
        self.centre(self._title, self.bar, self._step, buttons)
        opening.background.progressed.connect(self._show)

    def _show(self, fraction: float, text: str) -> None:
        self._title.setText(f"Loading {self._opening.subject}")
        self._step.setText(text or " ")
        self.bar.fill(fraction)


class UnloadedPage(_Page):
    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.centre(
            widgets.label("This case's scan is not loaded", "heading"),
            widgets.label("Its landmarks and measurements can still be exported.", "quiet"),
            widgets.row(
                widgets.action_button("Load it", actions["reload"]),
                widgets.action_button("Find the scan…", actions["find_scan"]),
            ),
        )
