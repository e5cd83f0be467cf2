"""The trainer's commands, put together."""

from pathlib import Path

from facemark.app.library import Library
from facemark.app.training.checking import Checked
from facemark.app.training.stored_run import StoredRun
from facemark_gui.commands.opening import Opening
from facemark_gui.commands.studies import Studies
from facemark_gui.dialogs.files import Files
from facemark_gui.notices import Tone
from facemark_gui.observable import Observable
from facemark_gui.session import Session
from facemark_gui.trainer.choices import RunChoices
from facemark_gui.trainer.data import TrainingData
from facemark_gui.trainer.listing import Listing
from facemark_gui.trainer.models import Models
from facemark_gui.trainer.protocols import Protocols
from facemark_gui.trainer.steps import Step, Steps
from facemark_gui.trainer.training import Training


class Trainer(Observable):
    """It announces the changes of all its parts. `home` is the user's data folder."""

    def __init__(
        self,
        session: Session,
        library: Library,
        studies: Studies,
        opening: Opening,
        files: Files,
        home: Path,
    ) -> None:
        super().__init__(session)
        self._session, self.steps = session, Steps(session)
        self.listing = listing = Listing(session, library, studies, files.parent)
        self.protocols = Protocols(session, listing, files)
        self.models = Models(session, listing, files)
        self.data = TrainingData(session, listing, opening, files.parent)
        self.choices = RunChoices(self, self.data, listing)
        self.training = Training(session, StoredRun(home / "training"), self.steps, files.parent)
        for part in (listing, self.protocols, self.models, self.data, self.choices, self.training):
            part.changed.connect(self.announce)

    def start(self) -> None:
        """Data that have not been checked are checked first, and any fault in them is shown."""
        if checked := self.data.checked:
            self._begin(checked)
        else:
            self.data.check(then=self._begin_if_sound)

    def adopt(self) -> None:
        model = self.training.adopt(self.listing.library)
        self.listing.reload()
        self.models.select(model)
        self.steps.show(Step.LIBRARY)

    def _begin_if_sound(self, checked: Checked) -> None:
        if any(problem.specimen for problem in checked.problems):
            self.steps.current = Step.DATA
            self._session.tell("Look through these problems, then start again.", Tone.WARNING)
        elif self.data.checked:
            self._begin(checked)
        else:
            self._session.tell("The labels changed during the check; start again.", Tone.WARNING)

    def _begin(self, checked: Checked) -> None:
        self.training.begin(self.choices.plan(checked), self.choices.base)
        self._session.tell("")
        self.choices.reset()
