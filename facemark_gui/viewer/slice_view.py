"""One slice of the CT through the selected landmark, where it can be moved off the surface."""

import weakref

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QWidget

from facemark.anatomy.landmarks import Status
from facemark.anatomy.volume import Volume
from facemark.geometry.orientation import VIEWS
from facemark.reports.scale_bar import round_length
from facemark_gui import theme
from facemark_gui.commands import review
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.greys import GreyWindow, image_of, slice_values
from facemark_gui.viewer.held_click import HeldClick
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
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.slices import PLANES, SliceState

_SURFACE = "#ffb02e"
_WINDOW_PIXELS = 200  # of a drag that doubles the window's width, or moves its level by that width
_OUTLINE_MM = 0.5  # a pixel; any coarser, and the surface's outline would hide the thin bone


class SliceView(GestureWidget):
    def __init__(self, parent: QWidget, state: SliceState, name: str) -> None:
        super().__init__(parent)
        self.name, self._state, self._session = name, state, state.session
        self.held_click = HeldClick(self)
        self._axes = Camera().looking_from(*np.array(VIEWS[PLANES[name]], float)).axes
        self._held: Camera | None = None  # the picture must not slide under a dragging cursor
        self._clicked = np.zeros(2)
        self._cursor: np.ndarray | None = None
        self._sampled: tuple[object, np.ndarray, list[QLineF]] = (None, np.empty(0), [])
        state.changed.connect(self.update)
        self._session.hinted.connect(lambda: self.update() if state.enlarged else None)

    @property
    def camera(self) -> Camera:
        state, size = self._state, (self.width(), self.height())
        axes, offset = self._axes @ state.axes, state.offsets[self.name]
        focus = state.centre + offset - (offset @ axes[2]) * axes[2]
        return self._held or Camera(focus, axes, state.height_mm / min(size), size)

    @property
    def reading(self) -> str:
        """The value under the cursor."""
        volume, scale = self._state.volume, self._state.scale
        if self._cursor is None or not (volume and scale):
            return ""
        value = float(volume.sample(self.camera.unproject(self._cursor), outside=np.nan))
        if np.isnan(value):
            return ""
        return f"{value:.0f} HU" if scale.is_hounsfield else f"grey value {value:.5g}"

    def begin(self, event: QMouseEvent) -> Gesture:
        start, button, state = screen_of(event), event.button(), self._state
        if button is Qt.MouseButton.LeftButton and event.type() is QEvent.Type.MouseButtonDblClick:
            self.held_click.drop()
            state.enlarged = "" if state.enlarged else self.name
            return _nothing()
        if button is Qt.MouseButton.RightButton:
            return self._change_window(start)
        if button is Qt.MouseButton.LeftButton:
            return self._click_or_drag(start, event.globalPosition(), with_shift(event))
        return self._pan(start, start)

    def hover(self, screen: np.ndarray) -> None:
        grabs = self._grabs(screen)
        self.setCursor(Qt.CursorShape.SizeAllCursor if grabs else Qt.CursorShape.CrossCursor)
        self._cursor = screen
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._cursor = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        state, notches = self._state, event.angleDelta().y() / 120
        if state.volume is None or self._session.dragging:
            return
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            state.height_mm = float(np.clip(state.height_mm / 1.2**notches, 2, 600))
            state.announce()
        else:
            state.move_to(state.centre + notches * self._step * self.camera.eye)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint(painter)

    def paint(self, painter: QPainter, *, for_print: bool = False) -> None:
        if (volume := self._state.volume) is None:
            painter.fillRect(self.rect(), QColor("black"))
            return
        session, camera = self._session, self.camera
        values, outline = self._sample(volume, camera)
        hints = QPainter.RenderHint
        painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)
        painter.drawImage(QRectF(self.rect()), image_of(self._state.window.greys(values)))
        painter.setPen(QPen(theme.faded(_SURFACE, 0.85), 1))
        painter.drawLines(outline)
        self._draw_legend(painter, camera, for_print)
        if self.held_click.is_waiting:
            draw_crosshair(painter, Status.MANUAL, qpoint(self._clicked))
        elif (position := session.position) is not None and session.selected:
            painter.setOpacity(1 if self._in_plane(position) else 0.35)
            status = session.sheet.points[session.selected].status
            draw_crosshair(painter, status, qpoint(camera.project(position)))

    def _click_or_drag(self, start: np.ndarray, on_desktop: QPointF, insist: bool) -> Gesture:
        session, screen = self._session, (yield from until_moved(start))
        if screen is not None:
            self.held_click.release()
            yield from (self._drag if self._grabs(start) else self._pan)(start, screen)
        elif self.click_counts and session.selected and session.editable:
            camera, meant = self.camera, (session.case, session.selected)

            def place() -> None:
                if meant == (session.case, session.selected):
                    review.place(session, camera.unproject(start), insist=insist)
                if meant == (session.case, session.selected):
                    self._stay_at(camera)
                self.update()

            self._clicked = start
            self.held_click.hold(place, on_desktop)
            self.update()

    def _drag(self, start: np.ndarray, first: np.ndarray) -> Gesture:
        session, camera = self._session, self.camera
        assert session.position is not None
        grip, self._held = camera.project(session.position) - start, camera
        screen: np.ndarray | None = first
        session.begin_drag()
        try:
            while screen is not None and session.dragging:
                self._cursor = screen + grip
                session.drag_to(camera.unproject(screen + grip))
                screen = yield
            session.end_drag(keep=True)
        finally:
            self._held = None
            session.end_drag(keep=False)
            self._stay_at(camera)

    def _pan(self, start: np.ndarray, first: np.ndarray) -> Gesture:
        camera, centre, self._cursor = self.camera, self._state.centre, None
        screen: np.ndarray | None = first
        while screen is not None:
            self._state.move_to(centre + camera.panned(screen - start).focus - camera.focus)
            screen = yield

    def _change_window(self, start: np.ndarray) -> Gesture:
        old = self._state.window
        while (screen := (yield)) is not None:
            wider, higher = ((screen - start) / _WINDOW_PIXELS).tolist()
            self._state.window = GreyWindow(old.width * 2**wider, old.level + higher * old.width)

    def _stay_at(self, camera: Camera) -> None:
        """The other views follow the point. Here the same pixel must stay the same place."""
        self._state.offsets[self.name] = camera.focus - self._state.centre
        self.update()

    @property
    def _step(self) -> float:
        return float(self._state.volume.spacing.min()) if self._state.volume else 0.0

    def _in_plane(self, position: np.ndarray) -> bool:
        return abs((position - self.camera.focus) @ self.camera.eye) < self._step / 2

    def _grabs(self, screen: np.ndarray) -> bool:
        if (position := self._session.position) is None:
            return False
        gap = np.linalg.norm(self.camera.project(position) - screen)
        return self._in_plane(position) and bool(gap <= 2 * GRAB_PIXELS)

    def _sample(self, volume: Volume, camera: Camera) -> tuple[np.ndarray, list[QLineF]]:
        shown = self._session.shown
        assert shown
        outlined = self._state.view.layers.shows(Show.OUTLINE) and camera.pixel < _OUTLINE_MM
        place = (camera.focus.tobytes(), camera.axes.tobytes(), camera.pixel, camera.size)
        if (basis := (weakref.ref(shown), place, outlined)) != self._sampled[0]:
            lines = []
            if outlined:
                half = np.multiply(camera.size, camera.pixel / 2)
                ends = camera.project(shown.mesh.rays.section(camera.focus, camera.axes, half))
                lines = [QLineF(*each) for each in ends.reshape(-1, 4).tolist()]
            self._sampled = basis, slice_values(volume, camera), lines
        return self._sampled[1:]

    def _draw_legend(self, painter: QPainter, camera: Camera, for_print: bool) -> None:
        state = self._state
        align, room = Qt.AlignmentFlag, QRectF(self.rect()).adjusted(5, 3, -5, -3)
        right, up, _ = (LETTERS[abs(axis).argmax()][:: int(axis.sum())] for axis in self._axes)
        length, window = round_length(70 * camera.pixel), state.window
        texts = []
        if state.knows_sides:
            texts += [
                (f"{self.name}\n{state.frame_name}".strip(), align.AlignLeft | align.AlignTop),
                (right[0], align.AlignRight | align.AlignVCenter),
                (right[1], align.AlignLeft | align.AlignVCenter),
                (up[0], align.AlignHCenter | align.AlignTop),
                (up[1], align.AlignHCenter | align.AlignBottom),
            ]
        if state.enlarged or self._cursor is not None:
            digits = 0 if window.width > 20 else 3
            numbers = f"W {window.width:.{digits}f}  L {window.level:.{digits}f}"
            texts.append((numbers, align.AlignRight | align.AlignBottom))
        if not for_print:
            texts.append((self.reading, align.AlignRight | align.AlignTop))
        texts.append((f"{length:g} mm", align.AlignLeft | align.AlignBottom))
        painter.setFont(scaled(self.font(), 0.9))
        for text, where in texts:
            box = _caption(painter, room, where, text)
        painter.fillRect(QRectF(5, box.top() - 4, length / camera.pixel, 2), QColor("white"))
        if state.enlarged and not for_print:  # in place of the 3D view's hints
            landmark = self._session.landmark
            about = f"{landmark.code}  {landmark.name}  ·  " if landmark else ""
            hint = state.view.remark or f"{about}Double-click: back  ·  Right-drag: contrast"
            painter.setFont(self.font())
            _caption(
                painter, room.adjusted(0, 0, 0, -24), align.AlignHCenter | align.AlignBottom, hint
            )


def _caption(painter: QPainter, room: QRectF, where: Qt.AlignmentFlag, text: str) -> QRectF:
    box = painter.boundingRect(room, where, text).adjusted(-2, 0, 2, 0)
    if text:
        painter.fillRect(box, theme.faded(OUTLINE, 0.6))
        painter.setPen(QColor("white"))
        painter.drawText(room, where, text)
    return box


def _nothing() -> Gesture:
    while (yield) is not None:
        pass
