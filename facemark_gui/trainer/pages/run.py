"""Setting a run up, and watching it."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from facemark.study.trainer.run import kept_out
from facemark_gui import widgets
from facemark_gui.trainer.pages.choices import Choices
from facemark_gui.trainer.pages.curves import Curves
from facemark_gui.trainer.pages.data import CheckProgress
from facemark_gui.trainer.pages.page import Page, beside

if TYPE_CHECKING:
    from facemark_gui.window import Window

_MEANWHILE = (
    "Training runs in the background, so you can go on in the workbench. Closing the window "
    "pauses it. Labels that you make meanwhile count in the next run."
)


class RunPage(Page):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._training = window.training
        self.choices, self._setting_up, self._running = Choices(window), QWidget(), QWidget()
        start = widgets.row(self._button("Start training", "train", "primary"), widgets.STRETCH)
        self._setting_up.setLayout(widgets.column(self.choices, start, CheckProgress(window)))
        self._title, self._facts = widgets.label(role="heading"), widgets.label(role="quiet")
        self.state, self._bar = widgets.label(), widgets.Bar()
        self._pause = self._button("Pause", "pause")
        self._resume = self._button("Resume", "resume", "primary")
        buttons = widgets.row(
            *(self._pause, self._resume),
            self._button("Stop and judge", "stop_training"),
            self._button("Discard…", "discard"),
        )
        self._running.setLayout(
            widgets.column(self._title, self._facts, self._bar, self.state, buttons)
        )
        left = QWidget()
        left.setFixedWidth(380)
        meanwhile = widgets.label(_MEANWHILE, "quiet")
        left.setLayout(widgets.column(self._setting_up, self._running, widgets.STRETCH, meanwhile))
        self.curves = Curves(window.session.fail)
        self._is_judged = True
        self._lay_out(beside(left, self.curves, (0, 1)), stretched=0)
        self._training.ticked.connect(self._tick)

    def refresh(self) -> None:
        training, plan = self._training, self._training.plan
        self._setting_up.setVisible(not plan)
        self._running.setVisible(bool(plan))
        self._pause.setVisible(not training.is_paused)
        self._resume.setVisible(training.is_paused)
        self._is_judged = True
        if plan:
            count, judged = len(plan.dataset.specimens), len(kept_out(plan.dataset))
            self._is_judged = judged > 0
            self._title.setText(plan.name)
            self._facts.setText(
                f"{plan.minutes:g} min on {count - judged} cases, with {judged} more kept out."
            )
        else:
            self.choices.refresh()
        self._tick()

    def _tick(self) -> None:
        if not self.isVisible():
            return
        training = self._training
        minutes = training.plan.minutes if training.plan else self.choices.minutes
        share = 1 if training.verdict else min(1, training.spent_seconds / 60 / minutes)
        self.state.setText(training.state)
        self._bar.fill(share)
        self.curves.show_curve(training.curve, self._is_judged)
