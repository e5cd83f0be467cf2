"""The study's cases, with how far each has come."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHeaderView, QWidget

from facemark.study.case import Case
from facemark_gui import theme, widgets
from facemark_gui.commands.placing import Placing
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table


class CasesPanel(QWidget):
    chosen = Signal(object)  # a Case other than the open one

    def __init__(self, session: Session, placing: Placing, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, self._placing = session, placing
        self.list = Table(("ID", "Scan", "Done"), self._cells, stretched=1, right=[2])
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Interactive)
        self.list.setColumnWidth(0, 78)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for name in ("rename", "details", "name_after_files", "series", "find_scan", "remove"):
            self.list.addAction(actions[name])
        self.list.picked.connect(self._choose)
        self.list.doubleClicked.connect(actions["rename"].trigger)
        self.setLayout(widgets.column(self.list, margin=6))
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        session = self._session
        self.list.show_rows(session.study.cases if session.study else [], session.case)

    def _cells(self, case: Case) -> list[Cell]:
        colours, path = theme.current(), case.first_part.path
        failure = self._placing.failures.get(case, "")
        return [
            Cell(case.name, tip=case.name),
            Cell(path.name, colours.quiet, str(path)),
            Cell(self._progress(case), colours.alert if failure else colours.text, failure),
        ]

    def _progress(self, case: Case) -> str:
        queue, observer = self._session.being_placed, self._session.observer
        if case in queue:
            return "placing" if case is queue[0] else "queued"
        if not case.sheet(observer).points:
            return "failed" if case in self._placing.failures else "new"
        done, total = case.reviewed_count(observer), len(case.protocol.codes)
        return "✓" if done == total else f"{done}/{total}"

    def _choose(self, case: Case) -> None:
        if case is not self._session.case:
            self.chosen.emit(case)
