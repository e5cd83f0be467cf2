"""A row for each case, with its fields and its measurements."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QTreeView

from facemark.anatomy.landmarks import Status
from facemark.app.collection import ID, TO_REVIEW, CaseRow, measurement_codes
from facemark.formats.measurement_table import flag
from facemark.study.case import Case
from facemark_gui import theme, widgets
from facemark_gui.collection.listing import CaseListing
from facemark_gui.panels.panel import Panel
from facemark_gui.session import Session
from facemark_gui.table import Cell, TableModel
from facemark_gui.turns import Turns

_WIDEST = 220  # pixels, for a column
_KEY = (
    "Millimetres or degrees. Grey is unreviewed, ? is doubtful, ! is unusual, and † is "
    "reconstructed. A double click opens a case."
)


class CasesPage(Panel):
    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        listing: CaseListing,
        open_case: Callable[[Case, str | None], object],
    ) -> None:
        super().__init__(session)
        self._listing, self._open_case = listing, open_case
        self._fields: list[str] = []
        self._codes: list[str] = []
        self._model: TableModel[CaseRow] = TableModel(self, (), self._cells, ())
        self._is_filling = False
        self.table = table = QTreeView(rootIsDecorated=False, uniformRowHeights=True)
        table.setSelectionMode(QTreeView.SelectionMode.ExtendedSelection)
        table.doubleClicked.connect(self._open)
        header = table.header()
        header.setSectionsClickable(True)
        header.setSectionsMovable(False)
        header.setResizeContentsPrecision(0)  # by the rows on screen
        header.setMaximumSectionSize(_WIDEST)
        header.setStretchLastSection(False)
        header.sectionClicked.connect(lambda column: listing.sort_by(self._headings[column]))
        self._ahead = Turns(self)
        buttons = (
            widgets.action_button("Paste details", actions["paste_fields"]),
            widgets.action_button("Import details…", actions["import_fields"]),
            widgets.action_button("Export…", actions["export"], "primary"),
        )
        foot = widgets.row(widgets.label(_KEY, "quiet"), *buttons)
        foot.setStretch(0, 1)
        self.setLayout(widgets.column(table, foot, margin=10))

    def refresh(self) -> None:
        study, rows = self._session.study, self._listing.rows
        is_new = rows is not self._model.rows and rows != self._model.rows
        columns = study.field_names if study else [], measurement_codes(rows) or self._codes
        self._is_filling = True
        if columns != (self._fields, self._codes) or not self.table.model():
            self._fields, self._codes = columns
            numbers = {1, *range(2 + len(self._fields), len(self._headings))}
            titles = [
                each[0].upper() + each[1:] for each in self._headings[: 2 + len(self._fields)]
            ]
            self._model.deleteLater()
            self._model = TableModel(self, [*titles, *self._codes], self._cells, numbers)
            self.table.setModel(self._model)
            self.table.selectionModel().selectionChanged.connect(self._select)
            is_new = True
        self._model.set_rows(rows)
        self.table.viewport().update()
        self._show_order()
        self._show_selection(rows)
        self._is_filling = False
        if is_new:
            self._fit_columns()
            # So that sorting by a measurement finds every case measured.
            self._ahead.run(row.readings for row in rows if self.isVisible())

    @property
    def _headings(self) -> list[str]:
        return [ID, TO_REVIEW, *self._fields, *self._codes]

    def _cells(self, row: CaseRow) -> list[Cell | str]:
        colours, fields = theme.current(), row.case.fields
        cells: list[Cell | str] = [Cell(row.case.name, tip=row.case.name), str(row.to_review or "")]
        texts = (fields.get(name, "") for name in self._fields)
        cells += [Cell(" ".join(text.split()), tip=text) for text in texts]
        for code in self._codes:
            if not (each := row.readings.get(code)):
                cells.append("")
                continue
            is_doubtful = each.status is Status.DOUBTFUL
            signs = "?" * is_doubtful + "!" * each.unusual + "†" * each.reconstructed
            colour = colours.alert if signs.strip("†") else colours.quiet * each.unreviewed
            tip = "; ".join(filter(None, [f"{code}: {each.status}", each.reason, flag(each)]))
            cells.append(Cell(f"{signs} {each.value:.1f}".strip(), colour, tip))
        return cells

    def _fit_columns(self) -> None:
        width, words = self.fontMetrics().horizontalAdvance, 2 + len(self._fields)
        for column, heading in enumerate(self._headings):
            wanted = self.table.sizeHintForColumn(column) if column < words else width("?!† 000.0")
            self.table.setColumnWidth(column, max(wanted + 14, width(heading) + 30))

    def _show_order(self) -> None:
        column, descends = self._listing.order or ("", False)
        self.table.header().setSortIndicatorShown(column in self._headings)
        if column in self._headings:
            way = Qt.SortOrder.DescendingOrder if descends else Qt.SortOrder.AscendingOrder
            self.table.header().setSortIndicator(self._headings.index(column), way)

    def _show_selection(self, rows: list[CaseRow]) -> None:
        selected, selection = set(self._listing.selected), QItemSelection()
        wanted = [place for place, row in enumerate(rows) if row.case in selected]
        if wanted != self._selected_rows():
            for place in wanted:
                selection.select(self._model.index(place, 0), self._model.index(place, 0))
            flags = QItemSelectionModel.SelectionFlag
            self.table.selectionModel().select(selection, flags.ClearAndSelect | flags.Rows)

    def _selected_rows(self) -> list[int]:
        selection = self.table.selectionModel().selection()
        ranges = map(selection.at, range(selection.count()))
        return sorted({row for each in ranges for row in range(each.top(), each.bottom() + 1)})

    def _select(self) -> None:
        if not self._is_filling:
            self._listing.selected = tuple(self._model.rows[r].case for r in self._selected_rows())

    def _open(self, index: QModelIndex) -> None:
        self._open_case(self._model.rows[index.row()].case, None)
