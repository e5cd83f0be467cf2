"""Starting, pausing and ending the one run of training, and deciding on its model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from facemark.cli.child import Json
from facemark.errors import FacemarkError
from facemark.files import make_folder
from facemark.study.trainer.run import LEARNING, Plan, Run, Sample
from facemark.study.trainer.verdict import Verdict
from facemark_gui.child import Child
from facemark_gui.dialogs import ask
from facemark_gui.session import Message, Tone
from facemark_gui.trainer import WORKER, assigning

if TYPE_CHECKING:
    from facemark_gui.window import Window

_TOPIC = "training"
_LOST = (
    "Training was ended from outside, most often because the computer ran out of memory. "
    "Close other programs and resume: less than a minute of it is lost."
)


class Training(QObject):
    ticked = Signal()  # the step, the time or the curves have moved on

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self.run, self.child = Run(window.preferences.folder / "training"), Child(self, WORKER)
        self.plan: Plan | None = None
        self.curve: list[Sample] = []
        self.verdict: Verdict | None = None
        self._step, self._step_began = "", 0.0
        self._lock = QLockFile(str(window.preferences.folder / "training.lock"))
        self._lock.setStaleLockTime(0)  # stale only once its process is gone
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self.ticked)
        self.child.progressed.connect(self._follow)

    @property
    def is_paused(self) -> bool:
        return bool(self.plan) and not self.verdict and not self.child.busy

    @property
    def can_stop(self) -> bool:
        return bool(self.curve) and not self.verdict and not self.run.is_stopping()

    @property
    def spent_seconds(self) -> float:
        is_learning = self.child.busy and self._step == LEARNING
        saved = self.curve[-1].seconds if self.curve else 0
        return saved + is_learning * (time.monotonic() - self._step_began)

    @property
    def state(self) -> str:
        if not self.plan or self.verdict:
            return "Ready to judge" if self.plan else ""
        minutes, seconds = divmod(round(max(0, 60 * self.plan.minutes - self.spent_seconds)), 60)
        left = f"{minutes} min {seconds:02} s left"
        if self.is_paused:
            return f"Paused, {left}"
        if self._step != LEARNING:
            return self._step
        return (
            f"{LEARNING}, {left}"
            if minutes + seconds and not self.run.is_stopping()
            else "Finishing"
        )

    def recall(self) -> None:
        """Take up what an earlier window left."""
        try:
            self._reload()
        except FacemarkError as error:
            self._session.told.emit(
                Message(str(error), Tone.ERROR, _TOPIC, {"Discard it…": self.discard})
            )
            return
        if self.verdict:
            self._announce()
        elif self.plan:
            self._offer_resume(f"The training of {self.plan.name} is not finished.", Tone.NOTE)

    def start(self) -> None:
        """Data that have not been checked are checked first, and any fault in them is shown."""
        data, tab = self._window.data, self._window.trainer

        def go_on() -> None:
            if any(problem.specimen for problem in data.problems):
                tab.setCurrentWidget(tab.data)
                self._session.tell("Look through these problems, then start again.", Tone.WARNING)
            elif data.is_checked:
                self._begin()

        self._begin() if data.is_checked else data.check(go_on)

    def resume(self) -> None:
        self._take_lock()
        self._session.tell("", topic=_TOPIC)
        self._step = "Starting"
        self.child.ask({"task": "teach", "folder": str(self.run.folder)}, self._ended, _LOST)
        self._clock.start()
        self._session.changed.emit()

    def pause(self) -> None:
        """The process ends, which frees its memory. Its last checkpoint is what resumes."""
        self.child.stop()
        self._clock.stop()
        self._lock.unlock()
        self._session.changed.emit()

    def stop(self) -> None:
        if self.is_paused:
            self.resume()
        self.run.stop_early()
        self._session.changed.emit()

    def adopt(self) -> None:
        """The model joins the library, and takes over the open study's cases of its protocol."""
        window, plan, verdict = self._window, self.plan, self.verdict
        assert plan and verdict
        with self._alone():
            if not (stored := self.run.verdict()) or stored.specimens != verdict.specimens:
                raise FacemarkError("Another Facemark window has dealt with this model.")
            model = window.models.add(self.run.model)
            self.run.discard()
        protocol, placing = plan.dataset.protocol, window.placing
        cases = assigning.cases_of(window, protocol) if self._session.writable else []
        for case in cases:
            assigning.assign(window, [case], case.protocol, model.key)
        if placing.chosen and placing.chosen[0].name == protocol.name:
            placing.chosen = (placing.chosen[0], model.key)
        window.trainer.setCurrentWidget(window.trainer.models)
        text = f"{model.name} is in the library."
        if cases:
            text += (
                f" Auto-place now uses it on the {len(cases)} cases of {protocol.name} and on new "
                "ones. No point has been changed."
            )
        self._session.tell(text)

    def discard(self) -> None:
        question = "Delete the new model and all that it has learned? Your labels stay as they are."
        if ask.agree(self._window, "Discard the training", question, "Discard"):
            self.pause()
            with self._alone():
                self.run.discard()

    def _begin(self) -> None:
        data, choices = self._window.data, self._window.trainer.run.choices
        dataset, name = data.usable, choices.name
        if not dataset.specimens:
            raise FacemarkError("No case is left to train on; the Data step says why.")
        protocol = replace(dataset.protocol, name=dataset.protocol.name or name)
        dataset = replace(dataset, protocol=protocol)
        with self._alone():
            if self.run.exists():
                raise FacemarkError("Another training is unfinished: resume it, or discard it.")
            self.run.begin(
                Plan(name, dataset, choices.minutes, choices.device, data.provenance), choices.base
            )
        self._session.tell("")
        choices.reset()
        self.resume()

    def _follow(self, fraction: float, step: str) -> None:
        self._step, self._step_began = step, time.monotonic()
        had_curve, self.curve = bool(self.curve), self.run.curve()
        self.ticked.emit()
        if self.curve and not had_curve:  # from now on there is something to stop with
            self._session.changed.emit()

    def _ended(self, answer: Json) -> None:
        self.pause()
        with self._session.reporting():
            self._reload()
        if "error" in answer:
            self._offer_resume(answer["error"], Tone.ERROR)
        else:
            self._announce()

    def _announce(self) -> None:
        tab = self._window.trainer
        if tab.run.isVisible():
            tab.show_run()
        elif self.plan:
            text, buttons = f"{self.plan.name} is trained.", {"Judge it": tab.show_run}
            self._session.told.emit(Message(text, Tone.NOTE, _TOPIC, buttons))

    def _offer_resume(self, text: str, tone: Tone) -> None:
        buttons = (
            {"Resume": self.resume, "Show": self._window.trainer.show_run} if self.plan else {}
        )
        self._session.told.emit(Message(text, tone, _TOPIC, buttons))

    def _reload(self) -> None:
        self.plan, self.curve, self.verdict = None, [], None
        if plan := self.run.plan():
            self.plan = plan
            self.curve, self.verdict = self.run.curve(), self.run.verdict()
        self._session.changed.emit()

    def _take_lock(self) -> None:
        make_folder(self.run.folder.parent)
        if not self._lock.isLocked() and not self._lock.tryLock(0):
            if self._lock.error() is QLockFile.LockError.LockFailedError:
                raise FacemarkError("Another Facemark window is training; use that one.")
            raise FacemarkError(f"The folder {self.run.folder.parent.name} cannot be written to.")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Every window shares the run's folder."""
        self._take_lock()
        try:
            yield
        finally:
            self._lock.unlock()
            self._session.tell("", topic=_TOPIC)
            self._reload()
