"""Painting what a landmark is judged by: its section, and a tangent or a caliper's jaws."""

import numpy as np
from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from facemark.geometry.sampling import unit
from facemark_gui import theme
from facemark_gui.viewer.markers import OUTLINE
from facemark_gui.viewer.pointer import qpoint
from facemark_gui.viewer.profile import REACH
from facemark_gui.viewer.viewport import Viewport

_SECTION, _GUIDE = "#ff5d5d", theme.HIGHLIGHT
_JAW_LENGTH = 0.25  # of the view's height, to each side: the beam then clears the legends


def paint(painter: QPainter, view: Viewport) -> list[tuple[str, np.ndarray, str]]:
    """Gives the caliper's reading, with its place on screen and its colour."""
    profile, point, case = view.profile, view.session.position, view.session.case
    if profile is None or point is None or case is None:
        return []
    _stroke(painter, view.camera.project(profile.segments), _SECTION, 1.5)
    along = REACH * view.sight.mesh.size * np.cross(profile.eye, profile.facing)
    if profile.other_jaw is None:
        _stroke(
            painter, view.camera.project(np.array([[point - along, point + along]])), _GUIDE, 1.5
        )
        return []
    length = _JAW_LENGTH * view.camera.size[1] * view.camera.pixel
    along = unit(along) * np.copysign(length, along @ view.camera.axes[1])
    breadth = (point - profile.other_jaw) @ profile.facing
    beam = point + along - np.outer((0, breadth), profile.facing)
    jaws = [(point - along, beam[0]), (profile.other_jaw - along, beam[1]), beam]
    _stroke(painter, screens := view.camera.project(np.array(jaws)), _GUIDE, 1.5)
    if not case.mm_per_unit:
        return []
    return [(f"The caliper reads {breadth * case.mm_per_unit:.1f} mm", screens[2].mean(0), _GUIDE)]


def _stroke(painter: QPainter, segments: np.ndarray, colour: str, width: float) -> None:
    lines = [QLineF(qpoint(start), qpoint(end)) for start, end in segments]
    for each, wider in ((theme.faded(OUTLINE, 0.55), 1.4), (QColor(colour), 0)):
        painter.setPen(QPen(each, width + wider, c=Qt.PenCapStyle.FlatCap))
        painter.drawLines(lines)
