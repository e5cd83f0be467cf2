"""Marking a landmark of one's own, and carrying what is marked to the other cases."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from facemark.anatomy.protocol import Landmark
from facemark.app import additions
from facemark.app.assigning import cases_of
from facemark.app.carrying.cases import (
    CarryingResult,
    awaits_example,
    carry_in_worker,
    plan_carrying,
    take_carried,
)
from facemark.app.placing import waiting_cases
from facemark.app.scan_cache import ScanCache
from facemark.errors import FacemarkError
from facemark.study.case import Case
from facemark.words import counted
from facemark_gui.background import ChildProcess
from facemark_gui.commands.placing import Placing
from facemark_gui.dialogs import ask
from facemark_gui.notices import Tone
from facemark_gui.session import Session

_TOPIC = "carrying"
_MOST_FAILURES_SHOWN = 4


class Carrying(QObject):
    """It runs in a child process, after any auto-placing, since that gives the anchors."""

    def __init__(
        self, session: Session, parent: QWidget, placing: Placing, cache: ScanCache
    ) -> None:
        super().__init__(session)
        self._session, self._parent, self._placing, self._cache = session, parent, placing, cache
        self._due: list[tuple[Case, bool]] = []  # each with whether all of its protocol are meant
        self._done, self._failures = set[int](), list[str]()
        self.process = ChildProcess(self, self._fail)
        self.process.reported.connect(self._take)
        self.process.busy_changed.connect(session.announce)
        placing.placer.placed.connect(self._complete)
        session.changed.connect(self._go_on)
        session.leaving.connect(self.stop)

    @property
    def busy(self) -> bool:
        return self.process.busy or bool(self._due)

    def add_landmark(self) -> None:
        session, question = self._session, "Its name. End it in _L or _R if it has a side."
        assert session.study and session.case
        if code := ask.text(self._parent, "New landmark", question, ""):
            additions.add_landmark(session.study, session.case, Landmark(code))
            session.select(code)

    def extend_skull(self) -> None:
        assert self._session.study and self._session.case
        additions.extend_skull(self._session.study, self._session.case)
        self.carry()

    def carry(self) -> None:
        study, case = self._session.study, self._session.case
        assert study and case
        waiting = [each for each in waiting_cases(study) if each.follows(case.protocol)]
        self._placing.queue(waiting, urgent=False)
        self._due = [(case, True)]
        self._tell("Carrying your points to the other cases…")
        self._go_on()

    def stop(self) -> None:
        self._due = []
        self.process.stop()
        self._session.tell("", topic=_TOPIC)

    def _complete(self, case: Case) -> None:
        """Auto-placing the extended skull includes what is carried from the example."""
        if awaits_example(case) and not any(is_all for _, is_all in self._due):
            self._due.append((case, False))
            self._go_on()

    def _go_on(self) -> None:
        session = self._session
        while self._due and not self.process.busy and not session.being_placed:
            case, is_all = self._due.pop(0)
            cases = cases_of(session.study, case.protocol) if is_all else []
            try:
                plan = plan_carrying(cases, cases or [case])
            except FacemarkError as error:
                session.tell(str(error), Tone.WARNING, _TOPIC)
            else:
                self._done, self._failures = set(), []
                task = partial(carry_in_worker, plan, self._cache)
                self.process.call(task, partial(self._finish, is_all))

    def _take(self, result: CarryingResult) -> None:
        cases = self._session.study.cases if self._session.study else []
        if case := next((each for each in cases if each.key == result.of.case_key), None):
            try:
                take_carried(case, result)
                self._done.add(case.key)
                self._session.hint(f"Carried points to {case.name}.")
            except FacemarkError as error:
                self._failures.append(f"{case.name}: {error}")

    def _finish(self, is_all: bool, _: None) -> None:
        count, failures = len(self._done), self._failures
        lines = [f"Carried points to {counted(count, 'case')}. Review them like any other."]
        lines += failures[:_MOST_FAILURES_SHOWN]
        if (more := len(failures) - _MOST_FAILURES_SHOWN) > 0:
            lines.append(f"{more} more could not be done.")
        if is_all or failures:
            self._session.tell("\n".join(lines), Tone.ERROR if failures else Tone.NOTE, _TOPIC)

    def _fail(self, error: Exception) -> None:
        self._session.tell("", topic=_TOPIC)
        self._session.fail(error)

    def _tell(self, text: str) -> None:
        self._session.tell(text, Tone.NOTE, _TOPIC, {"Stop": self.stop}, closable=False)
