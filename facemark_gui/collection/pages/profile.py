"""The profile of one case."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QAction
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from facemark.analysis.profile.findings import CranialProfile, profile_of
from facemark.analysis.profile.reference import Reference, howells
from facemark.app.collection import CaseRow
from facemark.app.profiling import case_measurement_set, read_reference
from facemark.errors import FacemarkError
from facemark.faults import explain
from facemark.reports.profile_plots import Ink, likeness_plot, percentile_plot
from facemark_gui import theme, widgets
from facemark_gui.background import Background
from facemark_gui.collection.listing import CaseListing
from facemark_gui.collection.references import ReferenceChoice
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session
from facemark_gui.table import Table

_ZOOM = 1.4  # pixels to a unit of the plots


class ProfilePage(Panel):
    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        listing: CaseListing,
        reference: ReferenceChoice,
    ) -> None:
        super().__init__(session)
        self._listing, self._reference = listing, reference
        self.background = Background(self, lambda error: self._show(explain(error)))
        self._wanted: object = None
        self._read: dict[tuple[Path, int], Reference] = {}  # the last table, by its time of change
        self.list: Table[CaseRow] = Table(("Case",), lambda row: (row.case.name,), stretched=0)
        self.list.setFixedWidth(190)
        self.list.picked.connect(lambda row: setattr(listing, "selected", (row.case,)))
        self.verdict, self.warning = widgets.label(role="heading"), widgets.label(role="alert")
        self.text, self.source = widgets.label(), widgets.label(role="quiet")
        self.plots = QSvgWidget(), QSvgWidget()
        plots = widgets.row(*self.plots, widgets.STRETCH)
        for plot in self.plots:
            plots.setAlignment(plot, Qt.AlignmentFlag.AlignTop)
        own = widgets.action_button("Use your own reference…", actions["own_reference"])
        self._howells = widgets.action_button("Use Howells' crania", actions["howells"])
        top = widgets.row(self.verdict, self._howells, own)
        top.setStretch(0, 1)
        sheet = QWidget()
        sheet.setLayout(
            widgets.column(self.warning, self.text, self.source, plots, widgets.STRETCH)
        )
        scrolled = QScrollArea(widgetResizable=True)
        scrolled.setFrameShape(QFrame.Shape.NoFrame)
        scrolled.setWidget(sheet)
        self.setLayout(widgets.row(self.list, widgets.column(top, scrolled), margin=10))

    def refresh(self) -> None:
        row, table = self._listing.current, self._reference.table
        self.list.show_rows(self._listing.rows, row)
        self._howells.setVisible(bool(table))
        if (wanted := (row, table, theme.current())) == self._wanted:
            return
        self._wanted = wanted
        self.background.cancel()
        self._show("Working…" if row else "There is no case to profile.")
        if row:
            try:
                cranium = case_measurement_set(row.case)
            except FacemarkError as error:
                self._show(str(error))
                return
            self.background.run(lambda _: profile_of(cranium, self._sample(table)), self._show)

    def _sample(self, table: Path | None) -> Reference:
        if table is None:
            return howells()
        if (key := (table, table.stat().st_mtime_ns if table.exists() else 0)) not in self._read:
            self._read = {key: read_reference(table)}
        return self._read[key]

    def _show(self, profile: CranialProfile | str) -> None:
        """Or a sentence that stands in its place."""
        texts = [profile, "", "", ""] if isinstance(profile, str) else _texts(profile)
        for label, text in zip(
            (self.verdict, self.warning, self.text, self.source), texts, strict=True
        ):
            label.setText(text)
            label.setVisible(bool(text))
        colours = theme.current()
        for widget, plot in zip(self.plots, (percentile_plot, likeness_plot), strict=True):
            widget.hide()
            if isinstance(profile, CranialProfile) and profile.used:
                diagram = plot(profile, Ink(colours.text, colours.quiet, colours.line))
                widget.load(QByteArray(diagram.svg(self.font().family()).encode()))
                widget.setFixedSize(round(_ZOOM * diagram.width), round(_ZOOM * diagram.height))
                widget.show()


def _texts(profile: CranialProfile) -> list[str]:
    likeness = profile.on_likeness()
    warning, usual = (likeness, "") if profile.like_none else ("", likeness)
    text = "\n".join(filter(None, (profile.on_accuracy(), usual, " ".join(profile.remarks()))))
    return [
        f"{profile.specimen}. {profile.verdict()}",
        warning,
        text,
        profile.reference.description,
    ]
