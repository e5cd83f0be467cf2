"""The 3D view's camera and clipping plane, and what they show of the session."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEasingCurve, Qt, QTimer, QVariantAnimation, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from facemark.anatomy.space import LPS_RAS_FLIP, Frame
from facemark.geometry.orientation import VIEWS, orientation
from facemark_gui import theme
from facemark_gui.session import Session
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.layers import Layers
from facemark_gui.viewer.pointer import GRAB_PIXELS, GestureWidget, screen_of
from facemark_gui.viewer.scene import Scene
from facemark_gui.viewer.sight import Cut, Sight

_CLOSE_UP = 0.34  # the view's height in a review, as a share of the specimen's size
_UNKNOWN_AXES = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # most meshes: +y up, +z forward


class Viewport(GestureWidget):
    cut_changed = Signal()

    def __init__(self, parent: QWidget, session: Session, scene: Scene) -> None:
        super().__init__(parent)
        self.session, self._scene = session, scene
        self.layers = Layers(self, session, scene)
        self.camera = Camera()
        self.cut: Cut | None = None
        self.hovered: str | None = None
        self.hemmed_in: str | None = None  # the landmark last faced, if only through a gap
        self.remark = ""
        self._standard_view: str | None = None  # until the user moves the camera
        self._case: object = None
        self._seen: tuple[tuple, np.ndarray] = ((), np.empty(0, bool))
        self._rest = QTimer(self, singleShot=True, interval=180)
        self._rest.timeout.connect(self._come_to_rest)
        self._fade = QTimer(self, singleShot=True, interval=3500)
        self._fade.timeout.connect(lambda: self._remark(""))
        self._flight = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=220)
        self._flight.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._flight.valueChanged.connect(self._fly_on)
        self._route = (self.camera, self.camera)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        session.changed.connect(self._refresh)
        session.dragged.connect(self.update)
        session.stepped.connect(self.face_selected)
        session.landmarked.connect(self._keep_standard_view)
        session.hinted.connect(self._remark)
        self.layers.redrawn.connect(self.update)

    @property
    def sight(self) -> Sight:
        assert self.session.shown
        return Sight(self.session.shown.mesh, self.camera, self.cut)

    @property
    def at_rest(self) -> bool:
        is_flying = self._flight.state() is not QVariantAnimation.State.Stopped
        return not (is_flying or self._rest.isActive() or self._scene.busy)

    def head_axes(self) -> tuple[np.ndarray, str]:
        """Rows: left, back and up in the scan; and what they rest on, if they are anatomical."""
        assert self.session.case
        plane = self.session.case.protocol.plane
        if motion := orientation(self.session.case.plane_landmarks(self.session.observer), plane):
            return motion.rotation, plane.name
        if self.session.shown and (frame := self.session.shown.scan.frame):
            return np.diag(LPS_RAS_FLIP) if frame is Frame.RAS else np.eye(3), "Scanner axes"
        return _UNKNOWN_AXES, ""

    def seen(self, positions: np.ndarray) -> np.ndarray:
        """`Sight.sees`, kept between repaints."""
        basis = (self.session.shown, self.camera, self.cut, positions.tobytes())
        if basis != self._seen[0]:
            self._seen = basis, self.sight.sees(positions)
        return self._seen[1]

    def landmark_at(self, screen: np.ndarray) -> str | None:
        """The visible marker under the cursor. The selected one wins over its neighbours."""
        landmarks = self.session.case and self.session.case.landmarks(self.session.observer)
        if not landmarks or not self.session.shown:
            return None
        gaps = np.linalg.norm(self.camera.project(landmarks.positions) - screen, axis=1)
        near = np.flatnonzero(self.seen(landmarks.positions) & (gaps <= GRAB_PIXELS))
        codes = [landmarks.codes[row] for row in near[np.argsort(gaps[near])]]
        if self.session.selected in codes:
            return self.session.selected
        return codes[0] if codes else None

    def look_from(self, name: str, *, at_once: bool = False) -> None:
        eye, up = np.array(VIEWS[name]) @ self.head_axes()[0]
        self._go(self.camera.looking_from(eye, up).fitted(self._extent()), at_once)
        self._standard_view = name

    def fit(self) -> None:
        self.land()
        self._go(self.camera.fitted(self._extent()))

    def face_selected(self) -> None:
        if not self.session.viewing or (point := self.session.position) is None:
            return
        if self.cut and (self.cut.passing or self.cut.heights(point) < 0):
            self.set_cut(None)
        self.hemmed_in = self.session.selected if self.sight.is_hemmed_in(point) else None
        eye, (_, back, up) = self.sight.open_direction(point), self.head_axes()[0]
        camera = self.camera.looking_from(eye, up if abs(eye @ up) < 0.85 else -back)
        pixel = min(camera.pixel, _CLOSE_UP * self.sight.mesh.size / min(camera.size))
        self._go(replace(camera, focus=point, pixel=pixel))

    def move_camera(self, camera: Camera) -> None:
        self._flight.stop()
        self._standard_view = None
        self._show(camera, moving=True)

    def land(self) -> None:
        """End a flight at once, for a key that acts on where the camera was going."""
        if self._flight.state() is QVariantAnimation.State.Running:
            self._flight.setCurrentTime(self._flight.duration())

    def set_cut(self, cut: Cut | None) -> None:
        old, self.cut = self.cut, cut
        self._scene.set_cut(cut)
        self.update()
        if cut is not old:
            self.cut_changed.emit()

    def follow_theme(self) -> None:
        self._scene.set_background(theme.current().viewport)

    def hover(self, screen: np.ndarray) -> None:
        code = self.landmark_at(screen)
        placing = self.session.selected and self.session.editable
        idle = Qt.CursorShape.CrossCursor if placing else Qt.CursorShape.ArrowCursor
        self.setCursor(Qt.CursorShape.SizeAllCursor if code else idle)
        if code != self.hovered:
            self.hovered = code
            self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.session.viewing:
            camera = self.camera.zoomed(1.2 ** (event.angleDelta().y() / 120), screen_of(event))
            if 0.004 < camera.pixel * camera.size[1] / self.sight.mesh.size < 10:
                self.move_camera(camera)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.camera = replace(self.camera, size=(max(self.width(), 1), max(self.height(), 1)))
        if self.session.shown and self._standard_view:
            self.look_from(self._standard_view, at_once=True)
        else:
            self._show(self.camera, moving=True)

    def _keep_standard_view(self) -> None:
        """New landmarks give new axes; follow them unless the user has moved the camera."""
        if self.session.viewing and self._standard_view:
            self.look_from(self._standard_view)

    def _refresh(self) -> None:
        self.layers.refresh()
        if self._seen[0] and self._seen[0][0] is not self.session.shown:
            self._seen = ((), np.empty(0, bool))  # or it would keep the last scan in memory
        case = self.session.case if self.session.shown else None
        if case is not self._case:
            self._case, self.hovered = case, None
            self.set_cut(None)
            self._flight.stop()
            if case:
                self.look_from("Front", at_once=True)

    def _extent(self) -> np.ndarray:
        """The surface, without a neck or shoulders far from the landmarks."""
        outline = self.sight.mesh.outline
        landmarks = self.session.landmarks()
        case, observer = self.session.case, self.session.observer
        is_upright = case and orientation(case.plane_landmarks(observer), case.protocol.plane)
        if is_upright and len(points := _placed(landmarks.positions)) >= 20:
            centre = (points.min(axis=0) + points.max(axis=0)) / 2
            reach = 1.15 * np.linalg.norm(points - centre, axis=1).max()
            return np.vstack([points, outline[np.linalg.norm(outline - centre, axis=1) < reach]])
        return outline

    def _go(self, camera: Camera, at_once: bool = False) -> None:
        self._flight.stop()
        self._standard_view = None
        if at_once:
            self._show(camera, moving=False)
        else:
            self._route = (self.camera, camera)
            self._show(self.camera, moving=True)
            self._flight.start()

    def _fly_on(self, share: float) -> None:
        if self._flight.state() is QVariantAnimation.State.Running:
            between = self._route[0].towards(self._route[1], share)
            self._show(replace(between, size=self.camera.size), moving=True)

    def _come_to_rest(self) -> None:
        if self.holding:
            self._rest.start()  # a full frame now would make the rest of the gesture stutter
        else:
            self._show(self.camera, moving=False)

    def _show(self, camera: Camera, *, moving: bool) -> None:
        self.camera = camera
        if moving:
            self._rest.start()
        else:
            self._rest.stop()
        if self.session.shown:
            self._scene.look(camera, self.session.shown.mesh, moving=moving)
            self.update()

    def _remark(self, text: str) -> None:
        self.remark = text
        if text:
            self._fade.start()
        self.update()


def _placed(positions: np.ndarray) -> np.ndarray:
    return positions[np.isfinite(positions).all(axis=1)]
