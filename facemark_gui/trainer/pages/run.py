"""Setting a run up, and watching it."""

from PySide6.QtWidgets import QWidget

from facemark.training.dataset import count_specimens
from facemark_gui import widgets
from facemark_gui.background import ChildProcess
from facemark_gui.session import Session
from facemark_gui.trainer.pages.check_progress import CheckProgress
from facemark_gui.trainer.pages.curves import LearningCurves
from facemark_gui.trainer.pages.page import Actions, Page, beside
from facemark_gui.trainer.pages.run_form import RunForm
from facemark_gui.trainer.training import Training

_MEANWHILE = (
    "Training runs in the background, so you can go on in the workbench. Closing the window "
    "pauses it. Labels that you make meanwhile count in the next run."
)


class RunPage(Page):
    def __init__(
        self,
        session: Session,
        actions: Actions,
        training: Training,
        form: RunForm,
        check: ChildProcess,
    ) -> None:
        super().__init__(session, actions)
        self._training = training
        self.form, self._setting_up, self._running = form, QWidget(), QWidget()
        start = widgets.row(self._button("Start training", "train", "primary"), widgets.STRETCH)
        self._setting_up.setLayout(widgets.column(form, start, CheckProgress(check)))
        self._title, self._facts = widgets.label(role="heading"), widgets.label(role="quiet")
        self.state, self._bar = widgets.label(), widgets.Bar()
        self._pause = self._button("Pause", "pause")
        self._resume = self._button("Resume", "resume", "primary")
        buttons = widgets.row(
            *(self._pause, self._resume),
            self._button("Finish now", "stop_training"),
            self._button("Discard…", "discard"),
        )
        self._running.setLayout(
            widgets.column(self._title, self._facts, self._bar, self.state, buttons)
        )
        left = QWidget()
        left.setFixedWidth(380)
        meanwhile = widgets.label(_MEANWHILE, "quiet")
        left.setLayout(widgets.column(self._setting_up, self._running, widgets.STRETCH, meanwhile))
        self.curves = LearningCurves(session.fail)
        self._is_judged = True
        self._lay_out(beside(left, self.curves, (0, 1)), stretched=0)
        training.progress.changed.connect(self._tick)

    def refresh(self) -> None:
        training, plan = self._training, self._training.plan
        self._setting_up.setVisible(not plan)
        self._running.setVisible(bool(plan))
        self._pause.setVisible(not training.is_paused)
        self._resume.setVisible(training.is_paused)
        self._is_judged = True
        if plan:
            count, judged = plan.dataset.specimen_count, count_specimens(plan.judged)
            self._is_judged = judged > 0
            self._title.setText(plan.name)
            self._facts.setText(
                f"It learns for {plan.minutes:g} min from {count - judged} of {count} cases, "
                f"and is tested on {judged or 'none'}."
            )
        else:
            self.form.refresh()
        self._tick()

    def _tick(self) -> None:
        if not self.isVisible():
            return
        training, progress = self._training, self._training.progress
        share = progress.spent_seconds / 60 / training.plan.minutes if training.plan else 0
        self.state.setText(training.state)
        self._bar.fill(1 if training.comparison else min(1, share))
        self.curves.show_curve(progress.curve, self._is_judged)
