"""Drawing, describing and erasing free marks."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from facemark.anatomy.motions import moved
from facemark.app.marks import POINT_COUNTS, add_mark, mark_value
from facemark.study.annotations import MarkKind, parts_of
from facemark_gui.dialogs import ask
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.sketch import Drawing, Tool
from facemark_gui.theme import HIGHLIGHT

_COLOUR = "#7fe3ff"
_LONGEST_LABEL = 40  # characters of a note
_HINTS = {
    MarkKind.RULER: "Click the ruler's two ends",
    MarkKind.ANGLE: "Click three points, with the angle at the second",
    MarkKind.OUTLINE: "Click along the outline  ·  Space: close it",
    MarkKind.NOTE: "Click where the note belongs",
}


class Marks(Observable):
    title = Observed("")  # of the chosen one

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(session)
        self._session, self._parent = session, parent
        session.sketch.sources.append(self._drawings)

    @property
    def is_chosen(self) -> bool:
        return self._session.case is not None and self.title in self._session.sheet.marks

    def draw(self, kind: MarkKind) -> None:
        preview, finish = partial(self._preview, kind), partial(self._add, kind)
        self._session.take_tool(Tool(_HINTS[kind], preview, finish, *POINT_COUNTS[kind]))

    def describe(self) -> None:
        if (text := self._ask(self.title, self._session.sheet.marks[self.title].text)) is not None:
            self._session.edit(partial(self._session.sheet.change_mark, self.title, text=text))

    def erase(self) -> None:
        self._session.edit(partial(self._session.sheet.erase_mark, self.title))

    def _ask(self, title: str, text: str) -> str | None:
        return ask.paragraph(self._parent, title, "What you see here. The report prints it.", text)

    def _add(self, kind: MarkKind, positions: np.ndarray) -> None:
        session, text = self._session, ""
        assert session.case and session.shown
        if kind is MarkKind.NOTE:  # an assembly may move the note's part while it is being typed
            part = session.shown.visible.part_at(positions[0]).number
            in_file = moved(positions, np.linalg.inv(session.case.into_case(part)))
            if (typed := self._ask("Note", "")) is None:
                return
            text, positions = typed, moved(in_file, session.case.into_case(part))
        add = partial(add_mark, session.case, kind, positions, text, session.observer)
        if session.edit(add):
            self.title = list(session.sheet.marks)[-1]

    def _drawings(self) -> Iterator[Drawing]:
        sheet = self._session.sheet
        for title, mark in sheet.marks.items():
            if self._session.hidden_parts.isdisjoint(parts := parts_of(mark)):
                yield self._drawing(mark.kind, title, sheet.positions_of(mark), parts, mark.text)

    def _preview(self, kind: MarkKind, points: np.ndarray) -> Drawing:
        assert self._session.shown
        return self._drawing(
            kind, "", points, self._session.shown.visible.parts_at(points).tolist()
        )

    def _drawing(
        self, kind: MarkKind, title: str, points: np.ndarray, parts: Sequence[int], text: str = ""
    ) -> Drawing:
        assert self._session.case
        value = mark_value(self._session.case, kind, points, parts)
        value = value.split(",")[0] + " †" * ("reconstructed" in value)
        label = f"{title}  {value or ' '.join(text.split())[:_LONGEST_LABEL]}".strip()
        line = np.vstack([points, points[:1]]) if kind is MarkKind.OUTLINE else points
        colour = HIGHLIGHT if title in ("", self.title) else _COLOUR
        move = partial(self._move, title, points) if title else None
        return Drawing(line, points, colour, label, move, on_surface=kind is MarkKind.OUTLINE)

    def _move(self, title: str, points: np.ndarray, row: int, position: np.ndarray) -> None:
        new = np.vstack([points[:row], position, points[row + 1 :]])
        self._session.edit(partial(self._session.sheet.change_mark, title, positions=new))
