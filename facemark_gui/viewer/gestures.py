"""What the mouse does in the 3D view. Only a left click or a drag of a marker ever edits."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent

from facemark.anatomy.landmarks import Status
from facemark_gui.commands import review
from facemark_gui.viewer.pointer import Gesture, screen_of, until_moved

if TYPE_CHECKING:
    from facemark_gui.viewer.view import View

_FAR_CLICK = 0.08  # of the specimen's size: more likely a stray click than a correction


def gesture_for(view: "View", event: QMouseEvent) -> Gesture:
    start, shift = screen_of(event), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
    if event.button() is not Qt.MouseButton.LeftButton:
        pan = shift or event.button() is not Qt.MouseButton.RightButton
        return _move_camera(view, start, start, pan=pan)
    code = None if shift else view.landmark_at(start)
    return _on_marker(view, code, start) if code else _on_surface(view, start, shift)


def _on_marker(view: "View", code: str, start: np.ndarray) -> Gesture:
    session = view.session
    if (screen := (yield from until_moved(start))) is None:
        if code == session.selected:
            _click(view, start, insist=False)
        else:
            session.select(code)
        return
    session.select(code)
    if (position := session.position) is None or session.landmark is None:
        return
    grip = view.camera.project(position) - start  # the point must not jump to the cursor
    on_surface = session.landmark.on_surface
    session.begin_drag()
    try:
        while screen is not None and session.dragging:
            if not on_surface:
                position = view.camera.unproject(screen + grip, through=position)
                session.drag_to(position)
            elif (found := view.sight.slide(position, screen + grip)) is not None:
                position = found
                session.drag_to(position)
            screen = yield
        session.end_drag(keep=True)
    finally:
        session.end_drag(keep=False)


def _on_surface(view: "View", start: np.ndarray, shift: bool) -> Gesture:
    if (screen := (yield from until_moved(start))) is None:
        _click(view, start, insist=shift)
    else:
        yield from _move_camera(view, start, screen, pan=shift)


def _move_camera(view: "View", last: np.ndarray, first: np.ndarray, *, pan: bool) -> Gesture:
    camera = view.camera
    if camera.pixel * min(camera.size) < 0.5 * view.sight.mesh.size:
        # Close up, turn about the surface in the middle of the view.
        pivot = view.sight.pick(np.divide(camera.size, 2))
        view.camera = camera if pivot is None else replace(camera, focus=pivot)
    screen: np.ndarray | None = first
    while screen is not None:
        if (shift := screen - last).any():
            view.move_camera(view.camera.panned(shift) if pan else view.camera.turned(shift))
        last, screen = screen, (yield)


def _click(view: "View", screen: np.ndarray, *, insist: bool) -> None:
    session = view.session
    if not session.editable or not (landmark := session.landmark) or view.just_activated:
        return
    old = session.position
    if old is not None and not landmark.on_surface:
        new: np.ndarray | None = view.camera.unproject(screen, through=old)
    else:
        new = view.sight.pick(screen)
    if new is None:
        return
    if old is not None and not insist:
        in_doubt = session.sheet.points[landmark.code].status is Status.DOUBTFUL
        if not in_doubt and np.linalg.norm(new - old) > _FAR_CLICK * view.sight.mesh.size:
            session.hinted.emit(f"That is far from {landmark.code}. Shift+click moves it there.")
            return
    review.place(session, new)
