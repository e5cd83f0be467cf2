"""A panel that follows the session only while it is seen, so that a hidden one slows nothing."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from facemark_gui.session import Session


class Panel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        session.changed.connect(self._refresh_if_seen)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError

    def _refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()
