"""The slow things that the viewer draws, made away from the window's thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject

from facemark.anatomy.surface import Surface
from facemark.progress import Progress
from facemark_gui.background import Background, ChildProcess
from facemark_gui.mesh import Mesh, StandIn, stand_in_of
from facemark_gui.session import Session
from facemark_gui.viewer.scene import Scene


class Made:
    """A value that is made in the background, again whenever what it depends on changes."""

    def __init__(self, owner: QObject, session: Session, ready: Callable[[], object]) -> None:
        self.background, self._ready = Background(owner, session.fail), ready
        self._basis: object = None
        self._value: Any = None

    def get(self, basis: object, work: Callable[[Progress], Any]) -> Any:
        """None until it is ready."""
        if basis != self._basis:
            self._basis, self._value = basis, None
            self.background.run(work, self._keep)
        return self._value

    def forget(self) -> None:
        self._basis = self._value = None
        self.background.cancel()

    def _keep(self, value: object) -> None:
        self._value = value
        self._ready()


class StandIns:
    """Decimates one large body after another, in a child process that then ends."""

    def __init__(self, owner: QObject, session: Session, scene: Scene) -> None:
        self.background = ChildProcess(owner, session.fail)
        self._session, self._scene = session, scene
        self._made: dict[Mesh, StandIn | None] = {}
        self._under_way: Mesh | None = None

    def follow(self) -> None:
        bodies = [body for body in self._scene.bodies.values() if body.coarse]
        meshes = [body.mesh for body in bodies if len(body.mesh.surface.triangles)]
        self._made = {mesh: made for mesh, made in self._made.items() if mesh in meshes}
        for body in bodies:
            if made := self._made.get(body.mesh):
                self._scene.set_stand_in(body, made)
        if self._under_way and self.background.busy and self._session.is_waiting:
            self._made.pop(self._under_way, None)  # placing needs its core and its memory more
        if self._under_way and self._under_way not in self._made:
            self._under_way = None
            self.background.dismiss()
        waiting = [each for each in meshes if each not in self._made]
        has_time = self._scene.has_picture and not self._session.is_waiting
        if waiting and not self._under_way and has_time:
            mesh = self._under_way = waiting[0]
            self._made[mesh] = None  # so that a failure is not tried again
            bare = Surface(mesh.surface.vertices, mesh.surface.triangles)
            task = partial(stand_in_of, bare, mesh.rays.order, mesh.centre, mesh.size)
            self.background.call(task, self._keep)

    def _keep(self, made: StandIn) -> None:
        assert self._under_way
        self._made[self._under_way], self._under_way = made, None
        self.background.dismiss()
        self.follow()
