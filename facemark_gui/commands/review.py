"""Stepping through the landmarks, and deciding on each."""

from functools import partial

import numpy as np

from facemark.anatomy.landmarks import Status
from facemark.app.editing import estimate_from_partner
from facemark.app.review import Route, attention, left_in, same_landmark, worst_first
from facemark.study.case import Case
from facemark.study.log import Log
from facemark.words import counted
from facemark_gui.session import Session

Stop = tuple[Case, str]  # with a landmark's code
_FAR = 0.08  # of the specimen's size: more likely a stray click than a correction


def step(session: Session, by: int) -> None:
    order = session.order
    place = order.index(session.selected) + by if session.selected else min(by, 0)
    session.select(order[place % len(order)], follow=True)


def confirm(session: Session) -> None:
    """With nothing selected, this begins the review."""
    if session.sketch.tool:
        if lacking := session.sketch.clicks_lacking:
            session.hint(f"That needs {counted(lacking, 'more click')}.")
        session.sketch.finish()
        return
    if code := session.selected:
        if code not in session.sheet.points:
            session.hint(f"{code} is not placed: click it on the surface, or press M.")
            return
        if not is_in_detail(session) or not session.edit(partial(session.sheet.confirm, code)):
            return
    _go(session, _next_stop(session))


def mark_missing(session: Session) -> None:
    code = session.selected or ""
    if code and is_in_detail(session) and session.edit(partial(session.sheet.mark_missing, code)):
        _go(session, _next_stop(session))


def is_in_detail(session: Session) -> bool:
    """Nothing is decided on a stand-in. The key is not kept for later: nobody has looked yet."""
    if is_coarse := session.shows_stand_in():
        session.hint("Nothing was changed: the full surface was not drawn yet. Try again.")
    return not is_coarse


def confirm_all(session: Session) -> None:
    before = len(_open(session))
    if session.edit(session.sheet.confirm_all):
        left = len(_open(session))
        remark = f"Confirmed {counted(before - left, 'landmark')} at once"
        session.hint(f"{remark}, which leaves {left} not reviewed." if left else f"{remark}.")


def place(session: Session, position: np.ndarray, *, insist: bool) -> bool:
    """Put the selected landmark where the user clicked. False if that was not done.

    A first placing moves on to the next landmark, without turning the camera. So it stays where
    the next has a point already, which a further click would move unseen. A correction stays too.
    """
    code, old = session.selected or "", session.position
    if not code or not session.editable or not session.shown:
        return False
    point = session.sheet.points.get(code)
    is_far = old is not None and np.linalg.norm(position - old) > _FAR * session.shown.mesh.size
    if is_far and not insist and point and point.status is not Status.DOUBTFUL:
        session.hint(f"That is far from {code}. Shift+click moves it there.")
        return False
    if (done := session.move(code, position)) and point is None:
        stop = _next_stop(session)
        if not (stop and stop[0] is session.case and stop[1] in session.sheet.points):
            _go(session, stop, follow=False)
    return done


def mirror(session: Session) -> None:
    case, code = session.case, session.selected
    assert case and code
    if session.edit(partial(estimate_from_partner, case, code, session.observer)):
        session.hint(f"{code} is now an estimate. It is marked as one, and never measured.")


def log_to(session: Session, *, undo: bool) -> Log | None:
    """The log whose edit would be undone or redone. A case is never changed unseen."""
    study = session.study
    if not study or not session.writable or session.loading or session.dragging:
        return None
    find = study.undo_log if undo else study.redo_log
    return find(session.case if session.viewing else None, session.observer)


def retrace(session: Session, *, undo: bool) -> None:
    """Select the landmark that changed, so that no change goes unseen."""
    if session.sketch.takes_clicks:
        session.sketch.take_back()
        return
    if not (log := log_to(session, undo=undo)):
        return
    codes = (log.undoable if undo else log.redoable)[-1].subjects
    is_done = session.edit(log.undo if undo else log.redo)
    if is_done and len(codes) == 1 and codes[0] != session.selected and codes[0] in session.order:
        session.select(codes[0], follow=True)


def escape(session: Session) -> None:
    if session.dragging:
        session.end_drag(keep=False)
    elif session.sketch.tool:
        session.sketch.begin(None)
    else:
        session.measured = None
        session.select(None)


def take_route(session: Session, route: Route) -> None:
    with session.together():
        session.route = route
        if route is Route.STUDY:
            session.rank_cases(worst_first=True)
    if route is Route.STUDY and session.cases:
        _go(session, next(worst_first(session.cases, session.cases[0], session.observer), None))


def _open(session: Session) -> list[str]:
    assert session.case
    return left_in(session.case, session.order, session.selected, session.observer)


def _next_stop(session: Session) -> Stop | None:
    case, code, who = session.case, session.selected, session.observer
    assert case
    if session.route is Route.STUDY:
        stops = worst_first(session.cases, case, who)
    elif session.route is Route.LANDMARK and code:
        stops = same_landmark(session.cases, case, code, who)
    else:
        stops = ((case, each) for each in _open(session))
    return next(stops, None)


def _go(session: Session, stop: Stop | None, *, follow: bool = True) -> None:
    if stop is None:
        done = _summing_up(session)
        session.select(None)
        session.hint(done)
    elif stop[0] is session.case:
        session.select(stop[1], follow=follow)
    else:
        session.sent_on.emit(*stop)


def _summing_up(session: Session) -> str:
    assert session.case
    if session.route is Route.LANDMARK and session.selected:
        return f"{session.selected} is reviewed in every case."
    if curves := attention(session.case, session.observer).left:
        return f"Every landmark is reviewed. The Curves tab has {curves} more to review."
    if session.route is Route.STUDY:
        return "Every landmark of every case is reviewed."
    return "Every landmark is reviewed. Export the case, or press Page Down for the next."
