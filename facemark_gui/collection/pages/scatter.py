"""The cases on two principal components, at one scale."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from facemark.reports.scale_bar import round_length
from facemark_gui import theme

_REACH = 9  # pixels within which the pointer is on a dot
_LEFT, _BOTTOM, _PAD = 58, 40, 22
_MOST_NAMED = 8
_CENTRED = Qt.AlignmentFlag.AlignCenter


class Scatter(QWidget):
    picked = Signal(int)  # a row of the points

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setMinimumSize(260, 200)
        self._hovered: int | None = None
        self.plot(np.empty((0, 2)), (), (), {}, (), ("", ""))

    def plot(
        self,
        points: np.ndarray,
        names: Sequence[str],
        colours: Sequence[str],
        legend: Mapping[str, str],
        odd: Collection[int],
        titles: tuple[str, str],
    ) -> None:
        """Points (N, 2). The rows in `odd` are ringed, and the first of them named."""
        self._points, self._names, self._colours = points, names, colours
        self._legend, self._odd, self._titles = legend, list(odd), titles
        self._hovered = None
        self.update()

    def on_screen(self, points: np.ndarray | None = None) -> np.ndarray:
        """(N, 2) pixels, by default of the plotted points."""
        middle, scale = self._fit()
        points = self._points if points is None else points
        return (points - middle) * (scale, -scale) + self._frame.center().toTuple()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.current()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.line))
            painter.setBrush(QColor(colours.base))
            painter.drawRect(self._frame)
            if len(self._points):
                self._paint_axes(painter)
                self._paint_points(painter)
                self._paint_legend(painter)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (row := self._row_at(event)) != self._hovered:
            self._hovered = row
            shapes = Qt.CursorShape
            self.setCursor(shapes.ArrowCursor if row is None else shapes.PointingHandCursor)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and (row := self._row_at(event)) is not None:
            self.picked.emit(row)

    @property
    def _frame(self) -> QRectF:
        top = 1 + (self.fontMetrics().height() + 6) * bool(self._legend)
        return QRectF(self.rect()).adjusted(_LEFT, top, -1, -_BOTTOM)

    def _fit(self) -> tuple[np.ndarray, float]:
        """The point in the middle, and pixels to a unit."""
        low, high = self._points.min(0), self._points.max(0)
        room = np.maximum(np.array(self._frame.size().toTuple()) - 2 * _PAD, 10)
        return (low + high) / 2, float((room / np.maximum(high - low, 1e-6)).min())

    def _row_at(self, event: QMouseEvent) -> int | None:
        if not len(self._points):
            return None
        gaps = np.linalg.norm(self.on_screen() - event.position().toTuple(), axis=1)
        return int(gaps.argmin()) if gaps.min() < _REACH else None

    def _paint_axes(self, painter: QPainter) -> None:
        colours, frame, (middle, scale) = theme.current(), self._frame, self._fit()
        step, reach = round_length(130 / scale), max(frame.width(), frame.height()) / scale
        counts = np.arange(-int(reach / step) - 1, int(reach / step) + 2)
        ticks = step * (np.round(middle / step) + counts[:, None])
        for (across, up), (x, y) in zip(
            ticks.tolist(), self.on_screen(ticks).tolist(), strict=True
        ):
            if frame.left() < x < frame.right():
                painter.setPen(theme.faded(colours.quiet, 0.15 if across else 0.6))
                painter.drawLine(QPointF(x, frame.top()), QPointF(x, frame.bottom()))
                painter.setPen(QColor(colours.quiet))
                painter.drawText(
                    QRectF(x - 40, frame.bottom(), 80, 20), _CENTRED, f"{across + 0:.3g}"
                )
            if frame.top() < y < frame.bottom():
                painter.setPen(theme.faded(colours.quiet, 0.15 if up else 0.6))
                painter.drawLine(QPointF(frame.left(), y), QPointF(frame.right(), y))
                painter.setPen(QColor(colours.quiet))
                painter.drawText(QRectF(16, y - 10, _LEFT - 18, 20), _CENTRED, f"{up + 0:.3g}")
        painter.setPen(QColor(colours.text))
        below = QRectF(frame.left(), frame.bottom() + 18, frame.width(), 20)
        painter.drawText(below, _CENTRED, self._titles[0])
        painter.rotate(-90)
        painter.drawText(QRectF(-frame.bottom(), 0, frame.height(), 16), _CENTRED, self._titles[1])
        painter.resetTransform()

    def _paint_points(self, painter: QPainter) -> None:
        colours, places = theme.current(), [QPointF(*each) for each in self.on_screen().tolist()]
        radius = 4.5 if len(places) < 300 else 2.5
        painter.setPen(Qt.PenStyle.NoPen)
        for place, colour in zip(places, self._colours, strict=True):
            painter.setBrush(QColor(colour))
            painter.drawEllipse(place, radius, radius)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(QColor(colours.alert), 1.5))
        for row in self._odd:
            painter.drawEllipse(places[row], radius + 3, radius + 3)
        hovered = [] if self._hovered is None else [self._hovered]
        for row in (*self._odd[:_MOST_NAMED], *hovered):
            name, place = self._names[row][:30], places[row]
            box = QRectF(self.fontMetrics().boundingRect(name)).adjusted(-3, 0, 3, 0)
            is_left = place.x() + box.width() + 12 > self.width()
            box.moveCenter(place + QPointF((box.width() / 2 + 10) * (-1 if is_left else 1), 0))
            painter.fillRect(box, theme.faded(colours.base, 0.8))
            painter.setPen(QColor(colours.text))
            painter.drawText(box, _CENTRED, name)

    def _paint_legend(self, painter: QPainter) -> None:
        metrics, x = self.fontMetrics(), float(_LEFT)
        for words, colour in self._legend.items():
            room = int(self._frame.width() / len(self._legend)) - 24
            words = metrics.elidedText(words, Qt.TextElideMode.ElideRight, max(room, 30))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour))
            painter.drawEllipse(QPointF(x + 5, metrics.height() / 2), 4.5, 4.5)
            painter.setPen(QColor(theme.current().text))
            painter.drawText(QPointF(x + 14, metrics.ascent()), words)
            x += metrics.horizontalAdvance(words) + 26
