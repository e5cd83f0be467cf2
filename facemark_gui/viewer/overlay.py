"""Painting over the surface: landmarks, labels, pegs and the selected measurement."""

import numpy as np
from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter

from facemark_gui import theme
from facemark_gui.viewer import drawings, guides, legends
from facemark_gui.viewer.markers import (
    HIDDEN_OPACITY,
    OUTLINE,
    draw_crosshair,
    draw_lines,
    draw_marker,
)
from facemark_gui.viewer.pointer import qpoint
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.viewport import Viewport

_MARKER_RADIUS = 4.0
_CROWDED_PIXELS = 18
_MEASURED_PEG, _MEAN_PEG = "#a4f7c8", "#ffffff"


class Labels:
    """Puts each label beside its point where there is room, and otherwise leaves it out."""

    def __init__(self, painter: QPainter, bounds: QRectF, taken: list[QRectF]) -> None:
        self._painter, self._bounds = painter, bounds
        self._taken = np.array([box.getCoords() for box in taken]).reshape(-1, 4)
        self.drawn: list[QRectF] = []

    def avoid(self, screens: np.ndarray, radius: float) -> None:
        self._taken = np.vstack([self._taken, np.hstack([screens - radius, screens + radius])])

    def add(self, text: str, screen: np.ndarray, colour: str = "white", *, gap: float = 0) -> None:
        """With a `gap`, the label matters: it stands that far off, and is never left out."""
        metrics = self._painter.fontMetrics()
        size = np.array([metrics.horizontalAdvance(text) + 6, metrics.height()])
        sides = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)])
        corners = screen + sides * (size / 2 + (gap or _MARKER_RADIUS + 3)) - size / 2
        boxes = np.hstack([corners, corners + size])[:, None]
        overlaps = (boxes[..., :2] < self._taken[:, 2:]) & (boxes[..., 2:] > self._taken[:, :2])
        free = ~np.any(np.all(overlaps, axis=2), axis=1)
        if not gap and not free[:4].any():
            return
        box = QRectF(qpoint(corners[free.argmax()]), QSizeF(*size))
        if not self._bounds.contains(box):
            return
        self._taken = np.vstack([self._taken, boxes[free.argmax()]])
        self.drawn.append(box)
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(theme.faded(OUTLINE, 0.88 if gap else 0.7))
        self._painter.drawRoundedRect(box, 3, 3)
        self._painter.setPen(QColor(colour))
        self._painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def paint(painter: QPainter, view: Viewport, *, for_print: bool = False) -> Labels:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    session, landmarks = view.session, view.session.landmarks()
    assert session.case
    screens = view.camera.project(landmarks.positions)
    placed = np.isfinite(session.visible_landmarks().positions[:, 0])
    # A dragged point is in sight by construction, so the rays of the last repaint still hold.
    seen = view.seen().copy()
    chosen = landmarks.codes.index(session.selected) if session.selected else None
    if chosen is not None and session.dragging:
        seen[chosen] = True

    drawn_labels = drawings.paint(painter, view) + guides.paint(painter, view)
    peg_labels, value_label = _draw_pegs(painter, view), _draw_measurement(painter, view)
    shows_far = view.layers.shows(Show.FAR)
    for row in sorted(np.flatnonzero(placed).tolist(), key=lambda row: bool(seen[row])):
        if not (seen[row] or shows_far or row == chosen):
            continue
        painter.setOpacity(1 if seen[row] else 0.6 if row == chosen else HIDDEN_OPACITY)
        status, centre = landmarks.statuses[row], qpoint(screens[row])
        if row == chosen:
            draw_crosshair(painter, status, centre)
        else:
            growth = 1.5 if landmarks.codes[row] == view.hovered else 1 if seen[row] else 0.8
            draw_marker(painter, status, centre, _MARKER_RADIUS * growth)
    painter.setOpacity(1)
    if (tool := session.sketch.tool) and tool.paint and not for_print:
        tool.paint(painter)

    is_hidden = chosen is not None and placed[chosen] and not seen[chosen]
    if for_print:
        taken = legends.draw_for_print(painter, view)
    else:
        taken = legends.draw(painter, view, bool(is_hidden))
    labels = Labels(painter, QRectF(view.rect()), taken)
    labels.avoid(screens[seen], _MARKER_RADIUS + 1)
    if chosen is not None and placed[chosen]:
        labels.avoid(screens[[chosen]], 18)
    gaps = np.linalg.norm(screens[:, None] - screens[seen], axis=2)
    apart = (gaps < _CROWDED_PIXELS).sum(axis=1) <= 1  # in a crowd, a label would fit any point
    rest, shows_labels = [], view.layers.shows(Show.LABELS)
    for row, landmark in enumerate(session.case.protocol.landmarks):
        if placed[row] and (row == chosen or landmark.code == view.hovered):
            text = f"{landmark.code}  {landmark.name}".strip()
            labels.add(text, screens[row], gap=22 if row == chosen else 10)
        elif seen[row] and apart[row] and shows_labels:
            rest.append((landmark.code, screens[row], "white"))
    for text, screen, colour in drawn_labels:
        labels.add(text, screen, colour, gap=8)
    if value_label:
        labels.add(*value_label, theme.HIGHLIGHT, gap=8)
    painter.setFont(legends.scaled(view.font(), 0.88))
    for text, screen, colour in peg_labels or rest:
        labels.add(text, screen, colour)
    return labels


def _draw_pegs(painter: QPainter, view: Viewport) -> list[tuple[str, np.ndarray, str]]:
    pegs, labels = view.layers.pegs, []
    seen = view.sight.sees(np.array([peg.tip for peg in pegs])) if pegs else ()
    for peg, is_seen in zip(pegs, seen, strict=True):
        foot, tip = view.camera.project(np.array([peg.foot, peg.tip]))
        colour = _MEASURED_PEG if peg.measured else _MEAN_PEG
        painter.setOpacity(1 if is_seen else HIDDEN_OPACITY / 2 * view.layers.shows(Show.FAR))
        draw_lines(painter, np.array([foot, tip]), colour, 5)
        if is_seen:
            mean = "" if peg.measured else "mean "
            labels.append((f"{peg.code} {mean}{peg.depth_mm:.1f}", tip, colour))
    painter.setOpacity(1)
    return labels


def _draw_measurement(painter: QPainter, view: Viewport) -> tuple[str, np.ndarray] | None:
    session = view.session
    for reading in session.readings() if session.measured else ():
        if reading.measurement.code == session.measured and len(reading.lines):
            lines = view.camera.project(reading.lines)
            draw_lines(painter, lines, theme.HIGHLIGHT)
            text = f"{session.measured}  {reading.text}".strip() + " †" * reading.reconstructed
            return text, lines[0].mean(axis=0)
    return None
