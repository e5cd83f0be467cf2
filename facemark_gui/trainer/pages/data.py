"""Where the labels come from, and what is wrong with them."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox, QComboBox

from facemark.anatomy.space import Unit
from facemark.training.dataset import Dataset
from facemark.training.problems import Problem, Remedy
from facemark.words import counted
from facemark_gui import widgets
from facemark_gui.dialogs.files import Files
from facemark_gui.session import Session
from facemark_gui.table import Cell, Table
from facemark_gui.trainer.data import TrainingData
from facemark_gui.trainer.pages.check_progress import CheckProgress
from facemark_gui.trainer.pages.page import Actions, Page

_OF_A_STUDY = "Only points that a person placed or confirmed are labels. A case may lack some."
_OF_A_FOLDER = "Each scan needs a landmark file of the same name beside it."
_UNITS = {
    None: "Work out the unit",
    Unit.MM: "Meshes are in millimetres",
    Unit.CM: "Meshes are in centimetres",
    Unit.M: "Meshes are in metres",
}


class DataPage(Page):
    def __init__(
        self,
        session: Session,
        actions: Actions,
        data: TrainingData,
        files: Files,
        go_on: Callable[[], object],
    ) -> None:
        super().__init__(session, actions)
        self._data, self._files = data, files
        self.source, self.protocol, self.unit = QComboBox(), QComboBox(), QComboBox()
        for box in (self.source, self.protocol):
            box.setMinimumWidth(260)
        self.imported = QCheckBox("Count imported points as labels")
        self.source.activated.connect(self._choose_source)
        for signal in (self.protocol.activated, self.unit.activated, self.imported.clicked):
            signal.connect(self._choose)
        self._rule, self.summary = widgets.label(role="quiet"), widgets.label(role="heading")
        self.list = Table(("Case", "Landmarks", "Finding", "Leave out"), _cells, stretched=2)
        self._selected: Problem | None = None
        self.list.picked.connect(self._select)
        self.list.doubleClicked.connect(self._show_selected)
        self.list.toggled.connect(data.leave_out)
        self._show = widgets.button("Show it in the workbench", self._show_selected)
        choices = widgets.row(
            *(widgets.label("Train from", wrap=False), self.source),
            *(widgets.label("  Protocol", wrap=False), self.protocol),
            *(self.imported, self.unit, widgets.STRETCH),
        )
        buttons = widgets.row(
            *(self._button("Check the data", "check_data"), self._show, CheckProgress(data.child)),
            *(widgets.STRETCH, widgets.button("Next: train", go_on, "primary")),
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
        widgets.offer(self.unit, list(_UNITS.values()), list(_UNITS).index(data.unit))
        self.unit.setVisible(bool(data.folder))
        self.imported.setVisible(not data.folder)
        self._rule.setText(_OF_A_FOLDER if data.folder else _OF_A_STUDY)
        self.summary.setText(self._summary())
        problems = data.latest.problems if data.latest else ()
        self._select(self._selected if self._selected in problems else None)
        self.list.show_rows(problems, self._selected)

    def _summary(self) -> str:
        data = self._data
        if checked := data.checked:
            finding = "" if checked.problems else " Nothing wrong was found."
            return f"{_counts(checked.usable)} will be used.{finding}"
        counts = f"{_counts(labels)}. " if (labels := data.study_labels) else ""
        return counts + ("Changed since the check." if data.latest else "Not checked yet.")

    def _choose_source(self, index: int) -> None:
        if index == 0:
            self._data.use_folder(None)
        elif index == self.source.count() - 1 and (
            folder := self._files.folder("Train from a folder")
        ):
            self._data.use_folder(folder)
        self.refresh()

    def _choose(self) -> None:
        with self._data.together():
            self._data.protocol_name = (
                self._names[self.protocol.currentIndex()] if self._names else ""
            )
            self._data.unit = list(_UNITS)[self.unit.currentIndex()]
            self._data.imported = self.imported.isChecked()

    def _select(self, problem: Problem | None) -> None:
        self._selected = problem
        self._show.setEnabled(bool(problem and problem.specimen))

    def _show_selected(self) -> None:
        if self._selected and self._selected.specimen:
            with self._session.reporting():
                self._data.show(self._selected)


def _counts(dataset: Dataset) -> str:
    return f"{counted(dataset.label_count, 'label')} on {counted(dataset.specimen_count, 'case')}"


def _cells(problem: Problem) -> list[Cell | str]:
    what = ("the point", "both points")[len(problem.codes) > 1] if problem.codes else "the case"
    choice = Cell("always" if problem.remedy is Remedy.UNUSABLE else "")
    if problem.is_open_to_choice:
        choice = Cell(what, checked=problem.remedy is Remedy.LEAVE_OUT)
    finding = Cell(problem.text, tip=problem.text)
    return [problem.specimen, ", ".join(problem.codes), finding, choice]
