"""Choosing what to train on, and checking it."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Protocol
from facemark.cli.child import Json
from facemark.errors import FacemarkError
from facemark.study.case import Case
from facemark.study.edits import Point
from facemark.study.trainer.dataset import Dataset, study_labels
from facemark.study.trainer.problems import Problem, cleaned
from facemark_gui.child import Child
from facemark_gui.dialogs import ask
from facemark_gui.trainer import WORKER

if TYPE_CHECKING:
    from facemark_gui.window import Window

_NO_LABELS = (
    "No case has a point that a person placed or confirmed. Review some cases in the workbench, "
    "count imported points, or train from a folder."
)


class Data:
    def __init__(self, window: "Window") -> None:
        self._window, self._session = window, window.session
        self.child = Child(window, WORKER)
        self.folder: Path | None = None  # None stands for the open study
        self.imported = False  # whether a study's imported points are labels
        self.protocol_name = ""  # for a folder, empty takes the names in its files
        self.problems: list[Problem] = []
        self._read: Dataset | None = None  # by the latest check, which answered this request:
        self._request: Json | None = None

    @property
    def protocols(self) -> dict[str, Protocol]:
        """Those that can be chosen."""
        if self.folder:
            return self._window.protocols.listed
        cases = self._session.study.cases if self._session.study else []
        return {case.protocol.name: case.protocol for case in cases}

    @property
    def protocol(self) -> Protocol | None:
        protocols = self.protocols
        if self.folder or self.protocol_name in protocols:
            return protocols.get(self.protocol_name)
        if self._session.case:
            return protocols.get(self._session.case.protocol.name)
        return next(reversed(protocols.values()), None)

    @property
    def labels(self) -> Dataset | None:
        """The study's as they are now, or the folder's once it has been checked."""
        study, protocol = self._session.study, self.protocol
        if self.folder:
            return self._read if self.is_checked else None
        return (
            study_labels(study.cases, protocol, imported=self.imported)
            if study and protocol
            else None
        )

    @property
    def is_checked(self) -> bool:
        """Whether the latest check holds for the data as they are now."""
        return self._request is not None and self._request == self._wanted()

    @property
    def usable(self) -> Dataset:
        assert self._read
        return cleaned(self._read, self.problems)

    @property
    def provenance(self) -> str:
        """For the model's card, which may leave the lab and so names no case."""
        if self.folder:
            return "Read from a folder of landmark files."
        text = f"Placed or confirmed by a person in Facemark{', or imported' * self.imported}."
        if confirmed := sum(each.confirmed for each in self.usable.specimens):
            text += f" Up to {confirmed} of them are a model's points, confirmed unchanged."
        return text

    def use_folder(self, folder: Path | None) -> None:
        self.cancel()
        self.folder, self.protocol_name, self.problems, self._request = folder, "", [], None
        self._session.changed.emit()

    def cancel(self) -> None:
        self.child.stop()
        self._session.changed.emit()

    def check(self, then: Callable[[], object] = lambda: None) -> None:
        if not (request := self._wanted()):
            raise FacemarkError(_NO_LABELS)

        def checked(answer: Json) -> None:
            with self._session.reporting():
                if "error" in answer:
                    raise FacemarkError(answer["error"])
                self._read, self._request = Dataset.from_json(answer["dataset"]), request
                self._take(list(map(Problem.from_json, answer["problems"])))
                then()
            self._session.changed.emit()

        self._session.tell("")
        self.child.ask(request, checked, "The check stopped, perhaps for lack of memory.")
        self.child.progressed.emit(0, "Starting the check")
        self._session.changed.emit()

    def leave_out(self, row: int, left_out: bool) -> None:
        self.problems[row] = replace(self.problems[row], leave_out=left_out)
        self._session.changed.emit()

    def show(self, problem: Problem) -> None:
        """Open the case in the workbench, facing the landmark."""
        window, study = self._window, self._session.study
        code = next(iter(problem.codes), None)
        if self.folder:
            self._show_from_folder(problem.specimen, code)
        elif (
            case := next((c for c in study.cases if c.name == problem.specimen), None)
            if study
            else None
        ):
            window.show_workbench()
            window.opening.open_case(case, then=lambda: self._face(code))

    def _show_from_folder(self, name: str, code: str | None) -> None:
        dataset = self._read
        assert dataset
        if not (specimen := next((each for each in dataset.specimens if each.name == name), None)):
            raise FacemarkError(f"{name} could not be read with its points, so cannot be shown.")
        question = (
            f"To be shown, {name} and its points become a case of the open study. A correction "
            "there does not change the folder: export it over the landmark file, and check again."
        )

        def take(case: Case) -> None:
            points = {c: Point(Status.IMPORTED, at) for c, at in specimen.points.items()}
            case.sheet().take_import(points)

        if ask.agree(self._window, "Show the case", question, "Show it"):
            model = (replace(dataset.protocol, name=dataset.protocol.name or "folder"), "")
            self._window.opening.open_scan(
                specimen.source.path, model=model, joined=take, then=lambda: self._face(code)
            )

    def _face(self, code: str | None) -> None:
        if code in self._session.order:
            self._session.select(code, follow=True)

    def _take(self, problems: list[Problem]) -> None:
        """What the user decided about a problem holds as long as the problem does."""
        decided = {replace(each, leave_out=None): each for each in self.problems}
        self.problems = [decided.get(replace(each, leave_out=None), each) for each in problems]

    def _wanted(self) -> Json | None:
        if self.folder:
            known = self.protocol and msgspec.to_builtins(self.protocol)
            folder = str(self.folder.absolute())
            return {"task": "check", "folder": folder, "protocol": known, "stamps": _stamps(folder)}
        labels = self.labels
        return (
            {"task": "check", "dataset": labels.to_json()} if labels and labels.specimens else None
        )


def _stamps(folder: str) -> dict[str, int]:
    """They differ once a file has been corrected, so that no run starts on its old points."""
    with suppress(OSError), os.scandir(folder) as entries:  # the check then names the fault
        return {entry.name: entry.stat(follow_symlinks=False).st_mtime_ns for entry in entries}
    return {}
