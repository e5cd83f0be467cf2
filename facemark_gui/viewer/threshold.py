"""Choosing the CT value at which the surface is drawn, over a histogram and with a preview."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QDoubleSpinBox, QLabel, QSlider, QWidget

from facemark.anatomy.volume import Volume
from facemark.geometry.orientation import VIEWS
from facemark_gui import theme, widgets
from facemark_gui.dialogs.ask import Dialog
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.greys import automatic_window, image_of, slice_values, some_values

_BINS, _STEPS = 160, 1000
_PREVIEW_PIXELS = 230
_TINT = np.array([255, 176, 46])
_HANDLE_PIXELS = 7  # by which a slider's handle stops short of its ends
_LIMIT = 1e6


class _Histogram(QWidget):
    """Counts are on a logarithmic scale, or air would dwarf the bone."""

    def __init__(self, values: np.ndarray, span: tuple[float, float]) -> None:
        super().__init__()
        heights = np.log1p(np.histogram(values, _BINS, span)[0])
        self._heights, self.share = heights / (heights.max() or 1), 0.0
        self.setMinimumHeight(90)

    def paintEvent(self, event: QPaintEvent) -> None:
        room = QRectF(self.rect()).adjusted(_HANDLE_PIXELS, 0, -_HANDLE_PIXELS, 0)
        width, colours = room.width() / _BINS, theme.current()
        with QPainter(self) as painter:
            for place, height in enumerate(self._heights * room.height()):
                bar = QRectF(room.left() + place * width, room.bottom() - height, width + 1, height)
                is_inside = place + 0.5 >= self.share * _BINS
                painter.fillRect(bar, QColor(*_TINT) if is_inside else QColor(colours.quiet))
            across = room.left() + self.share * room.width()
            painter.setPen(QColor(colours.text))
            painter.drawLine(QPointF(across, 0), QPointF(across, room.bottom()))


class ThresholdDialog(Dialog):
    def __init__(
        self, parent: QWidget, volume: Volume, value: float, centre: np.ndarray, width_mm: float
    ) -> None:
        """The preview shows three slices of that width through `centre`."""
        super().__init__(parent, "Threshold", "Redraw the surface")
        values, window = some_values(volume), automatic_window(volume)
        low, high = window.level - window.width / 2, window.level + window.width / 2
        self._span = min(low, value), max(high, value)
        self._histogram = _Histogram(values, self._span)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_STEPS)
        self.field = QDoubleSpinBox(decimals=0 if window.width > 100 else 4)
        self.field.setRange(-_LIMIT, _LIMIT)
        self.field.setSingleStep(10 ** np.floor(np.log10(window.width / 100)))
        self.previews: dict[QLabel, tuple[np.ndarray, np.ndarray]] = {}
        size = (_PREVIEW_PIXELS, _PREVIEW_PIXELS)
        for name in ("Below", "Front", "Left"):
            camera = Camera(centre, pixel=width_mm / _PREVIEW_PIXELS, size=size)
            sampled = slice_values(volume, camera.looking_from(*np.array(VIEWS[name], float)))
            label = QLabel(scaledContents=True)
            label.setFixedSize(*size)
            self.previews[label] = sampled, window.greys(sampled)[..., None]
        self.field.setValue(value)
        self._first = self.field.value()
        self._show(value)
        self.field.valueChanged.connect(self._show)
        self.slider.actionTriggered.connect(self._slide)

    def ask(self, layer: str) -> float | None:
        """None if it is left as it was."""
        advice = (
            f"What is orange will lie inside the {layer} surface. Lower closes holes in thin "
            "bone; higher opens sutures. Landmarks stay where they are."
        )
        scale = widgets.column(self._histogram, self.slider)
        scale.setSpacing(0)
        number = widgets.row(widgets.label("Threshold", wrap=False), self.field, widgets.STRETCH)
        self.field.selectAll()
        self.field.setFocus()
        accepted = self.run(widgets.label(advice), widgets.row(*self.previews), scale, number)
        return self.field.value() if accepted and self.field.value() != self._first else None

    def _slide(self) -> None:
        self.field.setValue(np.interp(self.slider.sliderPosition(), (0, _STEPS), self._span))

    def _show(self, value: float) -> None:
        self._histogram.share = share = float(np.interp(value, self._span, (0, 1)))
        self._histogram.update()
        self.slider.setValue(round(share * _STEPS))
        for label, (values, greys) in self.previews.items():
            colours = np.where(values[..., None] >= value, 0.35 * greys + 0.65 * _TINT, greys)
            label.setPixmap(QPixmap.fromImage(image_of(colours.astype(np.uint8))))
