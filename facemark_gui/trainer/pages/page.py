"""What the steps have in common."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from facemark_gui import widgets

if TYPE_CHECKING:
    from facemark_gui.window import Window


class Page(QWidget):
    """It follows the session only while it is seen, so that it never slows the workbench."""

    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._window, self._session = window, window.session
        self._session.changed.connect(self._refresh_if_seen)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def _refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()

    def _button(self, text: str, action: str, look: str = "") -> QPushButton:
        return widgets.action_button(text, self._window.actions_by_name[action], look)

    def _lay_out(self, *parts: widgets.Part, stretched: int) -> None:
        layout = widgets.column(*parts, margin=16)
        layout.setSpacing(10)
        layout.setStretch(stretched, 1)
        self.setLayout(layout)


def beside(left: widgets.Part, right: widgets.Part, shares: tuple[int, int]) -> widgets.Part:
    layout = widgets.row(left, right)
    layout.setSpacing(16)
    for place, share in enumerate(shares):
        layout.setStretch(place, share)
    return layout
