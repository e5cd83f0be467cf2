"""The main window. It only puts the parts together."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabBar, QWidget

from facemark.app.library import Library
from facemark_gui import actions, theme, widgets
from facemark_gui.action import Action
from facemark_gui.background import Background
from facemark_gui.collection.listing import CaseListing
from facemark_gui.collection.menu import collection_menu
from facemark_gui.collection.references import ReferenceChoice
from facemark_gui.collection.shapes import Shapes
from facemark_gui.collection.tab import CollectionTab
from facemark_gui.commands.carrying import Carrying
from facemark_gui.commands.cases import Cases
from facemark_gui.commands.curves import Curves
from facemark_gui.commands.exchange import Exchange
from facemark_gui.commands.help import Help
from facemark_gui.commands.marks import Marks
from facemark_gui.commands.measuring import Measuring
from facemark_gui.commands.observers import Observers
from facemark_gui.commands.opening import Opening
from facemark_gui.commands.placing import Placing
from facemark_gui.commands.studies import Studies
from facemark_gui.dialogs import sheets
from facemark_gui.dialogs.files import Files
from facemark_gui.faults import FaultLog
from facemark_gui.garbage import GarbageCollector
from facemark_gui.menus import Menus, list_recent
from facemark_gui.panels.cases import CasesPanel
from facemark_gui.panels.display import DisplayPanel
from facemark_gui.panels.docks import Docks, ResultTabs
from facemark_gui.panels.messages import Messages
from facemark_gui.panels.pages import LoadingPage, UnloadedPage, WelcomePage
from facemark_gui.panels.status import StatusBar
from facemark_gui.parts.commands import Parts
from facemark_gui.parts.handle import PartTools
from facemark_gui.parts.menu import parts_menu
from facemark_gui.preferences import Preferences
from facemark_gui.scans import Scans
from facemark_gui.session import Session, Tab
from facemark_gui.trainer.menu import trainer_menu
from facemark_gui.trainer.pages.tab import TrainerTab
from facemark_gui.trainer.status import TrainingLink
from facemark_gui.trainer.trainer import Trainer
from facemark_gui.viewer.pictures import Pictures
from facemark_gui.viewer.surface_edits import SurfaceEdits
from facemark_gui.viewer.viewer import Viewer


class Window(QMainWindow):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.garbage = GarbageCollector(self)
        self.fault_log = FaultLog(preferences.folder)
        self.session = Session(self)
        self._make_commands()
        self.viewer = Viewer(self.session)
        self.surface_edits = SurfaceEdits(self.viewer.view, self.opening)
        self.part_tools = PartTools(self.viewer, self.parts)
        self.pictures = Pictures(self.viewer, self.files)
        self._make_menus()
        self._make_pages()
        self._make_docks()
        self.setAcceptDrops(True)

        view = self.viewer.view
        for changed in (
            *(self.placing.changed, self.exchange.background.busy_changed),
            *(view.layers.changed, view.cut_changed, self.trainer.changed),
            *(self.listing.changed, self.shapes.changed, self.reference.changed),
            *(self.marks.changed, self.curves.changed, self.observers.changed, self.parts.changed),
        ):
            changed.connect(self.session.announce)
        self.session.changed.connect(self._refresh)
        self._restore()

    @property
    def is_dark(self) -> bool:
        return self.preferences.text("theme", "dark" if theme.system_is_dark() else "") == "dark"

    def start(self, paths: Sequence[Path]) -> None:
        """Open what was named, or else list the scans that were opened on their own before."""
        if paths:
            self.cases.open_paths(paths)
        elif self.preferences.default_study.exists():
            with self.session.reporting():
                self.studies.open_default()
        self.trainer.training.recall()

    def warm_up(self) -> None:
        """Load what the first scan will need, while the user is still choosing that."""
        self.viewer.scene.warm_up()
        self.scans.warm_up()

    def toggle_theme(self) -> None:
        self.preferences.set("theme", "light" if self.is_dark else "dark")
        self._follow_theme()

    def reset_layout(self) -> None:
        self.docks.reset()
        self.viewer.reset_layout()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # a move would delete the scan
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        QTimer.singleShot(0, self, lambda: self.cases.open_paths(paths))  # lets the file manager go

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.studies.may_close():
            event.ignore()
            return
        self.session.tab = Tab.WORKBENCH  # whose docks are the layout to remember
        self.trainer.training.pause()
        self.preferences.set("geometry", self.saveGeometry())
        self.preferences.set("layout", self.saveState())
        self.preferences.set("slices", self.viewer.saveState())
        self.hide()
        self.session.use(None)
        self.exchange.background.shut_down(finish=True)
        for background in self.findChildren(Background):
            background.shut_down()
        self.scans.shut_down()
        self.viewer.shut_down()
        self.collection_tab.shut_down()
        self.fault_log.close()
        event.accept()

    def _make_commands(self) -> None:
        session, preferences = self.session, self.preferences
        self.scans = scans = Scans(session, preferences)
        self.files = files = Files(self, session, preferences)
        self.library = Library(preferences.folder, session.fail)
        self.studies = studies = Studies(session, files, preferences)
        self.placing = placing = Placing(session, self, preferences, scans.cache, self.library)
        self.opening = opening = Opening(session, studies, scans, placing, files, preferences)
        self.listing, self.reference = CaseListing(session), ReferenceChoice(files, preferences)
        self.shapes = Shapes(session, self.listing, files)
        self.exchange = exchange = Exchange(session, files, preferences, self.listing.to_export)
        self.parts = Parts(session, studies, opening, placing, scans, files)
        of_cases = (studies, opening, placing, exchange, scans, self.library, files)
        self.cases = Cases(session, *of_cases, self.parts.merge)
        self.measuring, self.observers = Measuring(session, self), Observers(session, files)
        self.marks, self.curves = Marks(session, self), Curves(session, self)
        self.carrying = Carrying(session, self, placing, scans.cache)
        self.help = Help(self, self.fault_log)
        self.trainer = Trainer(session, self.library, studies, opening, files, preferences.folder)

    def _make_menus(self) -> None:
        session, cases, opening, placing = self.session, self.cases, self.opening, self.placing
        dark = Action("dark", "&Dark theme", self.toggle_theme, checked=lambda: self.is_dark)
        tables = {
            "&File": actions.file_menu(
                session, self.studies, cases, self.exchange, self.scans, self.close
            ),
            "&Case": actions.case_menu(session, cases, opening, placing, self.surface_edits),
            "&Parts": parts_menu(session, self.parts, self.part_tools),
            "&Review": actions.review_menu(session, opening, self.observers),
            "&View": [
                *actions.view_menu(
                    session, self.viewer, self.surface_edits, self.pictures, self.reset_layout
                ),
                dark,
            ],
            "&Measure": actions.measure_menu(session, self.measuring, self.marks),
            "C&ollection": collection_menu(session, self.files, self.shapes, self.reference),
            "C&arry": actions.carry_menu(session, self.carrying, self.curves),
            "&Trainer": trainer_menu(session, self.trainer),
            "&Help": actions.help_menu(self.help, cases, placing, self._show_shortcuts),
        }
        self.menus = menus = Menus(self, session, tables, actions.nudge_keys(session, self.viewer))
        self.actions_by_name = menus.by_name
        menus.recent.aboutToShow.connect(
            partial(list_recent, menus.recent, self.preferences, cases.open_paths)
        )
        self.tab_bar = QTabBar(drawBase=False, usesScrollButtons=False)
        self.tab_bar.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for tab in Tab:
            self.tab_bar.addTab(tab.value)
        self.tab_bar.currentChanged.connect(self._choose_tab)
        menus.add_toolbar(actions.TOOLBAR, "Tools")
        menus.add_last_toolbar(actions.LAST_TOOLBAR, self.tab_bar)

    def _make_pages(self) -> None:
        session, named = self.session, self.actions_by_name
        self.messages, self.pages = Messages(session, self.help.show_fault_log), QStackedWidget()
        self.welcome, self.loading = WelcomePage(self.preferences, named), LoadingPage(self.opening)
        self.welcome.chosen.connect(self.cases.open_paths)
        self.unloaded = UnloadedPage(named)
        self.trainer_tab = TrainerTab(session, named, self.trainer, self.files)
        self.collection_tab = CollectionTab(
            session, named, self.listing, self.shapes, self.reference, self.opening.open_at
        )
        self._tab_pages = {Tab.COLLECTION: self.collection_tab, Tab.TRAINER: self.trainer_tab}
        of_the_workbench = (self.welcome, self.loading, self.unloaded, self.viewer)
        for page in (*of_the_workbench, *self._tab_pages.values()):
            self.pages.addWidget(page)
        layout = widgets.column(self.messages, self.pages)
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        middle = QWidget()
        middle.setLayout(layout)
        self.setCentralWidget(middle)
        status = StatusBar(session, self.placing.placer, self.viewer.view.layers, named["author"])
        status.insertPermanentWidget(2, TrainingLink(session, self.trainer.training))
        self.setStatusBar(status)

    def _make_docks(self) -> None:
        session, named = self.session, self.actions_by_name
        cases = CasesPanel(session, self.placing, named)
        cases.chosen.connect(self.opening.open_case)
        self.tabs = ResultTabs(session, named, self.parts, self.part_tools, self.curves, self.marks)
        self.measuring.table_wanted.connect(self.tabs.show_measurements)
        self.docks = Docks(self, cases, DisplayPanel(session, self.viewer, named), self.tabs)

    def _show_shortcuts(self) -> None:
        groups = self.menus.shortcuts()
        groups["Review"] += actions.ARROWS
        sheets.show_shortcuts(self, {"Mouse": actions.MOUSE, **groups})

    def _choose_tab(self, index: int) -> None:
        self.session.tab = list(Tab)[index]

    def _restore(self) -> None:
        self.resize(1366, 740)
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
        self.session.announce()  # rows and icons take the new colours

    def _refresh(self) -> None:
        session = self.session
        names = [session.case.name] if session.case else []
        names += [session.study.path.stem] if session.study else []
        self.setWindowTitle(" - ".join([*names, "Facemark"]))
        page: QWidget = self.welcome
        self.tab_bar.setEnabled(not session.blind)
        self.tab_bar.setCurrentIndex(list(Tab).index(session.tab))
        self.docks.set_shown(session.tab is Tab.WORKBENCH)
        if session.tab in self._tab_pages:
            page = self._tab_pages[session.tab]
        elif session.loading:
            page = self.loading
        elif session.case:
            page = self.viewer if session.shown else self.unloaded
        else:
            self.welcome.refresh()
        if page is not self.pages.currentWidget():
            self.pages.setCurrentWidget(page)
            (page if session.tab in self._tab_pages else self.viewer.view).setFocus()
