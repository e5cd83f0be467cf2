"""Auto-placing in a child process, so that neither a crash nor a cancel there costs any work."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject, Signal

from facemark.app.placing import PlacingRequest, PlacingResult, predict, take_result, warm_up
from facemark.app.scan_cache import ScanCache
from facemark.errors import FacemarkError
from facemark.faults import explain
from facemark.placing.library import model_path
from facemark.study.case import Case
from facemark.workers.worker import CrashError
from facemark_gui.background import ChildProcess
from facemark_gui.session import Session


class Placer(QObject):
    """Works through the session's queue. Its process stays alive, with the model loaded."""

    placed = Signal(object)  # Case
    failed = Signal(object, str)  # Case, a sentence
    progressed = Signal(float, str)

    def __init__(self, session: Session, cache: ScanCache) -> None:
        super().__init__(session)
        self._session, self._cache = session, cache
        self.process = ChildProcess(self, self._fail)
        self.process.progressed.connect(self._pass_on)
        session.leaving.connect(self.stop)

    @property
    def queue(self) -> tuple[Case, ...]:
        return self._session.being_placed

    def add(self, cases: list[Case], *, urgent: bool = False) -> None:
        running, waiting = self.queue[:1], self.queue[1:]
        wanted = [*running, *cases, *waiting] if urgent else [*running, *waiting, *cases]
        self._session.being_placed = tuple(dict.fromkeys(wanted))
        if not running:
            self._start()

    def warm_up(self, model: str) -> None:
        """Loading a model takes longer than placing, so it is done while the scan is read."""
        with suppress(FacemarkError):  # no such model: the landmarks are placed by hand
            model_path(model)
            if not self.queue:
                self.process.call(partial(warm_up, model), lambda _: None)

    def stop(self) -> None:
        self.process.stop()
        self._session.being_placed = ()

    def _start(self) -> None:
        if self.queue:
            request = PlacingRequest.of(self.queue[0], self.queue[0].first_part)
            self.progressed.emit(0, "Starting")
            self.process.call(partial(predict, request, scans=self._cache), self._finish)

    def _finish(self, result: PlacingResult) -> None:
        """An error here goes to `_fail`."""
        case = self.queue[0]
        with self._session.together():
            take_result(case, case.first_part, result)
            self._go_on()
        self.placed.emit(case)

    def _fail(self, error: Exception) -> None:
        if not self.queue:  # while warming up; a request will meet the fault again
            return
        case = self.queue[0]
        lost = f"Placing stopped on {case.first_part.path.name}, perhaps for lack of memory."
        self.failed.emit(case, lost if isinstance(error, CrashError) else explain(error))
        self._go_on()

    def _go_on(self) -> None:
        self._session.being_placed = self.queue[1:]
        self._start()

    def _pass_on(self, fraction: float, text: str) -> None:
        if self.queue and text:
            self.progressed.emit(fraction, text)
