"""What is open and selected. Panels and viewer show it, and follow its changes and the study's."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from enum import Enum
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Landmark
from facemark.app.editing import move_point
from facemark.app.exports import live_readings
from facemark.app.parts.specimen import is_same_layout, layout_of
from facemark.app.record import describe_edit
from facemark.app.review import Order, Route, by_attention, ordered_codes
from facemark.geometry.measurements import Reading
from facemark.study.case import Case
from facemark.study.edits import Edit
from facemark.study.log import MAIN
from facemark.study.sheet import Sheet
from facemark.study.study import Study
from facemark_gui.loaded import JoinedScan, LoadedScan, arranged
from facemark_gui.notices import Notifier, Tone
from facemark_gui.observable import Observed
from facemark_gui.sketch import Sketch, Tool


class Tab(Enum):
    WORKBENCH = "Workbench"
    COLLECTION = "Collection"
    TRAINER = "Trainer"


class Session(Notifier):
    """`changed` is for anything but a drag in progress; a view then redraws what it shows."""

    dragged = Signal()
    stepped = Signal()  # the selection moved by key or list, so the camera should follow
    landmarked = Signal()  # the open case's landmarks came from a model or a file
    sent_on = Signal(object, str)  # the review goes on in this other Case, at this landmark
    leaving = Signal()  # the study is about to close

    study = Observed[Study | None](None)
    case = Observed[Case | None](None)
    shown = Observed[LoadedScan | None](None)  # None while the case's scan is not loaded
    hidden_parts = Observed(frozenset[int]())  # out of sight only: every result still has them
    tab = Observed(Tab.WORKBENCH)
    observer = Observed(MAIN)
    selected = Observed[str | None](None)  # a landmark's code
    measured = Observed[str | None](None)  # a measurement's code
    sorting = Observed(Order.DOUBT)
    route = Observed(Route.CASE)
    case_ranks = Observed[Mapping[Case, int]]({})  # empty for the order in which they were added
    loading = Observed(False)
    being_placed = Observed[tuple[Case, ...]](())  # the first is running
    dragging = Observed(False)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._drag_position: np.ndarray | None = None
        self.shows_stand_in: Callable[[], bool] = lambda: False  # the 3D view answers this
        self.sketch = Sketch(self)
        self.sketch.changed.connect(self.announce)
        self.changed.connect(self.sketch.outdate)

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
    def is_waiting(self) -> bool:
        """Whether the user waits for a scan or its landmarks. Other slow work then gives way."""
        return self.loading or self.case in self.being_placed[:1]

    @property
    def editable(self) -> bool:
        return self.viewing and self.writable

    @property
    def fully_editable(self) -> bool:
        """A second observer edits only their own points, and never the scan or the protocol."""
        return self.editable and not self.blind

    @property
    def order(self) -> list[str]:
        """The codes as they are listed and stepped through."""
        if self.case is None:
            return []
        hides_doubt = self.blind and self.sorting is Order.DOUBT
        return ordered_codes(self.case, Order.PROTOCOL if hides_doubt else self.sorting)

    @property
    def cases(self) -> list[Case]:
        """Likewise. Ranks are given once, so that the list holds still during a review."""
        cases, ranks = self.study.cases if self.study else [], self.case_ranks
        return sorted(cases, key=lambda case: ranks.get(case, len(ranks))) if ranks else cases

    @property
    def landmark(self) -> Landmark | None:
        landmarks = self.case.protocol.landmarks if self.case else ()
        return next((each for each in landmarks if each.code == self.selected), None)

    @property
    def selected_part(self) -> int | None:
        point = self.sheet.points.get(self.selected) if self.selected else None
        return point.part if point and point.position else None

    @property
    def keeps_to_surface(self) -> bool:
        """Whether the selected landmark does. An estimate stands for bone that is not there."""
        landmark, point = self.landmark, self.sheet.points.get(self.selected or "")
        is_estimate = point is not None and point.status is Status.ESTIMATED
        return landmark is not None and landmark.on_surface and not is_estimate

    @property
    def position(self) -> np.ndarray | None:
        """Of the selected landmark, following a drag."""
        if self._drag_position is not None:
            return self._drag_position
        return self.sheet.position(self.selected) if self.selected else None

    def landmarks(self, codes: Sequence[str] | None = None) -> LandmarkSet:
        """As they are on screen, following a drag."""
        assert self.case
        landmarks = self.case.landmarks(self.observer, codes)
        if self._drag_position is not None and self.selected:
            landmarks.positions[landmarks.codes.index(self.selected)] = self._drag_position
        return landmarks

    def visible_landmarks(self, observer: str | None = None) -> LandmarkSet:
        """As they are stored, with those on hidden parts missing."""
        assert self.case
        landmarks = self.case.landmarks(self.observer if observer is None else observer)
        if not self.hidden_parts:
            return landmarks
        return landmarks.on_parts({part.number for part in self.case.parts} - self.hidden_parts)

    def readings(self) -> list[Reading]:
        case = self.case
        return live_readings(case, self.landmarks(case.protocol.point_codes)) if case else []

    def off_surface(self) -> dict[str, str]:
        """For each surface landmark that does not lie on it, a few words."""
        if not self.case or not self.shown or self.loading:
            return {}
        return self.shown.gauge.off_surface(self.visible_landmarks(), self.case.protocol)

    def use(self, study: Study | None) -> None:
        self.leaving.emit()
        self.cleared.emit(())
        with self.together():
            old, self.study, self.observer = self.study, study, MAIN
            self.case_ranks, self.route = {}, Route.CASE
            self.show(None)
        if study:
            study.changed.connect(self._follow_study)
            study.rescued.connect(self._tell_rescue)
        if old:
            old.changed.disconnect(self._follow_study)
            with self.reporting():
                old.close()

    def show(self, case: Case | None, shown: LoadedScan | None = None) -> None:
        with self.together():
            if case is not self.case:
                self.selected = self.measured = None
                self.hidden_parts = frozenset()
            self.sketch.begin(None)
            self.case, self.shown = case, shown
            self.dragging, self._drag_position = False, None

    def show_parts(self, parts: Sequence[LoadedScan]) -> None:
        """The open case's scans, as they are read. Each is shown where the case has it."""
        assert self.case
        layout = layout_of(self.case)
        numbers = {each.number for each in layout}
        with self.together():
            self.hidden_parts &= numbers
            if self.hidden_parts == numbers:
                self.hidden_parts = frozenset()
            self.shown = arranged(parts, layout, self.hidden_parts)

    def hide_parts(self, numbers: frozenset[int]) -> None:
        """One always stays. No landmark stays selected on a part that cannot be seen."""
        assert self.case
        is_all = numbers.issuperset(part.number for part in self.case.parts)
        if self.shown and self.viewing and numbers != self.hidden_parts and not is_all:
            with self.together():
                if numbers - self.hidden_parts:
                    self._drop_unfinished()
                self.hidden_parts = numbers
                if self.selected_part in numbers:
                    self.selected = None
                self.show_parts(self.shown.parts)

    def toggle_tab(self, tab: Tab = Tab.TRAINER) -> None:
        self.tab = Tab.WORKBENCH if self.tab is tab else tab

    def observe_as(self, observer: str) -> None:
        with self.together():
            self.observer, self.selected, self.measured = observer, None, None
            self.case_ranks, self.route = {}, Route.CASE
            self.sketch.begin(None)

    def rank_cases(self, *, worst_first: bool) -> None:
        cases = by_attention(self.cases, self.observer) if worst_first else []
        self.case_ranks = {case: rank for rank, case in enumerate(cases)}

    def take_tool(self, tool: Tool) -> None:
        with self.together():
            self.select(None)
            self.sketch.begin(tool)
        self.hint("")  # an earlier remark would cover the tool's instructions

    def select(self, code: str | None, *, follow: bool = False) -> None:
        with self.together():
            self.end_drag(keep=False)
            self.selected = code
            if code:
                self.sketch.begin(None)
            self._reveal_selected()
        if follow and code:
            self.stepped.emit()

    def edit(self, change: Callable[[], Edit | None]) -> bool:
        """Make a change to the study, and say what was saved. False if it could not be stored."""
        case, shown = self.case, self.shown
        on_parts = case.locating(shown.visible.parts_at) if case and shown else nullcontext()
        with self.reporting(), on_parts:
            if edit := change():
                self.hint(f"Saved: {describe_edit(edit, self.case)}")
            return True
        return False

    def move(self, code: str, position: np.ndarray, *, nudged: bool = False) -> bool:
        assert self.case and self.shown
        where_to = (self.case, code, position, self.shown.specimen, self.observer)
        done = self.edit(partial(move_point, *where_to, nudged=nudged, seen=self.shown.visible))
        if done and (where := self.off_surface().get(code)):
            self.hint(f"Saved, but {code} lies {where}. Ctrl+Z undoes it.")
        return done

    def begin_drag(self) -> None:
        self.dragging = self.editable

    def drag_to(self, position: np.ndarray) -> None:
        if self.dragging:
            self._drag_position = position
            self.dragged.emit()

    def end_drag(self, *, keep: bool) -> None:
        """A whole drag of the selected landmark is one edit."""
        if not self.dragging:
            return
        code, position = self.selected, self._drag_position
        with self.together():
            self.dragging, self._drag_position = False, None
            if keep and code and position is not None:
                self.move(code, position)

    def _follow_study(self) -> None:
        """Any edit, or its undoing, may take away what is open or selected."""
        assert self.study
        with self.together():
            if self.case and self.case not in self.study.cases:
                self.show(None)
            if self.case and self.selected not in (None, *self.case.protocol.codes):
                self.select(None)
            self._follow_parts()
            self._reveal_selected()
            self.announce()

    def _follow_parts(self) -> None:
        """At once, so that the landmarks never lie anywhere but on the surface that is shown."""
        if self.case and isinstance(shown := self.shown, JoinedScan):
            layout = layout_of(self.case)
            is_read = shown.was_read_as([each.source for each in layout])
            if is_read and not is_same_layout(shown.layout, layout):
                self._drop_unfinished()
                self.show_parts(shown.parts)

    def _drop_unfinished(self) -> None:
        """A drag, and a tool's clicks, lie on the parts as those were shown until now."""
        if self.dragging or self.sketch.clicks:
            self.end_drag(keep=False)
            self.sketch.clicks = ()
            self.hint("The parts changed before you had finished. Begin again.")

    def _reveal_selected(self) -> None:
        if self.selected_part in self.hidden_parts:
            self.hide_parts(self.hidden_parts - {self.selected_part})

    def _tell_rescue(self, sentence: str) -> None:
        self.tell(sentence, Tone.ERROR, "rescue")
