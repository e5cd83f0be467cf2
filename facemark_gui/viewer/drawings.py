"""Painting the session's drawings, and finding the handle under the cursor."""

import numpy as np
from PySide6.QtGui import QColor, QPainter, QPen

from facemark_gui.sketch import Drawing
from facemark_gui.viewer.markers import HIDDEN_OPACITY, OUTLINE, draw_lines
from facemark_gui.viewer.pointer import GRAB_PIXELS, qpoint
from facemark_gui.viewer.viewport import Viewport

_HANDLE_RADIUS = 3.0


def paint(painter: QPainter, view: Viewport) -> list[tuple[str, np.ndarray, str]]:
    """Gives each label with its place on screen and its colour."""
    sketch, labels = view.session.sketch, []
    drawings = sketch.drawings
    parts = [points for each in drawings for points in (each.line, each.handles)]
    if not parts:
        return []
    seen = np.split(view.sight.sees(np.vstack(parts)), np.cumsum(list(map(len, parts))))
    for drawing, line_seen, handles_seen in zip(drawings, seen[::2], seen[1::2], strict=False):
        if not (line_seen.any() or handles_seen.any() or sketch.tool):
            continue
        screens, handles = view.camera.project(drawing.line), view.camera.project(drawing.handles)
        shown = line_seen[:-1] | line_seen[1:] | (not drawing.on_surface)
        draw_lines(painter, np.stack([screens[:-1], screens[1:]], axis=1)[shown], drawing.colour)
        for screen, is_seen in zip(handles, handles_seen, strict=True):
            painter.setOpacity(1 if is_seen else HIDDEN_OPACITY * (not drawing.on_surface))
            _dot(painter, screen, drawing.colour)
        painter.setOpacity(1)
        if drawing.label and len(visible := np.vstack([screens[line_seen], handles[handles_seen]])):
            labels.append((drawing.label, visible[visible[:, 0].argmax()], drawing.colour))
    if sketch.held is not None:
        _dot(painter, view.camera.project(sketch.held), "white")
    return labels


def handle_at(view: Viewport, screen: np.ndarray) -> tuple[Drawing, int] | None:
    for drawing in view.session.sketch.drawings:
        if drawing.moved and len(drawing.handles):
            gaps = np.linalg.norm(view.camera.project(drawing.handles) - screen, axis=1)
            row = int(gaps.argmin())
            if gaps[row] <= GRAB_PIXELS and view.sight.sees(drawing.handles[[row]])[0]:
                return drawing, row
    return None


def _dot(painter: QPainter, screen: np.ndarray, colour: str) -> None:
    painter.setPen(QPen(QColor(OUTLINE), 1.1))
    painter.setBrush(QColor(colour))
    painter.drawEllipse(qpoint(screen), _HANDLE_RADIUS, _HANDLE_RADIUS)
