"""Moving a part in the 3D view. A clear copy follows the hand, and letting go is one edit."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPen
from scipy.spatial.transform import Rotation

from facemark.anatomy.motions import as_matrix, moved
from facemark.app.parts import editing
from facemark.app.parts.specimen import PartScan
from facemark.geometry.cropping import Crop
from facemark.geometry.jaw.hinge import opened
from facemark.reports.colouring import part_colour
from facemark.study.arranging import jaw_of
from facemark.study.part import Part
from facemark_gui.mesh import Mesh
from facemark_gui.parts.commands import Parts
from facemark_gui.sketch import Tool, closed_outline
from facemark_gui.theme import HIGHLIGHT
from facemark_gui.viewer.body import Body, Look
from facemark_gui.viewer.markers import OUTLINE
from facemark_gui.viewer.pointer import GRAB_PIXELS, Gesture, qpoint, until_moved
from facemark_gui.viewer.viewer import Viewer

_RING, _KNOB = 90.0, 14.0  # radii, in pixels
_RADIANS_A_PIXEL = 0.005
_OPACITY = 0.7
_BODY = "moving part"
_HINT = "Drag the dot to shift {}, the disc to tilt it, the ring to turn it  ·  Space: seat it"


class PartTools:
    def __init__(self, viewer: Viewer, parts: Parts) -> None:
        self._view, self._scene, self._parts = viewer.view, viewer.scene, parts
        self._session = viewer.view.session
        self._motion = np.eye(4)  # of the copy, in the case's coordinates
        parts.regrouped.connect(self._view.fit)

    def move(self) -> None:
        part = self._parts.chosen
        self._session.hide_parts(self._session.hidden_parts - {part.number})
        hint = _HINT.format(part.title.lower())
        grab, paint = partial(self._grab, part), partial(self._paint, part)
        finish = partial(self._finish, part)
        self._session.take_tool(Tool(hint, closed_outline, finish, 0, 1, grab=grab, paint=paint))

    def split_along_a_line(self) -> None:
        name = self._parts.chosen.title.lower() if self._parts.are_several else "the scan"
        hint = f"Click around what is to come off {name}, right through  ·  Space: split it"
        tool = Tool(hint, closed_outline, self._split_within, fewest=3, in_the_air=True)
        self._session.take_tool(tool)

    def preview_jaw(self, degrees: float | None) -> None:
        """None takes the copy away."""
        case = self._session.case
        if degrees is None or not case or not (jaw := next(iter(jaw_of(case)), None)):
            self._end_preview()
            return
        turn = as_matrix(opened(jaw.seat, degrees).transform) @ np.linalg.inv(jaw.transform)
        self._preview(jaw, np.linalg.solve(case.into_seats, turn @ case.into_seats))

    def _split_within(self, corners: np.ndarray) -> None:
        axes = self._view.camera.axes
        self._parts.split(Crop.of(axes, corners @ axes[:2].T, None))

    def _finish(self, part: Part, clicks: np.ndarray) -> None:
        """Space seats the part. A click on another part moves the handle there."""
        session = self._session
        assert session.shown and session.case
        if len(clicks):
            self._parts.number = session.shown.visible.part_at(clicks[0]).number or part.number
            self.move()
        elif part is self._parts.chosen:
            self._parts.seat()

    def _shown(self, part: Part) -> tuple[PartScan, Mesh] | None:
        shown = self._session.shown if self._session.viewing else None
        pairs = zip(shown.specimen.parts, shown.parts, strict=True) if shown else ()
        return next(((p, own.mesh) for p, own in pairs if p.number == part.number), None)

    def _centre(self, part: Part) -> np.ndarray | None:
        """The part's middle. Close up it is as deep, but in the middle of the view."""
        if not (found := self._shown(part)):
            return None
        camera, centre = self._view.camera, moved(found[1].centre, found[0].matrix)
        screen = camera.project(centre)
        is_seen = (screen > 0).all() and (screen < camera.size).all()
        return centre if is_seen else camera.unproject(np.divide(camera.size, 2), through=centre)

    def _paint(self, part: Part, painter: QPainter) -> None:
        if (centre := self._centre(part)) is None:
            return
        middle = qpoint(self._view.camera.project(moved(centre, self._motion)))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for colour, width in ((OUTLINE, 6), (HIGHLIGHT, 4)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawEllipse(middle, _RING, _RING)
        painter.setPen(QPen(QColor(OUTLINE), 1.1))
        painter.setBrush(QColor(HIGHLIGHT))
        painter.drawEllipse(middle, _KNOB, _KNOB)

    def _grab(self, part: Part, start: np.ndarray) -> Gesture | None:
        if (centre := self._centre(part)) is None or not self._session.editable:
            return None
        camera = self._view.camera
        middle = camera.project(centre)
        if (radius := np.linalg.norm(start - middle)) > _RING + GRAB_PIXELS:
            return None

        def motion_to(screen: np.ndarray) -> np.ndarray:
            motion = np.eye(4)
            if radius <= _KNOB + GRAB_PIXELS / 2:
                motion[:3, 3] = camera.unproject(screen) - camera.unproject(start)
                return motion
            if radius < _RING - GRAB_PIXELS:
                turn = _RADIANS_A_PIXEL * (screen - start)[::-1] @ camera.axes[:2]
            else:
                turn = camera.eye * (np.arctan2(*(screen - middle)) - np.arctan2(*(start - middle)))
            motion[:3, :3] = Rotation.from_rotvec(turn).as_matrix()
            motion[:3, 3] = centre - moved(centre, motion)
            return motion

        return self._drag(part, start, motion_to)

    def _drag(
        self, part: Part, start: np.ndarray, motion_to: Callable[[np.ndarray], np.ndarray]
    ) -> Gesture:
        session = self._session
        case, shown, tool = session.case, session.shown, session.sketch.tool
        assert case

        def holds() -> bool:
            """Esc puts the tool down, and an undo or an assembly may move the part."""
            return session.sketch.tool is tool and session.shown is shown

        screen, motion = (yield from until_moved(start)), None
        try:
            while screen is not None and holds():
                self._preview(part, motion := motion_to(screen))
                screen = yield
        finally:
            self._end_preview()
        if motion is not None and holds():
            session.edit(partial(editing.move_part, case, part, motion, seated=False))

    def _preview(self, part: Part, motion: np.ndarray) -> None:
        if found := self._shown(part):
            body = self._scene.bodies.get(_BODY) or Body(
                found[1], Look(part_colour(part.number), _OPACITY)
            )
            self._motion = motion
            self._scene.put(_BODY, body)
            self._scene.set_pose(body, motion @ found[0].matrix)
            self._view.move_camera(self._view.camera)

    def _end_preview(self) -> None:
        self._motion = np.eye(4)
        self._scene.put(_BODY, None)
        self._view.update()
