"""The main window. It only puts the parts together."""

from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QTabBar, QTabWidget, QWidget

from facemark.study.library import Library
from facemark_gui import theme, widgets
from facemark_gui.commands.exchange import Exchange
from facemark_gui.commands.opening import Opening
from facemark_gui.commands.placing import Placing
from facemark_gui.commands.studies import Studies
from facemark_gui.dialogs import sheets
from facemark_gui.dialogs.ask import Dialog
from facemark_gui.dialogs.files import Files
from facemark_gui.faults import FaultLog
from facemark_gui.menus import Menus
from facemark_gui.panels.cases import CasesPanel
from facemark_gui.panels.display import DisplayPanel
from facemark_gui.panels.landmarks import LandmarksPanel
from facemark_gui.panels.measurements import MeasurementsPanel
from facemark_gui.panels.messages import Messages
from facemark_gui.panels.pages import LoadingPage, UnloadedPage, WelcomePage
from facemark_gui.panels.record import RecordPanel
from facemark_gui.panels.status import Status
from facemark_gui.preferences import Preferences
from facemark_gui.scans import Scans
from facemark_gui.session import Session, Tab
from facemark_gui.trainer.data import Data
from facemark_gui.trainer.models import Models
from facemark_gui.trainer.pages.tab import TrainerTab
from facemark_gui.trainer.protocols import Protocols
from facemark_gui.trainer.training import Training
from facemark_gui.viewer.viewer import Viewer

_ABOUT = (
    "Anatomical landmarks on head CT, skull meshes and face scans.\n"
    "Each model has its own terms: see Help, Model card."
)


