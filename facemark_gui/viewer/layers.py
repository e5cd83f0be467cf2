"""What is drawn on and around the surface. Each is made in a thread when first asked for."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal

from facemark.anatomy.motions import moved
from facemark.anatomy.protocol import Landmark
from facemark.anatomy.surface import Layer
from facemark.anatomy.views import ViewGuide
from facemark.anatomy.voxels import WHOLE_BODY_VOXELS
from facemark.app.pegs import Peg, find_pegs
from facemark.formats.scans.table import with_layer
from facemark.progress import Progress
from facemark_gui.loaded import LoadedScan
from facemark_gui.mesh import Mesh
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import Session
from facemark_gui.viewer.body import (
    BONE,
    DEBRIS,
    SKIN,
    Body,
    Look,
    Piece,
    patch_piece,
    shows_textures,
)
from facemark_gui.viewer.ghost import ghost_body
from facemark_gui.viewer.making import Made, StandIns
from facemark_gui.viewer.paints import Paint, density_paint, heat_patch, relief_paint
from facemark_gui.viewer.scene import Scene
from facemark_gui.viewer.shows import Show, is_available

_PEG_KEY = "Green pegs are measured to this scan's skin; white ones are published means."


_PAINTS = frozenset({Show.DENSITY, Show.RELIEF})  # one at a time


class Layers(Observable):
    redrawn = Signal()
    busy_changed = Signal()
    wanted = Observed(frozenset({Show.LABELS, Show.COLOURS, Show.SLICES, Show.OUTLINE, Show.LEVEL}))
    declined = Observed[str | None](None)  # a suture point whose paint the user has switched off

    def __init__(self, parent: QObject, session: Session, scene: Scene) -> None:
        super().__init__(parent)
        self.pegs: list[Peg] = []
        self._session, self._scene = session, scene
        self._shown: LoadedScan | None = None
        slow = (Show.SKIN, Show.DEBRIS, Show.DENSITY, Show.RELIEF, Show.HEAT, Show.PEGS, Show.GHOST)
        self._made = {option: Made(self, session, self.refresh) for option in slow}
        self._stand_ins = StandIns(self, session, scene)
        self._jobs = [each.background for each in self._made.values()]
        self._jobs.append(self._stand_ins.background)
        for job in self._jobs:
            job.busy_changed.connect(self.busy_changed)
        scene.caught_up.connect(self.refresh, Qt.ConnectionType.QueuedConnection)
        self._fitted: tuple[object, Paint | None] = (None, None)

    @property
    def busy(self) -> bool:
        return any(job.busy for job in self._jobs)

    @property
    def has_ghost(self) -> bool:
        return "ghost" in self._scene.bodies

    def available(self, option: Show) -> bool:
        return is_available(option, self._session)

    def shows(self, option: Show) -> bool:
        if option in _PAINTS and not any(map(self.available, self.wanted & _PAINTS)):
            return option is self._suture_paint and self._is_at_suture
        return option in self.wanted and self.available(option)

    def toggle(self, option: Show) -> None:
        with self.together():
            if option not in _PAINTS:
                self.wanted ^= {option}
            elif self.shows(option):
                self.wanted, self.declined = self.wanted - _PAINTS, self._session.selected
            else:
                self.wanted = self.wanted - _PAINTS | {option}
        if option is Show.PEGS and (case := self._session.case):
            key = f"{_PEG_KEY} {case.protocol.tissue_depth_source}"
            self._session.tell(key if option in self.wanted else "", topic="pegs")

    def refresh(self) -> None:
        shown, scene = self._session.shown, self._scene
        if shown is not self._shown:
            self._shown, self.pegs, self._fitted = shown, [], (None, None)
            volume = shown.scan.volume if shown else None
            scene.saves_memory = bool(volume and volume.values.size > WHOLE_BODY_VOXELS)
            for made in self._made.values():
                made.forget()
        scene.gives_way = self._session.is_waiting
        if self.declined not in (None, self._session.selected):
            self.declined = None
        if (own := scene.bodies.get("own")) and own.mesh is not (shown and shown.mesh):
            scene.put("own", None)
        scene.put("own", self._own(shown) if shown else None)
        scene.put("skin", self._skin() if self.shows(Show.SKIN) else None)
        scene.put("debris", self._debris() if self.shows(Show.DEBRIS) else None)
        scene.put("ghost", self._ghost() if self.shows(Show.GHOST) else None)
        scene.put_patch(self._heat() if self.shows(Show.HEAT) else None)
        self.pegs = self._pegs() if self.shows(Show.PEGS) else []
        self._stand_ins.follow()
        self.redrawn.emit()

    @property
    def _suture_paint(self) -> Show | None:
        return next(filter(self.available, (Show.DENSITY, Show.RELIEF)), None)

    @property
    def _is_at_suture(self) -> bool:
        landmark = self._session.landmark
        return landmark is not None and _is_suture(landmark) and landmark.code != self.declined

    def _own(self, shown: LoadedScan) -> Body:
        on_skin = self._session.case and self._session.case.protocol.layer is Layer.SKIN
        look = Look(SKIN if on_skin else BONE, 1, self.shows(Show.COLOURS), self._paint(shown))
        body = self._scene.bodies.get("own")
        if body and body.mesh is shown.mesh and body.is_textured == shows_textures(body.mesh, look):
            self._scene.set_look(body, look)
            return body
        return Body(shown.mesh, look)

    def _paint(self, shown: LoadedScan) -> Paint | None:
        """Its range suits the bone around the selected landmark, and holds while that is moved."""
        session, option = self._session, next(filter(self.shows, _PAINTS), None)
        assert session.case
        has_sutures = any(map(_is_suture, session.case.protocol.landmarks))
        has_time = self._scene.has_picture and not session.is_waiting
        if has_sutures and self._suture_paint and has_time:
            self._whole_paint(shown, self._suture_paint)  # to be ready when the review gets there
        if not option or not (whole := self._whole_paint(shown, option)):
            self._fitted = (None, None)
        elif self._fitted[0] != (basis := (whole, session.selected, session.observer)):
            point = session.position
            self._fitted = basis, whole if point is None else whole.fitted(shown.mesh, point)
        return self._fitted[1]

    def _whole_paint(self, shown: LoadedScan, option: Show) -> Paint | None:
        def make(progress: Progress) -> Paint:
            if option is Show.DENSITY and shown.scan.volume:
                return density_paint(shown.mesh, shown.scan.volume, progress)
            return relief_paint(shown.mesh, from_voxels=shown.scan.from_voxels)

        return self._made[option].get(shown, make)

    def _skin(self) -> Body | None:
        assert self._shown
        scan = self._shown.scan

        def make(progress: Progress) -> Body:
            skin = with_layer(scan, Layer.SKIN, progress=progress)
            return Body(Mesh.of(skin.surface), Look(SKIN, opacity=0.4))

        return self._made[Show.SKIN].get(scan, make)

    def _debris(self) -> Body | None:
        assert self._shown
        debris = self._shown.scan.debris
        assert debris
        return self._made[Show.DEBRIS].get(debris, lambda _: Body(Mesh.of(debris), Look(DEBRIS)))

    def _ghost(self) -> Body | None:
        session, shown = self._session, self._shown
        assert shown and session.case
        landmarks = session.case.landmarks(session.observer).assembled()
        make = partial(ghost_body, shown.mesh, landmarks, session.hint)
        # The surface settles the midplane, so a point that is only moved changes nothing.
        placed = np.isfinite(landmarks.positions[:, 0]).tobytes()
        return self._made[Show.GHOST].get((placed, session.observer), make)

    def _heat(self) -> Piece | None:
        case, code, shown = self._session.case, self._session.selected, self._shown
        if not (case and code and shown):
            return None

        point = self._session.sheet.points.get(code)
        part = case.part(point.part if point else 0)
        heat, matrix = part.heat(code), case.into_case(part.number) * [*part.handedness, 1]

        def make(_: Progress) -> Piece | None:
            found = heat and heat_patch(shown.mesh, moved(heat[0], matrix), heat[1])
            return patch_piece(*found) if found else None

        return self._made[Show.HEAT].get((code, part.state.prediction), make)

    def _pegs(self) -> list[Peg]:
        session, shown = self._session, self._shown
        assert shown and session.case and session.case.mm_per_unit
        protocol, scale = session.case.protocol, session.case.mm_per_unit
        landmarks = session.visible_landmarks()
        pegs = self._made[Show.PEGS].get(
            (landmarks.positions.tobytes(), scale),
            lambda _: find_pegs(shown.scan, landmarks, protocol, scale),
        )
        if pegs is not None:
            return pegs
        # Until the new ones are ready, those whose landmark has not moved stay up.
        return [peg for peg in self.pegs if (landmarks.observed((peg.code,)) == peg.foot).all()]


def _is_suture(landmark: Landmark) -> bool:
    return landmark.view is not None and landmark.view.guide is ViewGuide.SUTURE
