"""The trainer tab: four steps, and the library."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QSizePolicy, QTabWidget

from facemark_gui.session import Tab
from facemark_gui.trainer.pages.data import DataPage
from facemark_gui.trainer.pages.judge import JudgePage
from facemark_gui.trainer.pages.models import ModelsPage
from facemark_gui.trainer.pages.protocols import ProtocolsPage
from facemark_gui.trainer.pages.run import RunPage

if TYPE_CHECKING:
    from facemark_gui.window import Window


class TrainerTab(QTabWidget):
    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._window = window
        # Or its least size would bind the workbench too, which shares the place with the docks.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.protocols, self.data = ProtocolsPage(window), DataPage(window)
        self.run, self.judge, self.models = RunPage(window), JudgePage(window), ModelsPage(window)
        self.addTab(self.protocols, "1  Protocol")
        self.addTab(self.data, "2  Data")
        self.addTab(self.run, "3  Train")
        self.addTab(self.judge, "4  Judge")
        self.addTab(self.models, "Model library")

    def show_run(self) -> None:
        """The step at which the training stands."""
        window = self._window
        if window.session.blind:
            return
        self.setCurrentWidget(self.judge if window.training.verdict else self.run)
        window.show_tab(Tab.TRAINER)
        if window.training.verdict:
            window.session.tell("", topic="training")
