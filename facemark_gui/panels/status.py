"""The status bar: work in the background, and where edits go."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QStatusBar, QWidget

from facemark_gui import widgets

if TYPE_CHECKING:
    from facemark_gui.window import Window


class Status(QStatusBar):
    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._session, self._placer = window.session, window.placing.placer
        self._layers = window.viewer.view.layers
        self._words, self._bar = widgets.label(wrap=False), widgets.Bar()
        self._bar.setFixedWidth(140)
        self.stop = widgets.button("Stop", self._placer.stop, "link")
        self._placing = QWidget()
        self._placing.setLayout(widgets.row(self._bar, self._words, self.stop))
        self._drawing = widgets.label("Preparing the view…", "quiet", wrap=False)
        self._saved = widgets.label(role="quiet", wrap=False)
        self._author = widgets.button("", window.actions_by_name["author"].trigger, "link")
        self._author.setToolTip("The name that the log gives for your edits")
        self.addWidget(self._placing)
        self.addWidget(self._drawing)
        self._training = window.training
        self._trained = widgets.button("", window.trainer.show_run, "link")
        self._training.ticked.connect(self._show_training)
        self.addPermanentWidget(self._trained)
        self.addPermanentWidget(self._saved)
        self.addPermanentWidget(self._author)
        self.setSizeGripEnabled(False)
        self.setContentsMargins(6, 0, 6, 0)
        self._session.changed.connect(self._refresh)
        self._layers.busy_changed.connect(self._refresh)
        self._placer.progressed.connect(self._show_progress)

    def _refresh(self) -> None:
        study = self._session.study
        self._placing.setVisible(bool(self._placer.queue))
        self._drawing.setVisible(self._layers.busy)
        self._show_training()
        if study:
            saved = "Read-only study" if study.read_only else "Every edit is saved in"
            self._saved.setText(f"{saved} {study.path.stem[:40]}  ·")
            self._saved.setToolTip(widgets.tip(str(study.path)))
            self._author.setText(widgets.literal(self._session.observer or study.author))

    def _show_training(self) -> None:
        self._trained.setVisible(bool(self._training.plan) and not self._session.blind)
        self._trained.setText(widgets.literal(f"Trainer: {self._training.state[:60]}"))

    def _show_progress(self, fraction: float, text: str) -> None:
        running, *waiting = self._placer.queue
        more = f" ({len(waiting)} more to go)" if waiting else ""
        self._words.setText(f"Auto-placing {running.name[:30]}{more}: {text.lower()}")
        self._bar.fill(fraction)
