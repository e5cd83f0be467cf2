"""Pages to read: the model's card, the shortcuts and the comparison of observers."""

from collections.abc import Mapping, Sequence
from math import isnan, nan

from PySide6.QtWidgets import QGridLayout, QPlainTextEdit, QWidget

from facemark.analysis.agreement import technical_error
from facemark.app.observers import Agreement
from facemark_gui import widgets
from facemark_gui.dialogs.ask import Dialog
from facemark_gui.table import Table


def show_text(parent: QWidget, title: str, text: str, *notices: str) -> None:
    page = QPlainTextEdit(text, readOnly=True)
    page.setMinimumSize(620, 400)
    Dialog(parent, title, "").run(*(widgets.label(each, "alert") for each in notices), page)


def show_shortcuts(parent: QWidget, groups: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    """Groups of (keys, what they do), in three columns."""
    columns = [QGridLayout() for _ in range(3)]
    for title, entries in sorted(groups.items(), key=lambda group: -len(group[1])):
        grid = min(columns, key=QGridLayout.rowCount)
        heading = widgets.label(title, "heading")
        heading.setContentsMargins(0, 8, 0, 2)
        grid.addWidget(heading, grid.rowCount(), 0, 1, 2)
        grid.setVerticalSpacing(3)
        for keys, meaning in entries:
            row = grid.rowCount()
            grid.addWidget(widgets.label(keys, "quiet", wrap=False), row, 0)
            grid.addWidget(widgets.label(meaning, wrap=False), row, 1)
    layout = widgets.row(*(widgets.column(grid, widgets.STRETCH) for grid in columns))
    layout.setSpacing(24)
    Dialog(parent, "Keys and mouse", "").run(layout)


def show_comparison(parent: QWidget, rows: Sequence[Agreement], observer: str, case: str) -> bool:
    """Whether the user wants it as a file."""
    headers: tuple[str, ...] = (
        "",
        "Kind",
        "Difference in this case",
        "Cases",
        "TEM",
        "Published TEM",
    )
    headers += ("Relative TEM", "ICC")

    def cells(row: Agreement) -> tuple[str, ...]:
        here, count = _figure(row.differences.get(case, nan), row.unit), len(row.differences)
        errors = _figure(row.tem, row.unit), _figure(row.published_tem, row.unit)
        icc = "" if isnan(row.icc) else f"{row.icc:.3f}"
        return row.code, row.kind, here, str(count), *errors, _figure(row.relative_tem, "%"), icc

    table = Table(headers, cells, stretched=0, right=range(2, len(headers)))
    table.show_rows(rows)
    table.setMinimumSize(780, 380)
    gaps = [gap for row in rows if row.kind == "landmark" for gap in row.differences.values()]
    summary = (
        f"{observer} against the first observer. All landmarks (N = {len(gaps)}): "
        f"mean distance {sum(gaps) / len(gaps):.2f} mm, TEM {technical_error(gaps):.2f} mm."
    )
    method = (
        "TEM is the technical error of measurement, √(Σd² / 2N), over the N cases that both "
        "observers landmarked. For a landmark, d is the distance between the two points. The "
        "published TEM is that between four observers with calipers on 50 skulls. ICC is the "
        "intraclass correlation for absolute agreement, ICC(2,1), and needs three cases."
    )
    dialog = Dialog(parent, "Compare observers", "Export CSV…")
    dialog.no.setText("Close")
    return dialog.run(widgets.label(summary, "heading"), table, widgets.label(method, "quiet"))


def _figure(value: float, unit: str) -> str:
    return "" if isnan(value) else f"{value:.2f} {unit}"
