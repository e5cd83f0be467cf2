"""Shown while the data are being checked."""

from PySide6.QtWidgets import QWidget

from facemark_gui import widgets
from facemark_gui.background import ChildProcess


class CheckProgress(QWidget):
    def __init__(self, check: ChildProcess) -> None:
        super().__init__()
        self._check, self._bar, self._step = check, widgets.Bar(), widgets.label(wrap=False)
        self._bar.setFixedWidth(140)
        cancel = widgets.button("Cancel", check.stop, "link")
        self.setLayout(widgets.row(self._bar, self._step, cancel))
        check.progressed.connect(self._show)
        check.busy_changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        self.setVisible(self._check.busy)

    def _show(self, fraction: float, text: str) -> None:
        self._bar.fill(fraction)
        self._step.setText(text or "Starting the check")
