"""Drawing, dragging and reviewing a protocol's curves and patches."""

from collections.abc import Iterator
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtWidgets import QWidget

from facemark.anatomy.curves import MOST_SEMILANDMARKS, CurveDefinition, Form
from facemark.app import additions, curves
from facemark.errors import FacemarkError
from facemark.geometry.curves.tracing import Tracer
from facemark_gui.dialogs import ask
from facemark_gui.dialogs.curves import ask_curve
from facemark_gui.loaded import LoadedScan
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.sketch import Drawing, Tool
from facemark_gui.theme import HIGHLIGHT, STATUS_COLOURS

_UNTRACED_COLOUR = "#ff6b6b"
_NOTHING = np.empty((0, 3))


class Curves(Observable):
    code = Observed("")  # of the chosen one

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(session)
        self._session, self._parent = session, parent
        self._tracers = WeakKeyDictionary[LoadedScan, Tracer]()
        session.sketch.sources.append(self._drawings)

    @property
    def chosen(self) -> CurveDefinition | None:
        defined = self._session.case.protocol.curves if self._session.case else ()
        return next((curve for curve in defined if curve.code == self.code), None)

    @property
    def is_placed(self) -> bool:
        return (curve := self.chosen) is not None and any(
            code in self._session.sheet.points for code in curve.points.codes
        )

    def add(self) -> None:
        study, case = self._session.study, self._session.case
        assert study and case
        if curve := ask_curve(self._parent, case.protocol):
            additions.add_curve(study, case, curve)
            self.code = curve.code
            self.draw()

    def draw(self) -> None:
        session, curve = self._session, self.chosen
        assert curve and session.case
        curves.with_anchors(session.sheet, curve, _NOTHING)  # says so if one is not placed
        way = "round" if curve.form is not Form.OPEN else "along"
        ends = f" from {curve.start}" * bool(curve.start) + f" to {curve.end}" * bool(curve.end)
        draw = partial(curves.draw_curve, session.case, curve.code)
        tool = Tool(
            f"Click {way} {curve.code}{ends}  ·  Space: finish it",
            partial(self._preview, curve),
            lambda clicks: session.edit(partial(draw, clicks, self._tracer(), session.observer)),
            curves.fewest_clicks(curve),
        )
        session.take_tool(tool)

    def confirm(self) -> None:
        self._session.edit(partial(self._session.sheet.confirm, self.code))

    def erase(self) -> None:
        self._session.edit(partial(self._session.sheet.erase_curve, self.code))

    def resample(self) -> None:
        study, case, curve = self._session.study, self._session.case, self.chosen
        assert study and case and curve
        question = f"How many semilandmarks {curve.code} has, on every case."
        if count := ask.count(
            self._parent, "Resample", question, curve.count, 3, MOST_SEMILANDMARKS
        ):
            assert self._session.shown
            whole = self._session.shown.specimen.scan  # the curve may lie on a part out of sight
            tracer = Tracer(whole.surface, whole.volume)
            additions.resample_curve(study, case, curve.code, count, tracer)

    def remove(self) -> None:
        study, case = self._session.study, self._session.case
        assert study and case
        question = f"Take {self.code} out of the protocol of every case? Its points stay stored."
        if ask.agree(self._parent, "Remove", question, "Remove"):
            additions.change_curve(study, case, self.code, None)

    def _tracer(self) -> Tracer:
        """Of the parts that are shown now. It is kept, for the stretches that it remembers."""
        shown = self._session.shown
        assert shown
        return self._tracers.setdefault(shown, Tracer(shown.scan.surface, shown.scan.volume))

    def _preview(self, curve: CurveDefinition, clicks: np.ndarray) -> Drawing:
        start = self._session.sheet.position(curve.start)
        points = clicks if start is None else np.vstack([start, clicks])
        try:
            return Drawing(self._tracer().trace(points, curve.guide).points, clicks, HIGHLIGHT)
        except FacemarkError:
            return Drawing(points, clicks, _UNTRACED_COLOUR, "No surface leads here", None, False)

    def _drawings(self) -> Iterator[Drawing]:
        session = self._session
        assert session.case
        for state in curves.curve_states(session.case, session.observer):
            curve, is_chosen = state.definition, state.definition.code == self.code
            stored = filter(None, map(session.sheet.points.get, curve.points.codes))
            if state.status is None or any(each.part in session.hidden_parts for each in stored):
                continue
            points = session.sheet.landmarks(curve.points.codes).positions
            line = curves.line_of(session.case, curve, session.observer)
            colour = STATUS_COLOURS[state.status]
            # Dots would be taken for landmarks, so a line stands for them until it is chosen.
            has_dots = is_chosen or not line or curve.form is Form.PATCH
            dots = points[np.isfinite(points[:, 0]) & has_dots]
            label = curve.code if is_chosen else ""
            yield Drawing(line.points if line else _NOTHING, dots, colour, label)
            if is_chosen and line and not session.sketch.tool:
                rows = curves.free_clicks(curve, line)
                moved = partial(self._move, curve.code, rows)
                yield Drawing(_NOTHING, line.clicked[rows], HIGHLIGHT, moved=moved)

    def _move(self, code: str, rows: list[int], handle: int, position: np.ndarray) -> None:
        session = self._session
        assert session.case
        where_to = session.case, code, rows[handle], position
        session.edit(partial(curves.move_click, *where_to, self._tracer(), session.observer))