class Window(QMainWindow):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.fault_log = FaultLog(preferences.folder)
        self.session = session = Session(self)
        self.scans = Scans(session, preferences)
        self.files = Files(self, preferences)
        self.studies, self.opening = Studies(self), Opening(self)
        self.placing, self.exchange = Placing(self), Exchange(self)
        self.library = Library(preferences.folder, session.fail)
        self.protocols, self.models = Protocols(self), Models(self)
        self.data, self.training = Data(self), Training(self)
        self.tab_bar = QTabBar(drawBase=False)
        self.tab_bar.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for tab in Tab:
            self.tab_bar.addTab(tab.value)
        self.tab_bar.currentChanged.connect(lambda index: self.show_tab(list(Tab)[index]))
        self._workbench_layout = QByteArray()  # while the trainer hides the docks
        self.viewer = Viewer(session)
        self.menus = Menus(self)
        self.actions_by_name = actions = self.menus.by_name

        self.messages, self.pages = Messages(session, self.show_fault_log), QStackedWidget()
        self.welcome, self.loading = WelcomePage(self), LoadingPage(self.opening)
        self.unloaded = UnloadedPage(actions)
        self.trainer = TrainerTab(self)
        for page in (self.welcome, self.loading, self.unloaded, self.viewer, self.trainer):
            self.pages.addWidget(page)
        layout = widgets.column(self.messages, self.pages)
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        middle = QWidget()
        middle.setLayout(layout)
        self.setCentralWidget(middle)

        self.cases, self.display = CasesPanel(self), DisplayPanel(session, self.viewer, actions)
        self.landmarks = LandmarksPanel(session, actions)
        self.measurements, self.record = MeasurementsPanel(session, actions), RecordPanel(session)
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.addTab(self.landmarks, "Landmarks")
        self.tabs.addTab(self.measurements, "Measurements")
        self.tabs.addTab(self.record, "Record")
        left, right = Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        self._docks = [
            self._dock("Cases", self.cases, left),
            self._dock("Display", self.display, left),
            self._dock("Results", self.tabs, right),
        ]
        self._docks[2].setTitleBarWidget(QWidget())  # its tabs are its title
        self.setStatusBar(Status(self))
        self.setAcceptDrops(True)

        session.changed.connect(self._refresh)
        self._restore()

    @property
    def is_dark(self) -> bool:
        return self.preferences.text("theme", "dark" if theme.system_is_dark() else "") == "dark"

    def start(self, paths: Sequence[Path]) -> None:
        """Open what was named, or else list the scans that were opened on their own before."""
        if paths:
            self.open_paths(paths)
        elif self.preferences.default_study.exists():
            with self.session.reporting():
                self.studies.open_default()
        self.training.recall()

    def open_paths(self, paths: Sequence[Path]) -> None:
        with self.session.reporting():
            self.studies.open_paths(paths)

    def leave_study(self) -> None:
        self.opening.cancel()
        self.placing.placer.stop()
        self.placing.failures.clear()
        if not self.data.folder:
            self.data.use_folder(None)  # forgets the study's problems
        self.clear_messages()

    def clear_messages(self, keep: Collection[str] = ()) -> None:
        self.messages.clear(keep)

    def show_tab(self, tab: Tab) -> None:
        if tab is self.session.tab:
            return
        self.session.tab = tab
        self.tab_bar.setCurrentIndex(list(Tab).index(tab))
        if tab is Tab.WORKBENCH:
            self.restoreState(self._workbench_layout)
        else:
            self._workbench_layout = self.saveState()
            for dock in self._docks:
                dock.hide()
            self.protocols.reload()
            self.models.reload()
        self.session.changed.emit()

    def show_workbench(self) -> None:
        self.show_tab(Tab.WORKBENCH)

    def toggle_trainer(self) -> None:
        self.show_tab(Tab.TRAINER if self.session.tab is Tab.WORKBENCH else Tab.WORKBENCH)

    def show_measurements(self) -> None:
        self.tabs.setCurrentWidget(self.measurements)

    def show_shortcuts(self) -> None:
        sheets.show_shortcuts(self, self.menus.shortcuts())

    def show_fault_log(self) -> None:
        where = f"{self.fault_log.path} holds places in Facemark's code, and nothing of any case."
        sheets.show_text(self, "Fault log", self.fault_log.text() or "No fault is logged.", where)

    def show_about(self) -> None:
        title = widgets.label(f"Facemark {version('facemark')}", "title")
        Dialog(self, "About Facemark", "").run(title, widgets.label(_ABOUT))

    def toggle_theme(self) -> None:
        self.preferences.set("theme", "light" if self.is_dark else "dark")
        self._follow_theme()

    def reset_layout(self) -> None:
        self.restoreState(self._first_layout)
        self.resizeDocks(self._docks[::2], [236, 330], Qt.Orientation.Horizontal)
        self.viewer.setSizes([480, 170])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would delete the scan
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        QTimer.singleShot(0, self, lambda: self.open_paths(paths))  # lets the file manager go

    def closeEvent(self, event: QCloseEvent) -> None:
        self.show_workbench()  # whose docks are the layout to remember
        self.training.pause()
        self.data.child.stop()
        self.models.child.stop()
        self.preferences.set("geometry", self.saveGeometry())
        self.preferences.set("layout", self.saveState())
        self.preferences.set("slices", self.viewer.saveState())
        self.hide()
        self.leave_study()
        self.session.use(None)
        self.exchange.background.shut_down(finish=True)
        self.opening.background.shut_down()
        self.trainer.run.curves.background.shut_down()
        self.scans.shut_down()
        self.viewer.shut_down()
        self.fault_log.close()
        event.accept()

    def _dock(self, title: str, panel: QWidget, side: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(panel)
        dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        self.addDockWidget(side, dock)
        return dock

    def _restore(self) -> None:
        self.resize(1366, 740)
        self._first_layout = self.saveState()
        self.reset_layout()
        for key, restore in (
            ("geometry", self.restoreGeometry),
            ("layout", self.restoreState),
            ("slices", self.viewer.restoreState),
        ):
            if state := self.preferences.get(key):
                restore(state)
        self._follow_theme()

    def _follow_theme(self) -> None:
        theme.apply(theme.DARK if self.is_dark else theme.LIGHT)
        self.setWindowIcon(theme.icon("skull-scan", theme.current().accent))
        for part in (self.menus, self.messages, self.viewer.view):
            part.follow_theme()
        self.session.changed.emit()

    def _refresh(self) -> None:
        session = self.session
        names = [session.case.name] if session.case else []
        names += [session.study.path.stem] if session.study else []
        self.setWindowTitle(" - ".join([*names, "Facemark"]))
        page: QWidget = self.welcome
        self.tab_bar.setEnabled(not session.blind)
        if session.tab is Tab.TRAINER:
            page = self.trainer
        elif session.loading:
            page = self.loading
        elif session.case:
            page = self.viewer if session.shown else self.unloaded
        else:
            self.welcome.refresh()
        if page is not self.pages.currentWidget():
            self.pages.setCurrentWidget(page)
            (page if page is self.trainer else self.viewer.view).setFocus()
