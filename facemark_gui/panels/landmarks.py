"""The open case's landmarks, in the order of review."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from facemark.anatomy.landmarks import Status
from facemark_gui import theme, widgets
from facemark_gui.session import Session
from facemark_gui.viewer.legends import state_of
from facemark_gui.viewer.markers import status_icon


class LandmarksPanel(QWidget):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.count, self._bar = widgets.label(wrap=False), widgets.Bar()
        self.order = widgets.drop_down(["Most doubtful first", "Protocol order"])
        self.order.activated.connect(self._reorder)
        self.list = widgets.table(("Code", "Name", "Status"), stretched=1)
        self.list.itemPressed.connect(self._select)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.addActions([actions[name] for name in ("confirm", "missing", "mirror")])
        self._confirm = widgets.action_button("", actions["confirm"], "primary")
        buttons = widgets.row(
            self._confirm,
            widgets.action_button("Missing", actions["missing"]),
            widgets.action_button("Confirm all", actions["confirm_all"]),
        )
        top = widgets.row(self.count, widgets.STRETCH, self.order)
        self.setLayout(widgets.column(top, self._bar, self.list, buttons, margin=8))
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        session, order, colours = self._session, self._session.order, theme.current()
        done = session.case.reviewed_count(session.observer) if session.case else 0
        self.count.setText(f"{done} of {len(order)} reviewed" if order else "")
        self._bar.fill(done / (len(order) or 1))
        self._confirm.setText("Confirm" if session.selected else "Start review")
        self.order.setEnabled(not session.blind)
        self.order.setCurrentIndex(int(session.blind or not session.doubtful_first))
        known = (
            {each.code: each for each in session.case.protocol.landmarks} if session.case else {}
        )
        rows = [(code, known[code].name, self._state(code)) for code in order]
        for item, code in zip(widgets.fill(self.list, rows), order, strict=True):
            point = session.sheet.points.get(code)
            status = point.status if point else None
            if item.data(0, Qt.ItemDataRole.UserRole) != str(status):
                item.setData(0, Qt.ItemDataRole.UserRole, str(status))
                item.setIcon(0, status_icon(status))
            item.setForeground(
                2, QColor(colours.alert if status is Status.DOUBTFUL else colours.quiet)
            )
            item.setToolTip(1, widgets.tip(f"{known[code].name}\n{known[code].definition}".strip()))
        row = order.index(session.selected) if session.selected else -1
        widgets.highlight(self.list, self.list.topLevelItem(row))

    def _state(self, code: str) -> str:
        point = self._session.sheet.points.get(code)
        if point and point.status is Status.PREDICTED and point.uncertainty_mm is not None:
            return f"± {point.uncertainty_mm:.1f} mm"
        return state_of(self._session, code)

    def _select(self, item: QTreeWidgetItem) -> None:
        self._session.select(item.text(0), follow=True)

    def _reorder(self, index: int) -> None:
        self._session.doubtful_first = index == 0
        self._session.changed.emit()
