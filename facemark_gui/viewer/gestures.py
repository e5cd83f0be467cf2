"""What the mouse and the arrow keys do in the 3D view. Only the left button ever edits."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent

from facemark.anatomy.protocol import Landmark
from facemark_gui.commands import review
from facemark_gui.sketch import Drawing
from facemark_gui.viewer.drawings import handle_at
from facemark_gui.viewer.pointer import Gesture, screen_of, until_moved, with_shift
from facemark_gui.viewer.viewport import Viewport

_NUDGE = 1 / 1200  # of the specimen's size, at most: a quarter of a millimetre on a skull


def gesture_for(view: Viewport, event: QMouseEvent) -> Gesture:
    start, shift = screen_of(event), with_shift(event)
    if event.button() is not Qt.MouseButton.LeftButton:
        pan = shift or event.button() is not Qt.MouseButton.RightButton
        return _move_camera(view, start, start, pan=pan)
    session, tool = view.session, view.session.sketch.tool
    if tool and tool.grab and not shift and (held := tool.grab(start)):
        return held
    if not shift and not tool:
        if code := view.landmark_at(start):
            return _on_marker(view, code, start)
        if not session.selected and session.editable and (handle := handle_at(view, start)):
            return _on_handle(view, *handle, start)
    return _on_surface(view, start, shift)


def nudge(view: Viewport, right: int, up: int, steps: int = 1) -> None:
    view.land()
    session, camera = view.session, view.camera
    if (start := session.position) is None or (code := session.selected) is None:
        return
    length = steps * min(_NUDGE * view.sight.mesh.size, 2 * camera.pixel)
    target = start + length * (np.array([right, up]) @ camera.axes[:2])
    if not session.keeps_to_surface:
        found: np.ndarray | None = target
    elif view.sight.sees(start[None])[0]:
        found = view.sight.nudge(start, target)
    else:
        session.hint(f"{code} is hidden from here. F faces it.")
        return
    if found is None:
        session.hint(f"{code} is at the edge. Turn the view to go on.")
    else:
        session.move(code, found, nudged=True)


def _on_marker(view: Viewport, code: str, start: np.ndarray) -> Gesture:
    session = view.session
    if (screen := (yield from until_moved(start))) is None:
        if code == session.selected:
            _click(view, start, insist=False)
        elif view.click_counts:
            session.select(code)
        return
    session.select(code)
    if (position := session.position) is None or (landmark := session.landmark) is None:
        return
    grip = view.camera.project(position) - start  # the point must not jump to the cursor
    session.begin_drag()
    try:
        while screen is not None and session.dragging:
            if not session.keeps_to_surface:
                position = view.camera.unproject(screen + grip, through=position)
                session.drag_to(position)
            elif (found := view.sight.slide(position, screen + grip)) is not None:
                position = found
                session.drag_to(position)
            screen = yield
        if session.dragging:
            session.end_drag(keep=True)
            _warn_if_buried(view, landmark, position)
    finally:
        session.end_drag(keep=False)


def _on_handle(view: Viewport, drawing: Drawing, row: int, start: np.ndarray) -> Gesture:
    session, sketch, position = view.session, view.session.sketch, drawing.handles[row]
    grip, shown = view.camera.project(position) - start, session.shown
    screen = yield from until_moved(start)
    if screen is None or session.shown is not shown or session.selected:
        return
    session.begin_drag()
    try:
        while screen is not None and session.dragging:
            if (found := view.sight.slide(position, screen + grip)) is not None:
                sketch.held = position = found
                view.update()
            screen = yield
        is_moved = session.dragging and sketch.held is not None
    finally:
        sketch.held = None
        session.end_drag(keep=False)
        view.update()
    if is_moved and drawing.moved:
        drawing.moved(row, position)


def _on_surface(view: Viewport, start: np.ndarray, shift: bool) -> Gesture:
    if (screen := (yield from until_moved(start))) is None:
        _click(view, start, insist=shift)
    else:
        yield from _move_camera(view, start, screen, pan=shift)


def _move_camera(view: Viewport, last: np.ndarray, first: np.ndarray, *, pan: bool) -> Gesture:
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


def _click(view: Viewport, screen: np.ndarray, *, insist: bool) -> None:
    session = view.session
    tool, landmark = session.sketch.tool, session.landmark
    if not ((tool or landmark) and view.click_counts and review.is_in_detail(session)):
        return
    if tool:
        hit = view.camera.unproject(screen) if tool.in_the_air else view.sight.pick(screen)
        if hit is not None:
            session.sketch.click(hit)
        return
    assert landmark
    old = session.position
    if old is not None and not session.keeps_to_surface:
        new: np.ndarray | None = view.camera.unproject(screen, through=old)
    else:
        new = view.sight.pick(screen)
    if new is not None and review.place(session, new, insist=insist):
        _warn_if_buried(view, landmark, new)


def _warn_if_buried(view: Viewport, landmark: Landmark, point: np.ndarray) -> None:
    if landmark.on_surface and view.sight.is_buried(point):
        remark = f"{landmark.code} lies deep in a hollow or on an inner wall. Ctrl+Z undoes it."
        view.session.hint(remark)
