"""The open case's parts, the gaps between them, and the jaw's opening."""

from collections.abc import Mapping
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPixmap
from PySide6.QtWidgets import QFormLayout, QSlider

from facemark.anatomy.assembly import Join
from facemark.anatomy.parts import PartStatus
from facemark.app.parts.describing import describe_part
from facemark.geometry.jaw.hinge import WIDEST_DEGREES
from facemark.reports.colouring import part_colour
from facemark.study.arranging import jaw_of, joins_of
from facemark.study.part import Part
from facemark_gui import theme, widgets
from facemark_gui.panels.panel import Panel
from facemark_gui.parts.commands import Parts
from facemark_gui.parts.handle import PartTools
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table

_STEPS_A_DEGREE = 2
_WORDS = {PartStatus.MANUAL: "seated by hand", PartStatus.DOUBTFUL: "needs a look"}


class PartsPanel(Panel):
    def __init__(
        self, session: Session, parts: Parts, tools: PartTools, actions: Mapping[str, QAction]
    ) -> None:
        super().__init__(session)
        self._parts = parts
        self.list = Table(("Part", "Shown", "File", "Place"), self._cells, stretched=2)
        self.list.picked.connect(self._choose)
        self.list.toggled.connect(self._toggle)
        self.joins = Table(("Join", "Gap", "Length"), _join_cells, stretched=0, right=[1, 2])
        self.details = widgets.label(role="quiet")
        self.opening = QSlider(Qt.Orientation.Horizontal)
        self.opening.setTracking(False)  # so that one pull is one edit
        self.opening.setPageStep(_STEPS_A_DEGREE)
        self.opening.setMaximum(round(WIDEST_DEGREES * _STEPS_A_DEGREE))
        self.opening.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.opening.sliderMoved.connect(lambda step: tools.preview_jaw(step / _STEPS_A_DEGREE))
        self.opening.sliderReleased.connect(lambda: tools.preview_jaw(None))
        self.opening.valueChanged.connect(lambda step: parts.open_jaw(step / _STEPS_A_DEGREE))
        self._jaw = QFormLayout()
        self._jaw.addRow("Open the jaw", self.opening)
        by_hand = widgets.row(
            widgets.action_button("Move", actions["move_part"]),
            widgets.action_button("Match points", actions["match_part"]),
            widgets.action_button("It is in place", actions["seat_part"]),
        )
        assemble = widgets.action_button("Assemble", actions["assemble"], "primary")
        rows = (self.list, self.details, by_hand, self.joins, self._jaw, assemble)
        self.setLayout(widgets.column(*rows, margin=8))

    def refresh(self) -> None:
        session, case = self._session, self._session.case
        chosen, jaw = (self._parts.chosen, jaw_of(case)) if case else (None, [])
        self.list.show_rows(case.parts if case else [], chosen)
        self.details.setText(f"{chosen.title}: {describe_part(chosen)}" if chosen else "")
        self.joins.show_rows(joins_of(case) if case else [])
        self.joins.setVisible(bool(self.joins.rows))
        self._jaw.setRowVisible(self.opening, bool(jaw))
        self.opening.setEnabled(session.fully_editable)
        if jaw and not self.opening.isSliderDown():
            self.opening.blockSignals(True)
            self.opening.setValue(round(jaw[0].opening * _STEPS_A_DEGREE))
            self.opening.blockSignals(False)

    def _cells(self, part: Part) -> list[Cell]:
        status, colours = part.fit.status, theme.current()
        is_aside = status is PartStatus.LOOSE and part.seat.doubt
        words = "left aside" if is_aside else _WORDS.get(status, str(status))
        words = "stays" if status is PartStatus.ASSEMBLED and not part.number else words
        return [
            Cell(str(part.number + 1), icon=_swatch(part_colour(part.number))),
            Cell("", checked=part.number not in self._session.hidden_parts),
            Cell(part.path.name, colours.quiet, str(part.path)),
            Cell(words, colours.alert if status.needs_a_person else "", describe_part(part)),
        ]

    def _choose(self, part: Part) -> None:
        self._parts.number = part.number
        if self._session.sketch.tool:  # which was for another part
            self._session.sketch.begin(None)

    def _toggle(self, part: Part, is_shown: bool) -> None:
        hidden = self._session.hidden_parts
        self._session.hide_parts(hidden - {part.number} if is_shown else hidden | {part.number})


def _join_cells(join: Join) -> list[str]:
    first, second = sorted(number + 1 for number in join.parts)
    return [f"Parts {first} and {second}", f"{join.gap_mm:.1f} mm", f"{join.length_mm:.0f} mm"]


@cache
def _swatch(colour: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(QColor(colour))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
