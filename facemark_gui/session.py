"""What is open and selected. Panels and viewer show it, and every edit passes through it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Landmark
from facemark.anatomy.scan import Scan
from facemark.errors import FacemarkError
from facemark.faults import explain
from facemark.geometry.measurements import Reading, measure
from facemark.study.case import Case
from facemark.study.edits import Edit
from facemark.study.exports import describe
from facemark.study.sheet import MAIN, Sheet
from facemark.study.study import Study
from facemark_gui.viewer.mesh import Mesh


class Tab(Enum):
    WORKBENCH = "Workbench"
    TRAINER = "Trainer"


class Tone(Enum):
    NOTE = auto()
    WARNING = auto()
    ERROR = auto()


@dataclass(frozen=True)
class Message:
    """Stays above the viewer until it is dismissed, or replaced by one on the same topic."""

    text: str  # empty takes the topic's message away
    tone: Tone = Tone.NOTE
    topic: str = "outcome"
    buttons: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    closable: bool = True


@dataclass(frozen=True, eq=False)
class Shown:
    """A scan that is ready to draw and to pick on."""

    scan: Scan
    mesh: Mesh
    threshold: float | None = None  # as the user set it; None for the automatic one


class Session(QObject):
    changed = Signal()  # anything but a drag in progress; a view redraws what it shows
    dragged = Signal()
    stepped = Signal()  # the selection moved by key or list, so the camera should follow
    told = Signal(object)  # Message
    hinted = Signal(str)  # a passing remark

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.study: Study | None = None
        self.case: Case | None = None
        self.shown: Shown | None = None  # None while the case's scan is not loaded
        self.tab = Tab.WORKBENCH
        self.observer = MAIN
        self.selected: str | None = None  # a landmark's code
        self.measured: str | None = None  # a measurement's code
        self.doubtful_first = True
        self.loading = False
        self.being_placed: list[Case] = []
        self.dragging = False
        self._drag_position: np.ndarray | None = None

    @property
    def sheet(self) -> Sheet:
        assert self.case
        return self.case.sheet(self.observer)

    @property
    def blind(self) -> bool:
        return self.observer != MAIN

    @property
    def writable(self) -> bool:
        return self.study is not None and not self.study.read_only

    @property
    def viewing(self) -> bool:
        return self.shown is not None and not self.loading and not self.dragging

    @property
    def editable(self) -> bool:
        return self.viewing and self.writable

    @property
    def order(self) -> list[str]:
        """The codes as they are listed and stepped through."""
        if self.case is None:
            return []
        by_doubt = self.doubtful_first and not self.blind
        return list(self.case.review_order() if by_doubt else self.case.protocol.codes)

    @property
    def landmark(self) -> Landmark | None:
        landmarks = self.case.protocol.landmarks if self.case else ()
        return next((each for each in landmarks if each.code == self.selected), None)

    @property
    def position(self) -> np.ndarray | None:
        """Of the selected landmark, following a drag."""
        if self._drag_position is not None:
            return self._drag_position
        return self.sheet.position(self.selected) if self.selected else None

    def landmarks(self) -> LandmarkSet:
        """As they are on screen, following a drag."""
        assert self.case
        landmarks = self.case.landmarks(self.observer)
        if self._drag_position is not None and self.selected:
            landmarks.positions[landmarks.codes.index(self.selected)] = self._drag_position
        return landmarks

    def readings(self) -> list[Reading]:
        """Without a unit there is no length, but its line can still be drawn."""
        if not self.study or not self.case:
            return []
        scale = self.case.mm_per_unit
        readings = measure(self.landmarks(), self.study.measurements_of(self.case), scale or 1)
        return [r if scale or r.is_angle else replace(r, value=np.nan) for r in readings]

    def use(self, study: Study | None) -> None:
        old, self.study, self.observer = self.study, study, MAIN
        self.show(None)
        if old:
            old.close()

    def show(self, case: Case | None, shown: Shown | None = None) -> None:
        if case is not self.case:
            self.selected = self.measured = None
        self.case, self.shown = case, shown
        self.dragging, self._drag_position = False, None
        self.changed.emit()

    def observe_as(self, observer: str) -> None:
        self.observer, self.selected, self.measured = observer, None, None
        self.changed.emit()

    def select(self, code: str | None, *, follow: bool = False) -> None:
        self.end_drag(keep=False)
        self.selected = code
        self.changed.emit()
        if follow and code:
            self.stepped.emit()

    def select_measurement(self, code: str | None) -> None:
        self.measured = code
        self.changed.emit()

    def edit(self, change: Callable[[Sheet], Edit | None]) -> bool:
        """Apply a change to the open sheet. False if it could not be stored."""
        assert self.case
        stored = False
        with self.reporting():
            if edit := change(self.sheet):
                self.hinted.emit(f"Saved: {describe(edit, self.case.mm_per_unit)}")
            stored = True
        self.changed.emit()
        return stored

    def begin_drag(self) -> None:
        self.dragging = self.editable
        self.changed.emit()

    def drag_to(self, position: np.ndarray) -> None:
        if self.dragging:
            self._drag_position = position
            self.dragged.emit()

    def end_drag(self, *, keep: bool) -> None:
        """A whole drag is one edit."""
        if not self.dragging:
            return
        code, position = self.selected, self._drag_position
        self.dragging, self._drag_position = False, None
        if keep and code and position is not None:
            self.edit(lambda sheet: sheet.place(code, position))
        else:
            self.changed.emit()

    def tell(self, text: str, tone: Tone = Tone.NOTE, topic: str = "outcome") -> None:
        self.told.emit(Message(text, tone, topic))

    def fail(self, error: Exception) -> None:
        """Like `tell`, any thread may call this."""
        self.tell(explain(error), Tone.ERROR)

    def fail_later(self, error: Exception) -> None:
        """For an error from anywhere. A message resizes the view, which within a paint crashes."""
        QTimer.singleShot(0, self, partial(self.tell, explain(error), Tone.ERROR))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """A fault of the input or the disk in this block becomes a message."""
        try:
            yield
        except FacemarkError as error:
            self.fail(error)
