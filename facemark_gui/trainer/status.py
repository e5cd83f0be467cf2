"""The training's state in the status bar, which leads to its page."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from facemark_gui import widgets
from facemark_gui.session import Session
from facemark_gui.trainer.training import Training


class TrainingLink(QPushButton):
    def __init__(self, session: Session, training: Training) -> None:
        super().__init__()
        self._session, self._training = session, training
        self.setProperty("link", True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: training.show())
        session.changed.connect(self._refresh)
        training.progress.changed.connect(self._refresh)

    def _refresh(self) -> None:
        self.setVisible(bool(self._training.plan) and not self._session.blind)
        self.setText(widgets.literal(f"Trainer: {self._training.state[:60]}"))
