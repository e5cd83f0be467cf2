"""The live table of measurements. The selected one is drawn on the surface."""

from collections.abc import Mapping

from PySide6.QtGui import QAction, QColor
from PySide6.QtWidgets import QTreeWidgetItem

from facemark.formats.measurement_table import flag
from facemark.geometry.measurements import Reading
from facemark_gui import theme, widgets
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session

UNREVIEWED, UNUSUAL = "?", "!"
_LEGEND = f"{UNREVIEWED}  an end point is not reviewed\n{UNUSUAL}  far outside the reference range"
_NO_UNIT = "The scan states no unit, so there are no lengths yet. Auto-place, or set its scale."


class MeasurementsPanel(Panel):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__(session)
        self.list = widgets.table(("Code", "Name", "Value", ""), stretched=1)
        self.list.header().setMinimumSectionSize(22)
        self.list.itemPressed.connect(self._select)
        self.details = widgets.label(role="quiet")
        buttons = widgets.row(
            widgets.action_button("Add…", actions["add_measurement"]),
            widgets.action_button("Remove", actions["remove_measurement"]),
            widgets.action_button("Set scale…", actions["scale"]),
        )
        self.setLayout(widgets.column(self.list, self.details, buttons, margin=8))
        session.dragged.connect(self._refresh_if_seen)

    def refresh(self) -> None:
        session, readings, colours = self._session, self._session.readings(), theme.current()
        rows = [
            (
                *(each.measurement.code, each.measurement.name, each.text),
                UNUSUAL * each.unusual + UNREVIEWED * each.unreviewed,
            )
            for each in readings
        ]
        chosen = None
        no_unit = session.case and session.case.mm_per_unit is None
        details = _NO_UNIT if no_unit else _LEGEND
        widgets.align_right(items := widgets.fill(self.list, rows), range(2, 3))
        for item, each in zip(items, readings, strict=True):
            usual = colours.quiet if each.unreviewed else colours.text
            for place in (2, 3):
                item.setForeground(place, QColor(colours.alert if each.unusual else usual))
            item.setToolTip(1, widgets.tip(each.measurement.name))
            if each.measurement.code == session.measured:
                chosen, details = item, details if no_unit else self._describe(each)
        self.details.setText(details)
        widgets.highlight(self.list, chosen)

    def _describe(self, reading: Reading) -> str:
        assert self._session.case
        lines = [reading.measurement.definition]
        if not reading.text:
            lines.append("Blank, because an end point is missing or only estimated.")
        if reading.unreviewed:
            lines.append("An end point is not reviewed.")
        if reading.unusual:
            lines.append(f"It is {flag(reading)}. {self._session.case.protocol.range_source}")
        return " ".join(lines)

    def _select(self, item: QTreeWidgetItem) -> None:
        self._session.select_measurement(item.text(0))
