"""A landmark's status as a colour and a shape, the same in the view, the list and the slices."""

from functools import cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap, QPolygonF

from facemark.anatomy.landmarks import Status
from facemark_gui.theme import STATUS_COLOURS

OUTLINE = "#14171c"
HIDDEN_OPACITY = 0.35  # of what lies behind the bone


def _regular(corners: int, radius: float, start: float = 90, dent: float = 1) -> np.ndarray:
    angles = np.radians(start + 360 * np.arange(corners) / corners)
    radii = radius * np.resize([1, dent], corners)
    return np.column_stack([radii * np.cos(angles), -radii * np.sin(angles)])


# Those of the PDF report.
_SHAPES = {
    Status.PREDICTED: _regular(20, 1.0),
    Status.DOUBTFUL: _regular(3, 1.45),
    Status.CONFIRMED: _regular(4, 1.25, start=45),
    Status.MANUAL: _regular(4, 1.3),
    Status.IMPORTED: _regular(5, 1.15),
    Status.ESTIMATED: _regular(8, 1.5, start=45, dent=0.4),
    Status.MISSING: np.array([(-1, -0.3), (1, -0.3), (1, 0.3), (-1, 0.3)]),
}


def draw_lines(painter: QPainter, segments: np.ndarray, colour: str, width: float = 2) -> None:
    """Segments (N, 2, 2) on screen, with a dark edge that shows on any bone."""
    lines = [QLineF(*ends) for ends in segments.reshape(-1, 4).tolist()]
    for each, wider in ((OUTLINE, 2), (colour, 0)):
        painter.setPen(QPen(QColor(each), width + wider, c=Qt.PenCapStyle.RoundCap))
        painter.drawLines(lines)


def draw_marker(painter: QPainter, status: Status, centre: QPointF, radius: float) -> None:
    painter.setPen(QPen(QColor(OUTLINE), 1.1))
    painter.setBrush(QColor(STATUS_COLOURS[status]))
    painter.drawPolygon(_shape(status, radius).translated(centre))


def draw_crosshair(painter: QPainter, status: Status, centre: QPointF) -> None:
    """Open in the middle, so that the spot itself can be judged."""
    for colour, width in ((OUTLINE, 4.0), (STATUS_COLOURS[status], 2.0)):
        painter.setPen(QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap))
        for step in (QPointF(1, 0), QPointF(0, 1), QPointF(-1, 0), QPointF(0, -1)):
            painter.drawLine(centre + step * 9, centre + step * 17)
    draw_marker(painter, status, centre, 3.0)


@cache
def _shape(status: Status, radius: float) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in radius * _SHAPES[status]])


@cache
def status_icon(status: Status | None) -> QIcon:
    """None stands for a landmark that nobody has placed yet."""
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(3, 3)
        if status:
            draw_marker(painter, status, QPointF(8, 8.5), 5.0)
        else:
            painter.setPen(QPen(QColor(STATUS_COLOURS[Status.MISSING]), 1, Qt.PenStyle.DotLine))
            painter.drawEllipse(QPointF(8, 8), 4.5, 4.5)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
