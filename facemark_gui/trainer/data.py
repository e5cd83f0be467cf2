"""Choosing what to train on, and checking it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from facemark.anatomy.protocol import Protocol
from facemark.anatomy.space import Unit
from facemark.app.library import key_of
from facemark.app.training.checking import CasesCheck, Checked, FolderCheck
from facemark.app.training.folder import quick_stamps
from facemark.app.training.gathering import case_behind, gather, setup_for, take_labels
from facemark.errors import FacemarkError
from facemark.study.source import Source
from facemark.training.dataset import Dataset
from facemark.training.problems import Problem
from facemark_gui.background import ChildProcess
from facemark_gui.commands.opening import Opening
from facemark_gui.dialogs import ask
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.trainer.listing import Listing

_NO_LABELS = (
    "No case has a point that a person placed or confirmed. Review some cases in the workbench, "
    "count imported points, or train from a folder."
)


class TrainingData(Observable):
    folder = Observed[Path | None](None)  # None stands for the open study
    protocol_name = Observed("")  # for a folder, empty takes the names in its files
    unit = Observed[Unit | None](None)  # of a folder's meshes that state none
    imported = Observed(False)  # whether a study's imported points are labels
    latest = Observed[Checked | None](None)  # the latest check, which may be out of date

    def __init__(
        self, session: Session, listing: Listing, opening: Opening, parent: QWidget
    ) -> None:
        super().__init__(session)
        self._session, self._listing, self._opening, self._parent = (
            session,
            listing,
            opening,
            parent,
        )
        self._answered: FolderCheck | CasesCheck | None = None  # by `latest`
        self.child = ChildProcess(self, session.fail)
        self.child.busy_changed.connect(self.announce)
        session.leaving.connect(self._forget_study)

    @property
    def protocols(self) -> dict[str, Protocol]:
        """Those that can be chosen."""
        if self.folder:
            return self._listing.protocols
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
    def study_labels(self) -> Dataset[Source] | None:
        study, protocol = self._session.study, self.protocol
        if self.folder or not study or not protocol:
            return None
        return gather(study, protocol, imported=self.imported)

    @property
    def checked(self) -> Checked | None:
        """The latest check, if it holds for the data as they are now."""
        return self.latest if self.latest and self._answered == self._wanted() else None

    def use_folder(self, folder: Path | None) -> None:
        with self.together():
            self.child.stop()
            self.folder, self.protocol_name, self.unit, self.latest = folder, "", None, None

    def check(self, then: Callable[[Checked], object] = lambda _: None) -> None:
        if not (wanted := self._wanted()):
            raise FacemarkError(_NO_LABELS)

        def take(checked: Checked) -> None:
            self._answered = wanted
            self.latest = checked = checked.as_decided_in(self.latest or checked)
            then(checked)

        self._session.tell("")
        self.child.call(wanted, take)

    def leave_out(self, problem: Problem, left_out: bool) -> None:
        assert self.latest
        self.latest = self.latest.deciding(self.latest.problems.index(problem), leave_out=left_out)

    def show(self, problem: Problem) -> None:
        """Open the case in the workbench, facing the landmark."""
        study, face = self._session.study, partial(self._face, problem.codes)
        if self.folder:
            self._show_from_folder(problem.specimen, face)
        elif case := case_behind(study.cases if study else (), problem.specimen):
            self._opening.open_case(case, then=face)

    def _show_from_folder(self, name: str, then: Callable[[], object]) -> None:
        assert self.latest
        dataset = self.latest.dataset
        if not (example := next((each for each in dataset.examples if each.name == name), None)):
            raise FacemarkError(f"{name} could not be read with its points, so cannot be shown.")
        question = (
            f"To be shown, {name} and its points become a case of the open study. A correction "
            "there does not change the folder: export it over the landmark file, and check again."
        )
        if ask.agree(self._parent, "Show the case", question, "Add it to the study"):
            joined = partial(take_labels, example=example)
            path, setup = example.source.path, setup_for(dataset)
            self._opening.open_scan(path, setup=setup, joined=joined, then=then)

    def _face(self, codes: tuple[str, ...]) -> None:
        if codes and codes[0] in self._session.order:
            self._session.select(codes[0], follow=True)

    def _wanted(self) -> FolderCheck | CasesCheck | None:
        if self.folder:
            folder, models = self.folder.absolute(), self._listing.models
            return FolderCheck(folder, self.protocol, self.unit, quick_stamps(folder), models)
        if not ((labels := self.study_labels) and labels.examples and labels.protocol):
            return None
        return CasesCheck(labels, key_of(self._listing.suited_to(labels.protocol)))

    def _forget_study(self) -> None:
        if not self.folder:
            self.use_folder(None)
