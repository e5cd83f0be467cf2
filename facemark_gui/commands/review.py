"""Stepping through the landmarks, and deciding on each."""

from functools import partial

import numpy as np

from facemark.anatomy.landmarks import Status
from facemark.geometry.mirror_estimate import mirrored
from facemark.study.log import Log
from facemark_gui.session import Session

_FAR = 0.08  # of the specimen's size: more likely a stray click than a correction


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
        if not session.edit(partial(session.sheet.confirm, code)):
            return
    _advance(session)


def mark_missing(session: Session) -> None:
    code = session.selected or ""
    if code and session.edit(partial(session.sheet.mark_missing, code)):
        _advance(session)


def confirm_all(session: Session) -> None:
    before = len(_open(session))
    if session.edit(session.sheet.confirm_all):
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
    if (done := session.move(code, position)) and point is None:
        _advance(session, follow=False)
    return done


def mirror(session: Session) -> None:
    if code := session.selected:
        position = mirrored(session.landmarks(), code)
        if session.edit(partial(session.sheet.estimate, code, position)):
            session.hinted.emit(f"{code} is an estimate: marked as one, and never measured")


def log_to(session: Session, *, undo: bool) -> Log | None:
    """The log whose edit would be undone or redone. A case is never changed unseen."""
    study = session.study
    if not study or not session.writable or session.loading or session.dragging:
        return None
    find = study.undo_log if undo else study.redo_log
    return find(session.case if session.viewing else None, session.observer)


def retrace(session: Session, *, undo: bool) -> None:
    """Select the landmark that changed, so that no change goes unseen."""
    if not (log := log_to(session, undo=undo)):
        return
    codes = (log.undoable if undo else log.redoable)[-1].subjects
    is_done = session.edit(log.undo if undo else log.redo)
    if is_done and len(codes) == 1 and codes[0] != session.selected and codes[0] in session.order:
        session.select(codes[0], follow=True)


def escape(session: Session) -> None:
    if session.dragging:
        session.end_drag(keep=False)
    else:
        session.measured = None
        session.select(None)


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
