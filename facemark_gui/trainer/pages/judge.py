"""The new model's errors, beside those of the model that it started from."""

from collections.abc import Sequence
from math import isnan
from typing import TYPE_CHECKING

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTreeWidget

from facemark.study.trainer.run import Plan
from facemark.study.trainer.verdict import Row, Verdict
from facemark_gui import theme, widgets
from facemark_gui.trainer.pages.page import Page, beside

if TYPE_CHECKING:
    from facemark_gui.window import Window

_NOTABLE_MM = 0.05  # a smaller change is drawn quietly
_FEW_CASES = 5


class JudgePage(Page):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self.summary, self._notes = widgets.label(role="heading"), widgets.label(role="quiet")
        self.by_landmark, self.by_case = (
            widgets.table((first, "Labels", "Before", "New", "Change"), stretched=0)
            for first in ("Landmark", "Case")
        )
        buttons = widgets.row(
            widgets.STRETCH,
            self._button("Discard…", "discard"),
            self._button("Adopt this model", "adopt", "primary"),
        )
        tables = beside(self.by_landmark, self.by_case, (1, 1))
        self._lay_out(self.summary, self._notes, tables, buttons, stretched=2)

    def refresh(self) -> None:
        plan, verdict = self._window.training.plan, self._window.training.verdict
        waiting = "When a training ends, its errors on the cases kept out of it appear here."
        self.summary.setText(_summary(plan, verdict) if plan and verdict else waiting)
        self._notes.setText(" ".join(_notes(plan, verdict)) if plan and verdict else "")
        has_base = bool(verdict and verdict.base)
        _fill(self.by_landmark, verdict.by_landmark() if verdict else [], has_base)
        _fill(self.by_case, verdict.by_case() if verdict else [], has_base)


def _summary(plan: Plan, verdict: Verdict) -> str:
    if not verdict.specimens:
        return f"{plan.name} is trained, but untested: too few cases to keep one out."
    total, count = verdict.overall(), len(verdict.specimens)
    text = (
        f"Mean error on {count} case{'s' * (count > 1)} kept out of training: "
        f"{_error(total.new_mm, total.new_missed)} with {plan.name}"
    )
    before = _error(total.base_mm, total.base_missed)
    if not before:
        return f"{text}."
    change = f" On the points that both placed: {total.change_mm:+.2f} mm."
    return f"{text}, {before} with {verdict.base}.{'' if isnan(total.change_mm) else change}"


def _notes(plan: Plan, verdict: Verdict) -> list[str]:
    notes = []
    if verdict.base:
        notes.append("The worst changes come first.")
    if 0 < len(verdict.specimens) < _FEW_CASES:
        notes.append("So few cases give only a rough idea.")
    judged = [each for each in plan.dataset.specimens if each.name in verdict.specimens]
    if verdict.base and (confirmed := sum(each.confirmed for each in judged)):
        notes.append(
            f"{confirmed} of these labels were placed by a model and confirmed unchanged, which "
            "flatters that model."
        )
    return notes


def _fill(table: QTreeWidget, rows: Sequence[Row], has_base: bool) -> None:
    def badness(row: Row) -> tuple[int, float]:
        figure = row.new_mm if isnan(row.change_mm) else row.change_mm
        return row.new_missed - row.base_missed, 0 if isnan(figure) else figure

    rows, colours = sorted(rows, key=badness, reverse=True), theme.current()
    cells = [
        (
            *(row.name, str(row.points)),
            *(_error(row.base_mm, row.base_missed), _error(row.new_mm, row.new_missed)),
            "" if isnan(row.change_mm) else f"{row.change_mm:+.2f} mm",
        )
        for row in rows
    ]
    items = widgets.fill(table, cells)
    widgets.align_right([table.headerItem(), *items], range(1, 5))
    table.header().setMinimumSectionSize(90)
    for item, row in zip(items, rows, strict=True):
        colour = colours.alert if row.change_mm > 0 else colours.accent
        item.setForeground(4, QColor(colour if abs(row.change_mm) > _NOTABLE_MM else colours.quiet))
    for place in (2, 4):
        table.setColumnHidden(place, not has_base)


def _error(mean_mm: float, missed: int) -> str:
    if isnan(mean_mm):
        return "not found" * bool(missed)
    return f"{mean_mm:.2f} mm" + f" ({missed} not found)" * bool(missed)
