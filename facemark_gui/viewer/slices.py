"""What the three slices of a CT share: their centre, their frame and their grey window."""

from itertools import pairwise

import numpy as np
from PySide6.QtCore import QObject

from facemark.anatomy.volume import Volume
from facemark_gui.background import Background
from facemark_gui.observable import Observable, Observed
from facemark_gui.viewer.framing import extent, is_adrift, level_axes
from facemark_gui.viewer.greys import AUTOMATIC, GreyScale, GreyWindow
from facemark_gui.viewer.shows import Show
from facemark_gui.viewer.viewport import Viewport

PLANES = {"Axial": "Below", "Coronal": "Front", "Sagittal": "Left"}  # as radiologists view them
BY_HAND = "Set by hand"
_CLOSE_UP_MM = 60.0


class SliceState(Observable):
    """`changed` also stands for a move of the centre, so only the slices should follow it."""

    scale = Observed[GreyScale | None](None)  # None until the voxels have been looked over
    window = Observed(GreyWindow(1, 0))
    enlarged = Observed("")  # the name of the plane that fills the viewer

    def __init__(self, parent: QObject, view: Viewport) -> None:
        super().__init__(parent)
        self.view, self.session = view, view.session
        self.centre = np.zeros(3)  # of the three views
        self.offsets = dict.fromkeys(PLANES, np.zeros(3))  # of each from that, within its plane
        self.height_mm = _CLOSE_UP_MM
        self.axes, self.frame_name = np.eye(3), ""  # rows: left, back and up
        self.knows_sides = False  # a guess could swap left and right
        self.background = Background(self, self.session.fail)
        self._volume: Volume | None = None
        self._last_preset = AUTOMATIC
        self._followed: tuple = (None, None)
        self._whole: tuple[float, ...] = ()  # the height and centre that last showed the whole
        self.session.changed.connect(self._follow)
        self.session.dragged.connect(self._follow_drag)

    @property
    def volume(self) -> Volume | None:
        """Once it can be drawn."""
        return self._volume if self.scale else None

    @property
    def preset(self) -> str:
        windows = self.scale.windows if self.scale else {AUTOMATIC: self.window}
        return next((name for name, each in windows.items() if each == self.window), BY_HAND)

    def use_preset(self, name: str) -> None:
        if self.scale and name in self.scale.windows:
            self.window = self.scale.windows[name]

    def next_preset(self) -> None:
        names = list(self.scale.windows) if self.scale else [AUTOMATIC]
        self.use_preset(dict(pairwise(names)).get(self.preset, AUTOMATIC))

    def show_whole(self) -> None:
        """What the 3D view frames: of a whole body, the head once it has its landmarks."""
        if self.session.shown and self.session.case:
            points = extent(self.session)
            low, high = points.min(axis=0), points.max(axis=0)
            self.height_mm = 0.7 * float(np.linalg.norm(high - low))
            self._centre_on((low + high) / 2)
            self._whole = (self.height_mm, *self.centre)

    def move_to(self, centre: np.ndarray) -> None:
        self.centre = centre
        self.announce()

    def _centre_on(self, position: np.ndarray) -> None:
        self.offsets = dict.fromkeys(PLANES, np.zeros(3))
        self.move_to(position)

    def _follow(self) -> None:
        session, shown, layers = self.session, self.session.shown, self.view.layers
        volume = shown.scan.volume if shown else None
        with self.together():
            if volume is not self._volume:
                self._take(volume)
            if not layers.shows(Show.SLICES) or session.sketch.tool:
                self.enlarged = ""
            if not (volume and shown and session.case):
                return
            adrift = is_adrift(session)
            level = level_axes(session) if layers.shows(Show.LEVEL) and not adrift else None
            is_turned = not np.allclose(shown.visible.parts[0].matrix[:3, :3], np.eye(3))
            self.knows_sides = bool(shown.scan.frame) and not (adrift and is_turned)
            self.axes = np.eye(3) if level is None else level
            self.frame_name = "" if level is None else session.case.protocol.plane.name
            position = session.position
            followed = (session.selected, None if position is None else position.tobytes())
            if position is not None and followed != self._followed:
                if self._followed[1] is None:
                    self.height_mm = min(self.height_mm, _CLOSE_UP_MM)
                self._centre_on(position)
            elif self._whole == (self.height_mm, *self.centre):  # the user has not moved them
                self.show_whole()
            self._followed = followed
            self.announce()

    def _take(self, volume: Volume | None) -> None:
        """A preset holds from scan to scan, where it has a meaning."""
        self._volume, self._followed = volume, (None, None)
        self._last_preset = self.preset if self.scale else self._last_preset
        self.background.cancel()
        self.scale = None

        def keep(scale: GreyScale) -> None:
            with self.together():
                self.scale, self.window = (
                    scale,
                    scale.windows.get(self._last_preset, scale.automatic),
                )

        if volume:
            self.show_whole()
            self.background.run(lambda _: GreyScale.of(volume), keep)

    def _follow_drag(self) -> None:
        if (position := self.session.position) is not None:
            self.move_to(position)
