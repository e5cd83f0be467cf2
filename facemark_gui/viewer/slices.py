"""Three slices of the CT through the selected landmark, where it can be moved off the surface."""

import weakref

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from facemark.anatomy.volume import Volume
from facemark.geometry.orientation import VIEWS
from facemark.reports.scale_bar import round_length
from facemark_gui import theme, widgets
from facemark_gui.commands import review
from facemark_gui.session import Session
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.legends import LETTERS, scaled
from facemark_gui.viewer.markers import OUTLINE, draw_crosshair
from facemark_gui.viewer.pointer import (
    GRAB_PIXELS,
    Gesture,
    GestureWidget,
    qpoint,
    screen_of,
    until_moved,
    with_shift,
)

PLANES = {"Axial": "Below", "Coronal": "Front", "Sagittal": "Left"}  # as radiologists view them
_CLOSE_UP_MM = 60.0
_MOST_SAMPLES = 60_000


class Slices(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.centre = np.zeros(3)  # of the three views; it stays put during a drag
        self.height_mm = _CLOSE_UP_MM
        self.grey_range = (0.0, 1.0)
        self.views = [SliceView(self, name) for name in PLANES]
        self._followed: tuple = (None, None, None)
        # A new scan's slices come one at a time: with its first frame, all would stall the window.
        self.unready: list[SliceView] = []
        self._readying = QTimer(self, singleShot=True, interval=15)
        self._readying.timeout.connect(self._ready_one)
        layout = widgets.row(*self.views)
        layout.setSpacing(1)
        self.setLayout(layout)
        self.setMinimumHeight(120)
        session.changed.connect(self._follow)
        session.dragged.connect(self._follow_drag)

    @property
    def volume(self) -> Volume | None:
        return self.session.shown.scan.volume if self.session.shown else None

    def show_whole(self) -> None:
        if shown := self.session.shown:
            self.centre_on(shown.mesh.centre)
            self.height_mm = 0.7 * shown.mesh.size

    def centre_on(self, position: np.ndarray) -> None:
        self.centre = position
        for view in self.views:
            view.offset = np.zeros(3)

    def _follow(self) -> None:
        shown, position = self.session.shown, self.session.position
        if not shown or not (volume := self.volume):
            self._followed = (None, None, None)
            return
        if shown is not self._followed[0]:
            some = volume.values[:: 1 + len(volume.values) // 50, ::8, ::8]
            low, high = np.percentile(some, (5, 99.9))
            self.grey_range = (float(max(low, high - 3000)), float(max(high, low + 1)))
            self.show_whole()
            self.unready = self.views[::-1]
            self._readying.start()
        followed = (shown, self.session.selected, None if position is None else position.tobytes())
        if position is not None and followed != self._followed:
            if self._followed[2] is None or shown is not self._followed[0]:
                self.height_mm = min(self.height_mm, _CLOSE_UP_MM)
            self.centre_on(position)
        self._followed = followed
        self.update()

    def _ready_one(self) -> None:
        self.unready.pop().repaint()
        if self.unready:
            self._readying.start()

    def _follow_drag(self) -> None:
        if (position := self.session.position) is not None:
            self.centre = position
        self.update()


class SliceView(GestureWidget):
    def __init__(self, slices: Slices, name: str) -> None:
        super().__init__(slices)
        self._slices, self._name = slices, name
        self._axes = Camera().looking_from(*np.array(VIEWS[PLANES[name]], float)).axes
        self.offset = np.zeros(3)  # within its plane, from the centre that the views share
        self._held: Camera | None = None  # the picture must not slide under a dragging cursor
        self._picture: tuple[object, QImage] = (None, QImage())
        self.setToolTip("Drag the point to move it. Wheel: next slice. Ctrl+wheel: zoom.")

    @property
    def camera(self) -> Camera:
        size = (self.width(), self.height())
        focus, pixel = self._slices.centre + self.offset, self._slices.height_mm / min(size)
        return self._held or Camera(focus, self._axes, pixel, size)

    def begin(self, event: QMouseEvent) -> Gesture:
        session, start, camera = self._slices.session, screen_of(event), self.camera
        left, old = event.button() is Qt.MouseButton.LeftButton, session.position
        shift, code = with_shift(event), session.selected
        screen = yield from until_moved(start)
        if screen is None:
            if left and self.click_counts:
                review.place(session, camera.unproject(start), insist=shift)
                if code == session.selected:
                    self._stay_at(camera)
        elif left and old is not None and self._grabs(old, start):
            grip, self._held = camera.project(old) - start, camera
            session.begin_drag()
            try:
                while screen is not None and session.dragging:
                    session.drag_to(camera.unproject(screen + grip))
                    screen = yield
                session.end_drag(keep=True)
            finally:
                self._held = None
                session.end_drag(keep=False)
                self._stay_at(camera)
        else:
            while screen is not None:
                self._slices.centre = camera.panned(screen - start).focus - self.offset
                self._slices.update()
                screen = yield

    def hover(self, screen: np.ndarray) -> None:
        position = self._slices.session.position
        grabs = position is not None and self._grabs(position, screen)
        self.setCursor(Qt.CursorShape.SizeAllCursor if grabs else Qt.CursorShape.CrossCursor)

    def wheelEvent(self, event: QWheelEvent) -> None:
        slices, notches = self._slices, event.angleDelta().y() / 120
        if slices.volume is None or slices.session.dragging:
            return
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            slices.height_mm = float(np.clip(slices.height_mm / 1.2**notches, 2, 600))
        else:
            slices.centre = slices.centre + notches * self._step * self.camera.eye
        slices.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (volume := self._slices.volume) is None or self in self._slices.unready:
            return
        session, camera = self._slices.session, self.camera
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.drawImage(QRectF(self.rect()), self._image(volume, camera))
            self._draw_legend(painter, camera)
            if (position := session.position) is not None and session.selected:
                painter.setOpacity(1 if self._in_plane(position) else 0.35)
                status = session.sheet.points[session.selected].status
                draw_crosshair(painter, status, qpoint(camera.project(position)))

    def _stay_at(self, camera: Camera) -> None:
        """The other views follow the point. Here the same pixel must stay the same place."""
        shift = camera.focus - self._slices.centre
        self.offset = shift - (shift @ camera.eye) * camera.eye
        self.update()

    @property
    def _step(self) -> float:
        assert self._slices.volume
        return float(self._slices.volume.spacing.min())

    def _in_plane(self, position: np.ndarray) -> bool:
        return abs((position - self.camera.focus) @ self.camera.eye) < self._step / 2

    def _grabs(self, position: np.ndarray, screen: np.ndarray) -> bool:
        gap = np.linalg.norm(self.camera.project(position) - screen)
        return self._in_plane(position) and bool(gap <= 2 * GRAB_PIXELS)

    def _image(self, volume: Volume, camera: Camera) -> QImage:
        basis = (weakref.ref(volume), camera.focus.tobytes(), camera.pixel, camera.size)
        if basis != self._picture[0]:
            size = np.array(camera.size)
            stride = max(np.sqrt(size.prod() / _MOST_SAMPLES), self._step / 2 / camera.pixel, 1)
            counts = np.ceil(size / stride).astype(int)
            centres = [
                (np.arange(n) + 0.5) * side / n for n, side in zip(counts, size, strict=True)
            ]
            values = volume.sample(camera.unproject(np.stack(np.meshgrid(*centres), axis=-1)))
            grey = np.interp(values, self._slices.grey_range, (0, 255)).astype(np.uint8)
            width, height = counts.tolist()
            image = QImage(grey.data, width, height, width, QImage.Format.Format_Grayscale8)
            self._picture = basis, image.copy()
        return self._picture[1]

    def _draw_legend(self, painter: QPainter, camera: Camera) -> None:
        align, room = Qt.AlignmentFlag, QRectF(self.rect()).adjusted(5, 3, -5, -3)
        right, up, _ = (LETTERS[abs(axis).argmax()][:: int(axis.sum())] for axis in camera.axes)
        length = round_length(70 * camera.pixel)
        painter.setFont(scaled(self.font(), 0.9))
        sides = [
            (self._name, align.AlignLeft | align.AlignTop),
            (right[0], align.AlignRight | align.AlignVCenter),
            (right[1], align.AlignLeft | align.AlignVCenter),
            (up[0], align.AlignHCenter | align.AlignTop),
            (up[1], align.AlignHCenter | align.AlignBottom),
        ]
        shown = self._slices.session.shown
        for text, where in (
            *(sides if shown and shown.scan.frame else ()),  # a guess could swap left and right
            (f"{length:g} mm", align.AlignLeft | align.AlignBottom),
        ):
            box = painter.boundingRect(room, where, text).adjusted(-2, 0, 2, 0)
            painter.fillRect(box, theme.faded(OUTLINE, 0.6))
            painter.setPen(QColor("white"))
            painter.drawText(room, where, text)
        painter.fillRect(QRectF(5, box.top() - 4, length / camera.pixel, 2), QColor("white"))
