"""Starting, pausing and ending the one run of training, and deciding on its model."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from PySide6.QtWidgets import QWidget

from facemark.app.assigning import adopt_model
from facemark.app.library import Library, LibraryModel, key_of
from facemark.app.training.comparison import Comparison
from facemark.app.training.plan import TrainingPlan
from facemark.app.training.stored_run import StoredRun
from facemark.app.training.tasks import LEARNING, complete_run
from facemark.errors import FacemarkError
from facemark.faults import explain
from facemark.training.checkpoint import RoundReport
from facemark.words import counted
from facemark.workers.worker import CrashError
from facemark_gui.background import ChildProcess
from facemark_gui.dialogs import ask
from facemark_gui.notices import Tone
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.trainer.progress import RunProgress
from facemark_gui.trainer.steps import Step, Steps

_TOPIC = "training"
_LOST = (
    "Training was ended from outside, most often because the computer ran out of memory. "
    "Close other programs and resume: less than a minute of it is lost."
)


class Training(Observable):
    plan = Observed[TrainingPlan | None](None)
    comparison = Observed[Comparison | None](None)
    can_stop = Observed(False)  # it has learned something, and has not been told to stop

    def __init__(self, session: Session, run: StoredRun, steps: Steps, parent: QWidget) -> None:
        super().__init__(session)
        self.run, self._session, self._steps, self._parent = run, session, steps, parent
        self.progress, self.child = RunProgress(self), ChildProcess(self, self._failed)
        self.child.busy_changed.connect(self.announce)
        self.child.progressed.connect(self._follow_step)
        self.child.reported.connect(self._follow_round)

    @property
    def is_paused(self) -> bool:
        return bool(self.plan) and not self.comparison and not self.child.busy

    @property
    def state(self) -> str:
        if not self.plan or self.comparison:
            return "Ready to judge" if self.plan else ""
        seconds_left = round(max(0, 60 * self.plan.minutes - self.progress.spent_seconds))
        left = "{} min {:02} s left".format(*divmod(seconds_left, 60))
        if self.is_paused:
            return f"Paused, {left}"
        if self.progress.step != LEARNING:
            return self.progress.step
        return f"{LEARNING}, {left}" if seconds_left and not self.run.is_stopping() else "Finishing"

    def recall(self) -> None:
        """Take up what an earlier window left."""
        try:
            self._reload()
        except FacemarkError as error:
            buttons = {"Discard it…": self.discard}
            self._session.tell(str(error), Tone.ERROR, _TOPIC, buttons)
            return
        if self.comparison:
            self._offer_judging()
        elif self.plan:
            self._offer_resuming(f"The training of {self.plan.name} is not finished.", Tone.NOTE)

    def show(self) -> None:
        """The step at which the training stands."""
        self._steps.show(Step.JUDGE if self.comparison else Step.TRAIN)
        if self._steps.is_seen(Step.JUDGE):
            self._session.tell("", topic=_TOPIC)

    def begin(self, plan: TrainingPlan, base: LibraryModel | None) -> None:
        with self._changing():
            self.run.begin(plan, key_of(base))
        self.resume()

    def resume(self) -> None:
        self.run.claim()
        self._session.tell("", topic=_TOPIC)
        self.progress.enter("Starting")
        self.child.call(partial(complete_run, self.run.folder), lambda _: self._finished())

    def pause(self) -> None:
        """The process ends, which frees its memory. Its last checkpoint is what resumes."""
        self.child.stop()
        self.progress.enter("")
        self.run.release()

    def stop(self) -> None:
        if self.is_paused:
            self.resume()
        self.run.stop_early()
        self.can_stop = False

    def adopt(self, library: Library) -> LibraryModel:
        """The model joins the library, and takes over the open study's cases of its protocol."""
        assert self.plan
        protocol = self.plan.dataset.protocol
        study = self._session.study if self._session.writable else None
        with self._changing():
            model = self.run.adopt(self.plan, library)
        text = f"{model.name} is in the library."
        if study and protocol and (cases := adopt_model(study, protocol, model.key)):
            text += (
                f" Auto-place now uses it on the {counted(len(cases), 'case')} of {protocol.name} "
                "in this study. No point has been changed."
            )
        self._session.tell(text)
        return model

    def discard(self) -> None:
        question = "Delete the new model and all that it has learned? Your labels stay as they are."
        if ask.agree(self._parent, "Discard the training", question, "Discard"):
            self.pause()
            with self._changing():
                self.run.discard()

    def _follow_step(self, fraction: float, step: str) -> None:
        if step and self.child.busy:
            self.progress.enter(step)

    def _follow_round(self, report: RoundReport) -> None:
        self.progress.extend(report)
        self.can_stop = not self.run.is_stopping()

    def _finished(self) -> None:
        with self.together():
            self.pause()
            self._reload()
        self._offer_judging()

    def _failed(self, error: Exception) -> None:
        self.pause()
        with self._session.reporting():
            self._reload()
        self._offer_resuming(_LOST if isinstance(error, CrashError) else explain(error), Tone.ERROR)

    def _offer_judging(self) -> None:
        if self._steps.is_seen(Step.TRAIN):
            self.show()
        elif self.plan:
            text, buttons = f"{self.plan.name} is trained.", {"See how well it does": self.show}
            self._session.tell(text, Tone.NOTE, _TOPIC, buttons)

    def _offer_resuming(self, text: str, tone: Tone) -> None:
        buttons = {"Resume": self.resume, "Show": self.show} if self.plan else {}
        self._session.tell(text, tone, _TOPIC, buttons)

    def _reload(self) -> None:
        with self.together():
            self.plan, self.comparison, self.can_stop, self.progress.curve = None, None, False, ()
            if plan := self.run.plan():
                self.plan = plan
                self.progress.curve, self.comparison = self.run.curve(), self.run.comparison()
                is_going = not self.comparison and not self.run.is_stopping()
                self.can_stop = is_going and bool(self.progress.curve)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Whether or not the change succeeds, the folder may now hold another window's run."""
        try:
            yield
        finally:
            self._session.tell("", topic=_TOPIC)
            self._reload()
