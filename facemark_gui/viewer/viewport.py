"""The 3D view's camera and clipping plane, and what they show of the session."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEasingCurve, QEvent, Qt, QTimer, QVariantAnimation, Signal
from PySide6.QtGui import QImage, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from facemark.anatomy.views import LandmarkView, ViewGuide
from facemark.geometry.orientation import VIEWS
from facemark.geometry.sampling import unit
from facemark_gui import theme
from facemark_gui.session import Session
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.framing import deciding_view, extent, guiding_points, head_axes, placed
from facemark_gui.viewer.layers import Layers
from facemark_gui.viewer.pointer import GRAB_PIXELS, GestureWidget, screen_of
from facemark_gui.viewer.profile import Profile
from facemark_gui.viewer.scene import Scene
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.sight import Cut, Sight

_CLOSE_UP = 0.26  # the view's height in a review, as a share of the specimen's size
_JAWS_MARGIN = 1.3  # of a caliper's opening
_FIRST_BEARING = 315  # of the raking light: from the top left, as relief is drawn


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
        self.bearing = _FIRST_BEARING  # of the raking light, in degrees clockwise from the top
        self.example: QImage | None = None  # the selected landmark on the example skull
        self._raked: int | None = None
        self._profile: tuple[tuple, Profile | None] = ((), None)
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
        self._flight.finished.connect(self._come_to_rest)
        self._route = (self.camera, self.camera)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        session.changed.connect(self._refresh)
        session.dragged.connect(self.update)
        session.stepped.connect(self.show_selected)
        session.shows_stand_in = lambda: scene.shows_stand_in
        session.landmarked.connect(self._keep_standard_view)
        session.hinted.connect(self._remark)
        self.layers.redrawn.connect(self.update)

    @property
    def sight(self) -> Sight:
        assert self.session.shown
        return Sight(self.session.shown.mesh, self.camera, self.cut, self.profile)

    @property
    def profile(self) -> Profile | None:
        """The selected landmark's, whenever the camera looks square at its plane."""
        session, wanted = self.session, deciding_view(self.session)
        if not (wanted and wanted.guide.is_profile and session.shown and session.case):
            return None
        head = head_axes(self.session)[0]
        if np.linalg.norm(np.cross(self.camera.eye, wanted.eye @ head)) > 0.01:
            return None
        landmarks = guiding_points(self.session, wanted)
        basis = (session.shown, session.selected, landmarks.positions.tobytes())
        if basis != self._profile[0]:
            (point,) = landmarks.observed((session.selected or "",))
            self._profile = basis, Profile.of(wanted, point, landmarks, head, session.shown.mesh)
        return self._profile[1]

    @property
    def at_rest(self) -> bool:
        is_flying = self._flight.state() is not QVariantAnimation.State.Stopped
        return not (is_flying or self._rest.isActive() or self._scene.busy)

    @property
    def lags(self) -> bool:
        """Whether the surface on screen is still that of the last view, which no marker fits."""
        return self._scene.lags

    def seen(self) -> np.ndarray:
        """(L,) `Sight.sees` for the protocol's landmarks, kept between repaints."""
        positions = self.session.visible_landmarks().positions
        basis = (self.session.shown, self.camera, self.cut, self.profile, positions.tobytes())
        if basis != self._seen[0]:
            self._seen = basis, self.sight.sees(positions)
        return self._seen[1]

    def landmark_at(self, screen: np.ndarray) -> str | None:
        """The visible marker under the cursor. The selected one wins over its neighbours."""
        landmarks = self.session.case and self.session.case.landmarks(self.session.observer)
        if not landmarks or not self.session.shown or self.lags:
            return None
        gaps = np.linalg.norm(self.camera.project(landmarks.positions) - screen, axis=1)
        near = np.flatnonzero(self.seen() & (gaps <= GRAB_PIXELS))
        codes = [landmarks.codes[row] for row in near[np.argsort(gaps[near])]]
        if self.session.selected in codes:
            return self.session.selected
        return codes[0] if codes else None

    def look_from(self, name: str, *, at_once: bool = False) -> None:
        eye, up = np.array(VIEWS[name]) @ head_axes(self.session)[0]
        self._go(self.camera.looking_from(eye, up).fitted(extent(self.session)), at_once)
        self._standard_view = name

    def fit(self) -> None:
        self.land()
        if self._standard_view:  # which then still follows new landmarks
            self.look_from(self._standard_view)
        else:
            self._go(self.camera.fitted(extent(self.session)))

    def show_selected(self) -> None:
        """In the view that decides it."""
        self._approach(deciding_view(self.session))

    def face_selected(self) -> None:
        """A landmark that is judged in profile goes from that to face on, and back."""
        self.land()
        self._approach(None if self.profile else deciding_view(self.session))

    def step_to(self, camera: Camera) -> None:
        """With no flight where that would show only the stand-in, and put off the full picture."""
        self._go(camera, at_once=not self._scene.is_quick)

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

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered = None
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
            self.look_from(self._standard_view, at_once=not self._scene.is_quick)

    def _refresh(self) -> None:
        self.layers.refresh()
        self.hovered = None  # what was under the cursor may have moved
        if (raked := self.bearing if self.layers.shows(Show.RAKING) else None) != self._raked:
            self._raked = raked
            self._scene.rake(raked)
        if self._seen[0] and self._seen[0][0] is not self.session.shown:
            # Or they would keep the last scan in memory.
            self._seen, self._profile = ((), np.empty(0, bool)), ((), None)
        case = self.session.case if self.session.shown else None
        if case is not self._case:
            self._case = case
            self.set_cut(None)
            self._flight.stop()
            if case:
                self.look_from("Front", at_once=True)

    def _approach(self, view: LandmarkView | None) -> None:
        if not self.session.viewing or (point := self.session.position) is None:
            return
        if self.cut and (self.cut.passing or self.cut.heights(point) < 0):
            self.set_cut(None)
        sight, head = self.sight, head_axes(self.session)[0]
        eye, is_hemmed_in = sight.outlook(point)
        self.hemmed_in = self.session.selected if is_hemmed_in else None
        if view:
            eye = unit((view.eye if view.guide.is_profile else view.facing) @ head)
        camera = self.camera.looking_from(eye, head[2] if abs(eye @ head[2]) < 0.85 else -head[1])
        span = float(np.linalg.norm(np.ptp(extent(self.session), axis=0)))
        pixel = min(camera.pixel, _CLOSE_UP * span / min(camera.size))
        is_face_on = view and view.guide is ViewGuide.FACE_ON
        if is_face_on and self.hemmed_in and not self.cut:
            self.set_cut(sight.cut_in_front(point, eye, passing=True))
        if view and view.guide is ViewGuide.BREADTH:
            others = placed(guiding_points(self.session, view).observed(view.points))
            opening = np.linalg.norm(others - point, axis=1).max(initial=0)
            point = np.mean([point, *others], axis=0)
            pixel = max(pixel, _JAWS_MARGIN * opening / camera.size[0])
        self.step_to(replace(camera, focus=point, pixel=pixel))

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
        if self.holding and not self.session.dragging:
            self._rest.start()  # a full frame now would make the rest of the gesture stutter
        else:
            self._show(self.camera, moving=False)

    def _show(self, camera: Camera, *, moving: bool) -> None:
        if camera is not self.camera:
            self.camera, self.hovered = camera, None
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
