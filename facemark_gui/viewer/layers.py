"""What is drawn on and around the surface. Each is made in a thread when first asked for."""

from collections.abc import Callable
from enum import Enum
from typing import Any

from PySide6.QtCore import QObject, Signal

from facemark.anatomy.surface import Layer
from facemark.formats.scans.table import with_layer
from facemark.progress import Progress
from facemark_gui.background import Background
from facemark_gui.mesh import Mesh
from facemark_gui.observable import Observable, Observed
from facemark_gui.session import LoadedScan, Session
from facemark_gui.viewer.body import BONE, DEBRIS, SKIN, Body, Look, Piece, patch_piece
from facemark_gui.viewer.paints import density_colours, heat_patch
from facemark_gui.viewer.pegs import Peg, find_pegs
from facemark_gui.viewer.scene import Scene

_PEG_KEY = "Green pegs are measured to this scan's skin; white ones are published means."


class Show(Enum):
    LABELS = "Labels"
    COLOURS = "Colours and textures"
    SKIN = "Skin"
    DEBRIS = "Table and specks"
    DENSITY = "CT density"
    SLICES = "CT slices"
    HEAT = "Heatmap"
    PEGS = "Tissue-depth pegs"


class _Made:
    """A value that is made in the background, again whenever what it depends on changes."""

    def __init__(self, owner: "Layers", session: Session) -> None:
        self.background = Background(owner, session.fail)
        self.background.busy_changed.connect(owner.busy_changed)
        self._ready = owner.refresh
        self._basis: object = None
        self._value: Any = None

    def get(self, basis: object, work: Callable[[], Callable[[Progress], Any]]) -> Any:
        """None until it is ready. `work` gathers its inputs here, and gives the thread's job."""
        if basis != self._basis:
            self._basis, self._value = basis, None
            self.background.run(work(), self._keep)
        return self._value

    def forget(self) -> None:
        self._basis = self._value = None
        self.background.cancel()

    def _keep(self, value: object) -> None:
        self._value = value
        self._ready()


class Layers(Observable):
    redrawn = Signal()
    busy_changed = Signal()
    wanted = Observed(frozenset({Show.LABELS, Show.COLOURS, Show.SLICES}))

    def __init__(self, parent: QObject, session: Session, scene: Scene) -> None:
        super().__init__(parent)
        self.pegs: list[Peg] = []
        self._session, self._scene = session, scene
        self._shown: LoadedScan | None = None
        slow = (Show.SKIN, Show.DEBRIS, Show.DENSITY, Show.HEAT, Show.PEGS)
        self._made = {option: _Made(self, session) for option in slow}

    @property
    def busy(self) -> bool:
        return any(made.background.busy for made in self._made.values())

    def available(self, option: Show) -> bool:
        session = self._session
        if not session.shown or not session.case:
            return False
        scan, landmarks = session.shown.scan, session.case.protocol.landmarks
        has_sites = any(each.tissue_depth_mm for each in landmarks)
        return {
            Show.LABELS: True,
            Show.COLOURS: scan.surface.colours is not None or bool(scan.surface.textures),
            Show.SKIN: scan.layer is Layer.BONE,
            Show.DEBRIS: scan.debris is not None,
            Show.DENSITY: scan.layer is Layer.BONE,
            Show.SLICES: scan.volume is not None,
            Show.HEAT: not session.blind and session.case.first_part.prediction is not None,
            Show.PEGS: has_sites and session.case.mm_per_unit is not None,
        }[option]

    def shows(self, option: Show) -> bool:
        return option in self.wanted and self.available(option)

    def toggle(self, option: Show) -> None:
        self.wanted ^= {option}
        if option is Show.PEGS and (case := self._session.case):
            key = f"{_PEG_KEY} {case.protocol.tissue_depth_source}"
            self._session.tell(key if option in self.wanted else "", topic="pegs")

    def refresh(self) -> None:
        shown, scene = self._session.shown, self._scene
        if shown is not self._shown:
            self._shown, self.pegs = shown, []
            for made in self._made.values():
                made.forget()
        scene.put("own", self._own(shown) if shown else None)
        scene.put("skin", self._skin() if self.shows(Show.SKIN) else None)
        scene.put("debris", self._debris() if self.shows(Show.DEBRIS) else None)
        scene.put_patch(self._heat() if self.shows(Show.HEAT) else None)
        self.pegs = self._pegs() if self.shows(Show.PEGS) else []
        self.redrawn.emit()

    def _own(self, shown: LoadedScan) -> Body:
        body, natural = self._scene.bodies.get("own"), self.shows(Show.COLOURS)
        colours = shown.scan.surface.colours if natural else None
        if self.shows(Show.DENSITY) and (volume := shown.scan.volume):
            colours = self._made[Show.DENSITY].get(
                shown, lambda: lambda progress: density_colours(shown.mesh, volume, progress)
            )
        is_same = body and body.mesh is shown.mesh and body.look.textured == natural
        if body and is_same and body.look.colours is colours:
            return body
        on_skin = self._session.case and self._session.case.protocol.layer is Layer.SKIN
        return Body(shown.mesh, Look(SKIN if on_skin else BONE, 1, colours, natural))

    def _skin(self) -> Body | None:
        assert self._shown
        scan = self._shown.scan

        def make(progress: Progress) -> Body:
            skin = with_layer(scan, Layer.SKIN, progress=progress)
            return Body(Mesh.of(skin.surface), Look(SKIN, opacity=0.4))

        return self._made[Show.SKIN].get(scan, lambda: make)

    def _debris(self) -> Body | None:
        assert self._shown
        debris = self._shown.scan.debris
        assert debris
        return self._made[Show.DEBRIS].get(
            debris, lambda: lambda _: Body(Mesh.of(debris), Look(DEBRIS))
        )

    def _heat(self) -> Piece | None:
        case, code, shown = self._session.case, self._session.selected, self._shown
        if not (case and code and shown):
            return None

        def work() -> Callable[[Progress], Piece | None]:
            heat = case.first_part.heat(code)
            return lambda _: heat and _patch(shown.mesh, heat)

        return self._made[Show.HEAT].get((code, case.first_part.state.prediction), work)

    def _pegs(self) -> list[Peg]:
        session, shown = self._session, self._shown
        assert shown and session.case and session.case.mm_per_unit
        protocol, scale = session.case.protocol, session.case.mm_per_unit
        landmarks = session.case.landmarks(session.observer)
        pegs = self._made[Show.PEGS].get(
            (landmarks.positions.tobytes(), scale),
            lambda: lambda _: find_pegs(shown.scan, landmarks, protocol, scale),
        )
        if pegs is not None:
            return pegs
        # Until the new ones are ready, those whose landmark has not moved stay up.
        return [peg for peg in self.pegs if (landmarks.observed((peg.code,)) == peg.foot).all()]


def _patch(mesh: Mesh, heat: tuple) -> Piece | None:
    found = heat_patch(mesh, *heat)
    return patch_piece(*found) if found else None
