"""Auto-placing, and choosing and describing the model that does it."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from facemark.anatomy.landmarks import Status
from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError
from facemark.formats.protocols import shipped_protocol, shipped_protocol_names
from facemark.placing.library import ModelInfo, describe_model, shipped_models
from facemark.study.case import Case
from facemark_gui.dialogs import ask, sheets
from facemark_gui.placer import Placed, Placer
from facemark_gui.session import Message, Tone
from facemark_resources import EXAMPLE

if TYPE_CHECKING:
    from facemark_gui.window import Window

SKULL = "skull"
SKULL_NOTICE = (
    "The skull model is for non-commercial use only. Its labels are model-labelled, and neither "
    "they nor the landmark definitions have had a practitioner's check. Review every point."
)
_MOST_FAILURES_SHOWN = 4


class Placing(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self.failures: dict[Case, str] = {}
        self.chosen: tuple[Protocol, str] | None = None  # in the trainer, for the next scans
        self.placer = Placer(self, window.preferences.cache_folder)
        self.placer.placed.connect(self._take)
        self.placer.failed.connect(self._fail)
        self.placer.queue_changed.connect(self._follow_queue)

    def usual_model(self) -> tuple[Protocol, str]:
        """A new case follows the open one, or else the study's latest, unless told otherwise."""
        if self.chosen:
            return self.chosen
        cases = self._session.study.cases if self._session.study else []
        if case := self._session.case or next(reversed(cases), None):
            return case.protocol, case.model
        return shipped_protocol(SKULL), SKULL

    def open_example(self) -> None:
        def begin(case: Case) -> None:
            if not case.sheet().points:
                self._queue([case], urgent=True)

        self._window.opening.open_scan(
            EXAMPLE, model=(shipped_protocol(SKULL), SKULL), joined=begin
        )

    def place(self) -> None:
        assert self._session.case
        self._session.tell("", topic="placing")
        self._queue([self._session.case], urgent=True)

    def place_all(self) -> None:
        study = self._window.studies.writable_study()
        cases = [
            case
            for case in study.cases
            if case.model
            and not case.prediction
            and not all(map(case.sheet().is_settled, case.protocol.codes))
        ]
        idle = "No case is waiting for a model: each has its landmarks, or is placed by hand."
        self._session.tell("" if cases else idle, topic="added")
        self._queue(cases, urgent=False)

    def choose_model(self) -> None:
        case, study = self._session.case, self._window.studies.writable_study()
        assert case
        shelved = [each.key for each in self._window.library.models()]
        names = list(dict.fromkeys([*shelved, *shipped_protocol_names(), case.model]))
        by_hand = set(shipped_protocol_names()) - set(shipped_models())
        labels = [f"{n} (no model: place by hand)" if n in by_hand else Path(n).name for n in names]
        labels = [label or f"{case.protocol.name} (no model: place by hand)" for label in labels]
        labels.append("A model file…")
        question = f"The model for {case.name}, and for scans that you add next."
        chosen = ask.choice(self._window, "Model", question, labels, names.index(case.model))
        if chosen is None:
            return
        if chosen < len(names):
            model = names[chosen]
        elif path := self._window.files.existing("Choose a model", "Model (*.safetensors)"):
            model = str(path.absolute())
        else:
            return
        if model in shipped_protocol_names():
            protocol = shipped_protocol(model)
        else:
            protocol = describe_model(model).protocol if model else case.protocol
        self.chosen = None
        untouched = [each for each in study.cases if not each.sheet().log and each is not case]
        if untouched and ask.agree(
            self._window,
            "Model",
            f"Use it also for the {len(untouched)} other cases that have no landmarks yet?",
            "Use it for them",
        ):
            for each in untouched:
                study.use_model(each, protocol, model)
        self._session.show(None)
        self._window.opening.open_case(study.use_model(case, protocol, model))

    def show_card(self) -> None:
        model = self._session.case.model if self._session.case else self.usual_model()[1]
        if not model:
            raise FacemarkError("These landmarks are placed by hand: they have no model yet.")
        info = describe_model(model)
        notice = [SKULL_NOTICE] if model == SKULL else []
        sheets.show_text(self._window, "Model card", card_text(info), *notice)

    def show_notes(self) -> None:
        """What the model had to say about the open case."""
        case = self._session.case
        notes = case.prediction.notes if case and case.prediction else ()
        self._session.tell("" if self._session.blind else " ".join(notes), Tone.WARNING, "model")

    def _queue(self, cases: list[Case], *, urgent: bool) -> None:
        for case in cases:
            self.failures.pop(case, None)
        self.placer.add(cases, urgent=urgent)
        preferences = self._window.preferences
        if any(case.model == SKULL for case in cases) and not preferences.text("skull_notice"):

            def understood() -> None:
                preferences.set("skull_notice", "read")
                self._session.tell("", topic="terms")

            buttons = {"Model card": self.show_card, "Understood": understood}
            self._session.told.emit(Message(SKULL_NOTICE, Tone.WARNING, "terms", buttons, False))

    def _follow_queue(self) -> None:
        self._session.being_placed = self.placer.queue
        self._session.changed.emit()

    def _take(self, case: Case, placed: Placed) -> None:
        session = self._session
        try:
            if placed.facts.checksum != (case.facts.checksum or placed.facts.checksum):
                raise FacemarkError(f"{case.path.name} changed while it was being placed.")
            if set(placed.prediction.points).isdisjoint(case.protocol.codes):
                raise FacemarkError(f"The model no longer places the landmarks of {case.name}.")
            case.learn(placed.facts)
            kept = sum(point.settled for point in case.points().values())
            case.take_prediction(placed.prediction, placed.heat)
        except FacemarkError as error:
            self._fail(case, str(error))
            return
        session.changed.emit()
        if case is session.case and not session.blind:
            self._window.viewer.view.keep_standard_view()
            session.hinted.emit(_summary(case, kept))
            self.show_notes()

    def _fail(self, case: Case, cause: str) -> None:
        self.failures[case] = cause
        lines = [f"{each.name}: {text}" for each, text in self.failures.items()]
        if (more := len(lines) - _MOST_FAILURES_SHOWN) > 0:
            lines = [*lines[-_MOST_FAILURES_SHOWN:], f"{more} more are marked in the list."]
        self._session.tell("\n".join(lines), Tone.ERROR, "placing")


def card_text(info: ModelInfo) -> str:
    return f"{info.card.text()}\n\nSHA-256: {info.checksum}"


def _summary(case: Case, kept: int) -> str:
    statuses = [point.status for point in case.points().values() if not point.settled]
    counts = {
        "placed": len(statuses) - statuses.count(Status.MISSING),
        "of them doubtful": statuses.count(Status.DOUBTFUL),
        "not found": statuses.count(Status.MISSING),
        "of yours kept": kept,
    }
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)
