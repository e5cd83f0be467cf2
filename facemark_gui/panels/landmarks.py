"""The open case's landmarks, in the order of review."""

from collections.abc import Mapping
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Landmark
from facemark.app.record import describe_point
from facemark.app.review import Order
from facemark_gui import theme, widgets
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table
from facemark_gui.viewer.legends import state_of
from facemark_gui.viewer.markers import status_icon


class LandmarksPanel(QWidget):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.count, self._bar = widgets.label(wrap=False), widgets.Bar()
        self.order = widgets.drop_down([each.value for each in Order])
        self.order.activated.connect(self._reorder)
        self.list = Table(("Code", "Name", "Status"), self._cells, stretched=1)
        self.list.picked.connect(self._select)
        self.search = widgets.SearchField()
        self.search.textChanged.connect(self._refresh)
        self.search.returnPressed.connect(self._select_first)
        self._off_surface: dict[str, str] = {}
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.addActions([actions[name] for name in ("confirm", "missing", "mirror")])
        self._confirm = widgets.action_button("", actions["confirm"], "primary")
        buttons = widgets.row(
            self._confirm,
            widgets.action_button("Missing", actions["missing"]),
            widgets.action_button("Confirm all", actions["confirm_all"]),
        )
        top = widgets.row(self.search, self.order)
        progress = widgets.row(self.count, self._bar)
        self.setLayout(widgets.column(top, progress, self.list, buttons, margin=8))
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        session, order = self._session, self._session.order
        done = session.case.reviewed_count(session.observer) if session.case else 0
        self.count.setText(f"{done} of {len(order)} reviewed" if order else "")
        self._bar.fill(done / (len(order) or 1))
        self._confirm.setText("Confirm" if session.selected else "Start review")
        self.order.setCurrentText(session.sorting.value)
        self._off_surface = session.off_surface()
        landmarks = session.case.protocol.landmarks if session.case else ()
        known = {landmark.code: landmark for landmark in landmarks}
        found = [known[code] for code in order if _matches(known[code], self.search.text())]
        rows: list[Landmark | str] = []
        for region, group in groupby(found, lambda each: each.region):
            rows += [region] * bool(region and session.sorting is Order.REGION) + list(group)
        self.list.show_rows(rows, session.landmark)

    def _select(self, row: Landmark | str) -> None:
        if isinstance(row, Landmark):
            self.search.clearFocus()  # or Space would be typed there
            self._session.select(row.code, follow=True)

    def _select_first(self) -> None:
        landmarks = [row for row in self.list.rows if isinstance(row, Landmark)]
        landmarks.sort(key=lambda each: each.code.casefold() != self.search.text().casefold())
        self._select(next(iter(landmarks), ""))

    def _cells(self, landmark: Landmark | str) -> list[Cell]:
        colours = theme.current()
        if isinstance(landmark, str):
            return [Cell(""), Cell(landmark.upper(), colours.accent), Cell("")]
        code = landmark.code
        point, where = self._session.sheet.points.get(code), self._off_surface.get(code)
        status, state = point.status if point else None, state_of(self._session, code)
        if where:
            state = "off the surface"
        elif point and status is Status.PREDICTED and point.uncertainty_mm is not None:
            state = f"± {point.uncertainty_mm:.1f} mm"
        colour = colours.alert if where or status is Status.DOUBTFUL else colours.quiet
        about = [where, point.reason, describe_point(point)] if point else []
        return [
            Cell(code, icon=status_icon(status)),
            Cell(landmark.name, tip=f"{landmark.name}\n{landmark.definition}".strip()),
            Cell(state, colour, "\n".join(filter(None, about))),
        ]

    def _reorder(self, index: int) -> None:
        self._session.sorting = list(Order)[index]


def _matches(landmark: Landmark, typed: str) -> bool:
    text = f"{landmark.code} {landmark.name} {landmark.region}".casefold()
    return all(word in text for word in typed.casefold().split())
