"""Stepping through the landmarks, and deciding on each."""

from typing import TYPE_CHECKING

import numpy as np

from facemark.anatomy.landmarks import Status
from facemark.study.mirror import mirrored
from facemark.study.sheet import Sheet
from facemark_gui.session import Session

if TYPE_CHECKING:
    from facemark_gui.viewer.view import View

_FAR = 0.08  # of the specimen's size: more likely a stray click than a correction
_NUDGE = 1 / 1200  # of the specimen's size, at most: a quarter of a millimetre on a skull


def step(session: Session, by: int) -> None:
    order = session.order
    place = order.index(session.selected) + by if session.selected else min(by, 0)
    session.select(order[place % len(order)], follow=True)


def confirm(session: Session) -> None:
    """With nothing selected, this begins the review."""
    if code := session.selected:
        if code not in session.sheet.points:
            session.hinted.emit(f"{code} is not placed: click it on the surface, or press M.")
            return
        if not session.edit(lambda sheet: sheet.confirm(code)):
            return
    _advance(session)


def mark_missing(session: Session) -> None:
    code = session.selected or ""
    if code and session.edit(lambda sheet: sheet.mark_missing(code)):
        _advance(session)


def confirm_all(session: Session) -> None:
    order, before = session.order, len(_open(session))
    if session.edit(lambda sheet: sheet.confirm_all(order)):
        left = len(_open(session))
        remark = f"Confirmed {before - left} as one bulk action"
        session.hinted.emit(f"{remark}; {left} left for you to look at" if left else remark)


def place(session: Session, position: np.ndarray, *, insist: bool) -> bool:
    """Put the selected landmark where the user clicked. False if that was not done.

    A first placing moves on to the next landmark; a correction stays, to be looked at.
    """
    code, old = session.selected or "", session.position
    if not code or not session.editable or not session.shown:
        return False
    point = session.sheet.points.get(code)
    is_far = old is not None and np.linalg.norm(position - old) > _FAR * session.shown.mesh.size
    if is_far and not insist and point and point.status is not Status.DOUBTFUL:
        session.hinted.emit(f"That is far from {code}. Shift+click moves it there.")
        return False
    if (done := session.edit(lambda sheet: sheet.place(code, position))) and point is None:
        _advance(session, follow=False)
    return done


def nudge(view: "View", right: int, up: int, steps: int = 1) -> None:
    view.land()
    session, camera = view.session, view.camera
    if (start := session.position) is None or (landmark := session.landmark) is None:
        return
    length = steps * min(_NUDGE * view.sight.mesh.size, 2 * camera.pixel)
    target = start + length * (np.array([right, up]) @ camera.axes[:2])
    if not landmark.on_surface:
        found: np.ndarray | None = target
    elif view.sight.sees(start[None])[0]:
        found = view.sight.nudge(start, target)
    else:
        session.hinted.emit(f"{landmark.code} is hidden from here. F faces it.")
        return
    if found is None:
        session.hinted.emit(f"{landmark.code} is at the edge. Turn the view to go on.")
    else:
        session.edit(lambda sheet: sheet.place(landmark.code, found, nudged=True))


def mirror(session: Session) -> None:
    if code := session.selected:
        position = mirrored(session.landmarks(), code)
        if session.edit(lambda sheet: sheet.estimate(code, position)):
            session.hinted.emit(f"{code} is an estimate: marked as one, and never measured")


def undo(session: Session) -> None:
    _retrace(session, undoing=True)


def redo(session: Session) -> None:
    _retrace(session, undoing=False)


def escape(session: Session) -> None:
    if session.dragging:
        session.end_drag(keep=False)
    else:
        session.measured = None
        session.select(None)


def _retrace(session: Session, *, undoing: bool) -> None:
    """Select the landmark that changed, so that no change goes unseen."""
    if session.edit(Sheet.undo if undoing else Sheet.redo):
        codes = list(session.sheet.log[-1].changes.points)
        if len(codes) == 1 and codes[0] != session.selected and codes[0] in session.order:
            session.select(codes[0], follow=True)


def _open(session: Session) -> list[str]:
    """What is left to review, from the selected landmark onwards and round again."""
    order = session.order
    start = order.index(session.selected) + 1 if session.selected else 0
    return [code for code in order[start:] + order[:start] if not session.sheet.is_reviewed(code)]


def _advance(session: Session, *, follow: bool = True) -> None:
    left = _open(session)
    session.select(left[0] if left else None, follow=follow)
    if not left:
        session.hinted.emit("Every landmark is reviewed. Export, or Page Down for the next case.")
