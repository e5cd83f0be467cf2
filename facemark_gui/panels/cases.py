"""The study's cases, with how far each has come."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem, QWidget

from facemark.study.case import Case
from facemark_gui import theme, widgets

if TYPE_CHECKING:
    from facemark_gui.window import Window


class CasesPanel(QWidget):
    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._window, self._session = window, window.session
        self._rows: object = None
        self.list = widgets.table(("ID", "Scan", "Done"), stretched=1)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Interactive)
        self.list.setColumnWidth(0, 78)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for name in ("rename", "name_after_files", "series", "find_scan", "remove"):
            self.list.addAction(window.actions_by_name[name])
        self.list.itemPressed.connect(self._open)
        self.list.itemDoubleClicked.connect(window.actions_by_name["rename"].trigger)
        self.setLayout(widgets.column(self.list, margin=6))
        self._session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        session, colours = self._session, theme.current()
        cases = session.study.cases if session.study else []
        rows = [(case.name, case.path.name, self._progress(case)) for case in cases]
        if (cases, rows, colours) != self._rows:
            self._rows = (list(cases), rows, colours)
            widgets.align_right(items := widgets.fill(self.list, rows), range(2, 3))
            for item, case in zip(items, cases, strict=True):
                failure = self._window.placing.failures.get(case, "")
                item.setForeground(1, QColor(colours.quiet))
                item.setForeground(2, QColor(colours.alert if failure else colours.text))
                for place, text in enumerate((case.name, str(case.path), failure)):
                    item.setToolTip(place, widgets.tip(text))
        row = cases.index(session.case) if session.case in cases else -1
        widgets.highlight(self.list, self.list.topLevelItem(row))

    def _progress(self, case: Case) -> str:
        placing, observer = self._window.placing, self._session.observer
        if case in placing.placer.queue:
            return "placing" if case is placing.placer.queue[0] else "queued"
        if not case.sheet(observer).points:
            return "failed" if case in placing.failures else "new"
        done, total = case.reviewed_count(observer), len(case.protocol.codes)
        return "✓" if done == total else f"{done}/{total}"

    def _open(self, item: QTreeWidgetItem) -> None:
        assert self._session.study
        case = self._session.study.cases[self.list.indexOfTopLevelItem(item)]
        if case is not self._session.case:
            self._window.opening.open_case(case)
