"""Auto-placing, and describing the model that does it."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtWidgets import QWidget

from facemark.app.cases import DEFAULT_MODEL, usual_setup
from facemark.app.library import Library
from facemark.app.placing import is_model, summary_of, waiting_cases
from facemark.app.scan_cache import ScanCache
from facemark.errors import FacemarkError
from facemark.placing.library import ModelInfo, describe_model
from facemark.study.case import Case
from facemark_gui.dialogs import sheets
from facemark_gui.notices import Tone
from facemark_gui.observable import Observable, Observed
from facemark_gui.placer import Placer
from facemark_gui.preferences import Preferences
from facemark_gui.session import Session

SKULL_NOTICE = (
    "The skull model is for non-commercial use only. Its labels are model-labelled, and neither "
    "they nor the landmark definitions have had a practitioner's check. Review every point."
)
_MOST_FAILURES_SHOWN = 4


class Placing(Observable):
    failures = Observed[Mapping[Case, str]]({})

    def __init__(
        self,
        session: Session,
        parent: QWidget,
        preferences: Preferences,
        cache: ScanCache,
        library: Library,
    ) -> None:
        super().__init__(session)
        self._session, self._parent, self._preferences = session, parent, preferences
        self.placer = Placer(session, cache, library)
        self.placer.placed.connect(self._show)
        self.placer.failed.connect(self._fail)
        session.leaving.connect(self._forget_failures)

    def place(self) -> None:
        assert self._session.case
        self._session.tell("", topic="placing")
        self.queue([self._session.case], urgent=True)

    def place_if_new(self, case: Case) -> None:
        if is_model(case.model) and not case.is_started and not self._session.blind:
            self.queue([case], urgent=True)

    def place_all(self) -> None:
        assert self._session.study
        cases = waiting_cases(self._session.study)
        idle = "No case is waiting for a model: each has its landmarks, or is placed by hand."
        self._session.tell("" if cases else idle, topic="added")
        self.queue(cases, urgent=False)

    def queue(self, cases: list[Case], *, urgent: bool) -> None:
        again = set(cases)
        self.failures = {case: why for case, why in self.failures.items() if case not in again}
        self.placer.add(cases, urgent=urgent)
        is_skull = any(case.model == DEFAULT_MODEL for case in cases)
        if is_skull and not self._preferences.text("skull_notice"):
            buttons = {"Model card": self.show_card, "Understood": self._understood}
            self._session.tell(SKULL_NOTICE, Tone.WARNING, "terms", buttons, closable=False)

    def show_card(self) -> None:
        case = self._session.case
        if not (model := case.model if case else usual_setup(self._session.study).model):
            raise FacemarkError("These landmarks are placed by hand: they have no model yet.")
        notice = [SKULL_NOTICE] if model == DEFAULT_MODEL else []
        sheets.show_text(self._parent, "Model card", card_text(describe_model(model)), *notice)

    def _understood(self) -> None:
        self._preferences.set("skull_notice", "read")
        self._session.tell("", topic="terms")

    def _forget_failures(self) -> None:
        self.failures = {}

    def _show(self, case: Case, by_another_model: bool) -> None:
        if by_another_model:
            model = Path(case.model).stem
            self._session.tell(f"{case.name} now uses the {model} model, which knows this scan.")
        if case is self._session.case and not self._session.blind:
            self._session.landmarked.emit()
            self._session.hint(summary_of(case))

    def _fail(self, case: Case, cause: str) -> None:
        self.failures = {**self.failures, case: cause}
        lines = [f"{each.name}: {text}" for each, text in self.failures.items()]
        if (more := len(lines) - _MOST_FAILURES_SHOWN) > 0:
            lines = [*lines[-_MOST_FAILURES_SHOWN:], f"{more} more are marked in the list."]
        self._session.tell("\n".join(lines), Tone.ERROR, "placing")


def card_text(info: ModelInfo) -> str:
    return f"{info.card.text()}\n\nSHA-256: {info.checksum}"
