"""The trainer tab: four steps, and the library."""

from PySide6.QtWidgets import QSizePolicy, QTabWidget

from facemark_gui.dialogs.files import Files
from facemark_gui.session import Session
from facemark_gui.trainer.pages.data import DataPage
from facemark_gui.trainer.pages.judge import JudgePage
from facemark_gui.trainer.pages.models import ModelsPage
from facemark_gui.trainer.pages.page import Actions
from facemark_gui.trainer.pages.protocols import ProtocolsPage
from facemark_gui.trainer.pages.run import RunPage
from facemark_gui.trainer.pages.run_form import RunForm
from facemark_gui.trainer.steps import Step
from facemark_gui.trainer.trainer import Trainer


class TrainerTab(QTabWidget):
    def __init__(self, session: Session, actions: Actions, trainer: Trainer, files: Files) -> None:
        super().__init__()
        # Or its least size would bind the workbench too, which shares the place with the docks.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._steps, listing, training = trainer.steps, trainer.listing, trainer.training
        form = RunForm(trainer.choices, trainer.data, listing)
        self.protocols = ProtocolsPage(session, actions, trainer.protocols, listing)
        self.data = DataPage(session, actions, trainer.data, files, training.show)
        self.run = RunPage(session, actions, training, form, trainer.data.child)
        self.judge = JudgePage(session, actions, training)
        self.models = ModelsPage(session, actions, trainer.models, listing)
        pages = (self.protocols, self.data, self.run, self.judge, self.models)
        for page, step in zip(pages, Step, strict=True):
            self.addTab(page, step.value)
        self.currentChanged.connect(self._choose_step)
        self._steps.changed.connect(self._follow_step)

    def _choose_step(self, index: int) -> None:
        self._steps.current = list(Step)[index]

    def _follow_step(self) -> None:
        self.setCurrentIndex(list(Step).index(self._steps.current))
