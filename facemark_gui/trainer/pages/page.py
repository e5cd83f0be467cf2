"""What the steps have in common."""

from collections.abc import Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton

from facemark_gui import widgets
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session

Actions = Mapping[str, QAction]  # by name


class Page(Panel):
    def __init__(self, session: Session, actions: Actions) -> None:
        super().__init__(session)
        self._actions = actions

    def _button(self, text: str, action: str, look: str = "") -> QPushButton:
        return widgets.action_button(text, self._actions[action], look)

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
