"""Where the labels come from, and what is wrong with them."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QTreeWidgetItem, QWidget

from facemark.study.trainer.run import kept_out
from facemark_gui import widgets
from facemark_gui.trainer.pages.page import Page

if TYPE_CHECKING:
    from facemark_gui.window import Window

_OF_A_STUDY = "Only points that a person placed or confirmed are labels. A case may lack some."
_OF_A_FOLDER = "Each scan needs a landmark file of the same name beside it."
_CHOICE = 3  # the column


class CheckProgress(QWidget):
    """Shown while a check runs."""

    def __init__(self, window: "Window") -> None:
        super().__init__()
        self._bar, self._step = widgets.Bar(), widgets.label(wrap=False)
        self._bar.setFixedWidth(140)
        cancel = widgets.button("Cancel", window.data.cancel, "link")
        self.setLayout(widgets.row(self._bar, self._step, cancel))
        window.data.child.progressed.connect(self._show)
        window.session.changed.connect(lambda: self.setVisible(window.data.child.busy))

    def _show(self, fraction: float, text: str) -> None:
        self._bar.fill(fraction)
        self._step.setText(text)


class DataPage(Page):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._data = window.data
        self.source, self.protocol = QComboBox(), QComboBox()
        for box in (self.source, self.protocol):
            box.setMinimumWidth(260)
        self.imported = QCheckBox("Count imported points as labels")
        self.source.activated.connect(self._choose_source)
        self.protocol.activated.connect(self._choose)
        self.imported.clicked.connect(self._choose)
        self._rule, self.summary = widgets.label(role="quiet"), widgets.label(role="heading")
        self.list = widgets.table(("Case", "Landmarks", "Problem", "Leave out"), stretched=2)
        self.list.itemDoubleClicked.connect(self._show_selected)
        self.list.itemChanged.connect(self._decide)
        self.list.itemSelectionChanged.connect(self._enable_show)
        self._show = widgets.button("Show it in the workbench", self._show_selected)
        self._check = self._button("Check the data", "check_data")
        choices = widgets.row(
            *(widgets.label("Train from", wrap=False), self.source),
            *(widgets.label("  Protocol", wrap=False), self.protocol),
            *(self.imported, widgets.STRETCH),
        )
        onwards = widgets.button("Next: train", lambda: window.trainer.show_run(), "primary")
        buttons = widgets.row(
            self._check, self._show, CheckProgress(window), widgets.STRETCH, onwards
        )
        self._lay_out(choices, self._rule, self.summary, self.list, buttons, stretched=3)

    def refresh(self) -> None:
        data, study = self._data, self._session.study
        sources = [f"The open study{f', {study.path.stem}' if study else ''}"]
        sources += [f"The folder {data.folder.name}"] if data.folder else []
        widgets.offer(self.source, [*sources, "A folder…"], len(sources) - 1)
        self._names = [""] * bool(data.folder) + list(data.protocols)
        current = self._names.index(data.protocol.name) if data.protocol else 0
        widgets.offer(self.protocol, [name or "As in the files" for name in self._names], current)
        self.imported.setVisible(not data.folder)
        self._rule.setText(_OF_A_FOLDER if data.folder else _OF_A_STUDY)
        self.summary.setText(self._summary())

        rows = [(each.specimen, ", ".join(each.codes), each.text) for each in data.problems]
        states = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}
        self.list.blockSignals(True)
        for item, problem in zip(widgets.fill(self.list, rows), data.problems, strict=True):
            has_choice = problem.leave_out is not None
            state = states[bool(problem.leave_out)] if has_choice else None
            item.setData(_CHOICE, Qt.ItemDataRole.CheckStateRole, state)
            item.setText(_CHOICE, ("points" if problem.codes else "case") * has_choice)
            item.setToolTip(2, widgets.tip(problem.text))
        self.list.blockSignals(False)
        self._enable_show()

    def _summary(self) -> str:
        data = self._data
        if data.is_checked:
            usable = data.usable
            count, judged = len(usable.specimens), len(kept_out(usable))
            return (
                f"{usable.point_count} labels on {count} cases: {count - judged} to learn from, "
                f"{judged} kept out to judge on.{'' if data.problems else ' Nothing is wrong.'}"
            )
        labels = data.labels
        count_text = (
            f"{labels.point_count} labels on {len(labels.specimens)} cases. " if labels else ""
        )
        return count_text + ("Changed since the check." if data.problems else "Not checked yet.")

    def _choose_source(self, index: int) -> None:
        if index == 0:
            self._data.use_folder(None)
        elif index == self.source.count() - 1 and (
            folder := self._window.files.folder("Train from a folder")
        ):
            self._data.use_folder(folder)
        self.refresh()

    def _choose(self) -> None:
        self._data.protocol_name = self._names[self.protocol.currentIndex()] if self._names else ""
        self._data.imported = self.imported.isChecked()
        self._session.changed.emit()

    def _decide(self, item: QTreeWidgetItem) -> None:
        left_out = item.checkState(_CHOICE) is Qt.CheckState.Checked
        self._data.leave_out(self.list.indexOfTopLevelItem(item), left_out)

    def _enable_show(self) -> None:
        self._show.setEnabled(any(item.text(0) for item in self.list.selectedItems()))

    def _show_selected(self) -> None:
        for item in self.list.selectedItems():
            if (problem := self._data.problems[self.list.indexOfTopLevelItem(item)]).specimen:
                with self._session.reporting():
                    self._data.show(problem)
