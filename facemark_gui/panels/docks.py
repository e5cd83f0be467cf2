"""The panels on either side of the workbench."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from facemark_gui.commands.curves import Curves
from facemark_gui.commands.marks import Marks
from facemark_gui.panels.cases import CasesPanel
from facemark_gui.panels.curves import CurvesPanel
from facemark_gui.panels.display import DisplayPanel
from facemark_gui.panels.landmarks import LandmarksPanel
from facemark_gui.panels.marks import MarksPanel
from facemark_gui.panels.measurements import MeasurementsPanel
from facemark_gui.panels.parts import PartsPanel
from facemark_gui.panels.record import RecordPanel
from facemark_gui.parts.commands import Parts
from facemark_gui.parts.handle import PartTools
from facemark_gui.session import Session

_WIDTHS = [236, 330]  # pixels, of the left side and the right


class ResultTabs(QTabWidget):
    """Parts, curves and marks have a tab only on a case that has any."""

    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        parts: Parts,
        tools: PartTools,
        curves: Curves,
        marks: Marks,
    ) -> None:
        super().__init__()
        self._session = session
        self.landmarks = LandmarksPanel(session, actions)
        self.parts = PartsPanel(session, parts, tools, actions)
        self.curves = CurvesPanel(session, curves, actions)
        self.measurements = MeasurementsPanel(session, actions)
        self.marks = MarksPanel(session, marks, actions)
        self.addTab(self.landmarks, "Landmarks")
        self.addTab(self.parts, "Parts")
        self.addTab(self.curves, "Curves")
        self.addTab(self.measurements, "Measurements")
        self.addTab(self.marks, "Marks")
        self.addTab(RecordPanel(session), "Record")
        self.setUsesScrollButtons(False)  # the dock grows instead, so that no tab is out of sight
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for commands, panel in ((parts, self.parts), (curves, self.curves), (marks, self.marks)):
            commands.changed.connect(partial(self.setCurrentWidget, panel))
        session.changed.connect(self._refresh)

    def show_measurements(self) -> None:
        self.setCurrentWidget(self.measurements)

    def _refresh(self) -> None:
        case = self._session.case
        for panel, rows in (
            (self.parts, case and case.parts[1:]),
            (self.curves, case and case.protocol.curves),
            (self.marks, case and self._session.sheet.marks),
        ):
            self.setTabVisible(self.indexOf(panel), bool(rows))


class Docks:
    def __init__(
        self, frame: QMainWindow, cases: CasesPanel, display: DisplayPanel, results: ResultTabs
    ) -> None:
        self._frame, self.cases, self.display = frame, cases, display
        left, right = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        self._docks = [
            self._add("Cases", cases, left),
            self._add("Display", display, left),
            self._add("Results", results, right),
        ]
        self._docks[-1].setTitleBarWidget(QWidget())  # its tabs are its title
        self._first_layout = frame.saveState()
        self._hidden_layout: QByteArray | None = None

    def reset(self) -> None:
        self._frame.restoreState(self._first_layout)
        self._frame.resizeDocks(self._docks[::2], _WIDTHS, Qt.Orientation.Horizontal)

    def set_shown(self, is_shown: bool) -> None:
        """They come back where they were, and as wide."""
        if is_shown and self._hidden_layout is not None:
            self._frame.restoreState(self._hidden_layout)
            self._hidden_layout = None
        elif not is_shown and self._hidden_layout is None:
            self._hidden_layout = self._frame.saveState()
            for dock in self._docks:
                dock.hide()

    def _add(self, title: str, panel: QWidget, side: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(title, self._frame)
        dock.setObjectName(title)
        dock.setWidget(panel)
        dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        self._frame.addDockWidget(side, dock)
        return dock
