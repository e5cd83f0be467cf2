"""The surfaces, drawn by VTK. Landmarks and text are painted over them, by the overlay.

So dragging a point never draws a surface again. Nor does a large one ever hold up the window:

1. A paint by Qt draws the whole scene only if that is quick, and otherwise its coarse bodies.
2. Once the camera rests, the full bodies are drawn out of sight, a few pieces between two events.
   The last turn shows the picture.
3. Until something changes, a paint by Qt shows that picture again.
"""

import time
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget
from pyvistaqt.rwi import QVTKRenderWindowInteractor
from vtkmodules.vtkCommonDataModel import vtkPlane
from vtkmodules.vtkRenderingCore import vtkActor, vtkLightKit, vtkRenderer
from vtkmodules.vtkRenderingOpenGL2 import vtkEDLShading, vtkRenderStepsPass

from facemark_gui.mesh import PIECE, Mesh
from facemark_gui.viewer.body import Body, Piece, rgb, sample_piece
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.sight import Cut

_TURN_SECONDS = 0.03
_MOST_NEW_PIECES = 4  # in one turn; making one is slow even where drawing it is not


class Scene:
    def __init__(self, parent: QWidget) -> None:
        self.widget = QVTKRenderWindowInteractor(parent)
        self.bodies: dict[str, Body] = {}
        self._window, self._renderer = self.widget.GetRenderWindow(), vtkRenderer()
        self._renderer.GetActiveCamera().ParallelProjectionOn()
        self._renderer.UseOITOff()  # it costs a pass over all pixels in every turn
        lights = vtkLightKit()
        lights.SetKeyLightAngle(35, -8)  # from above, which brings out low relief
        lights.SetKeyLightIntensity(0.8)
        for warm in ("Key", "Fill", "Head", "Back"):
            getattr(lights, f"Set{warm}LightWarmth")(0.5)
        lights.AddLightsToRenderer(self._renderer)
        self._window.SetMultiSamples(0)
        self._window.AddRenderer(self._renderer)
        # A point cloud has no normals to light, so its relief is shaded from depth.
        self._relief = vtkEDLShading()
        self._relief.SetDelegatePass(vtkRenderStepsPass())
        self._camera, self._moving = Camera(), False
        self._patch: Piece | None = None
        self._patch_lift = np.zeros(3)
        self._plane: vtkPlane | None = None
        self._visible: list[vtkActor] = []
        self._waiting: list[Piece] = []
        self._is_first_turn = self._in_turn = self._is_finished = False
        self._quota = float(PIECE)  # the triangles that this computer draws in a turn
        self._turns = QTimer(self.widget, singleShot=True, interval=0)
        self._turns.timeout.connect(self._take_turn)
        self._observer = self._window.AddObserver("StartEvent", self._prepare_paint)
        self.widget.resized.connect(self._redraw)

    @property
    def busy(self) -> bool:
        """Whether the full picture is yet to be shown."""
        return not self._is_finished and self.widget.isVisible()

    def warm_up(self) -> None:
        """Start OpenGL and compile the bone's shader, out of sight."""
        if not self.bodies:
            self._reveal([piece := sample_piece()], erase=True)
            self._renderer.DrawOn()
            self._in_turn = True
            self.widget.grabFramebuffer()
            self._in_turn = False
            self._remove([piece])

    def put(self, name: str, body: Body | None) -> None:
        if body is self.bodies.get(name):
            return
        if old := self.bodies.pop(name, None):
            self._remove([*old.pieces, old.coarse])
        if body:
            self.bodies[name] = body
        has_cloud = any(each.mesh.rays.ball_radius for each in self.bodies.values())
        self._renderer.SetPass(self._relief if has_cloud else None)  # type: ignore[arg-type]
        self._redraw()

    def put_patch(self, patch: Piece | None) -> None:
        """A coloured piece of the surface, drawn just in front of it."""
        if patch is not self._patch:
            self._remove([self._patch])
            self._patch = patch
            self._redraw()

    def set_cut(self, cut: Cut | None) -> None:
        self._plane = vtkPlane(origin=tuple(cut.origin), normal=tuple(cut.normal)) if cut else None
        self._redraw()

    def set_background(self, colour: str) -> None:
        self._renderer.SetBackground(*rgb(colour))
        self._redraw()

    def look(self, camera: Camera, mesh: Mesh, *, moving: bool) -> None:
        reach = 3 * mesh.size + float(np.linalg.norm(camera.focus - mesh.centre))
        eye = self._renderer.GetActiveCamera()
        eye.SetFocalPoint(*camera.focus)
        eye.SetPosition(*(camera.focus + 2 * reach * camera.eye))
        eye.SetViewUp(*camera.axes[1])
        eye.SetParallelScale(camera.pixel * camera.size[1] / 2)
        eye.SetClippingRange(reach, 3 * reach)
        self._patch_lift, self._moving = 5e-4 * mesh.size * camera.eye, moving
        if camera is self._camera:
            self._turns.start()
        else:
            self._camera = camera
            self._redraw()

    def close(self) -> None:
        self._turns.stop()
        self._window.RemoveObserver(self._observer)
        self._relief.ReleaseGraphicsResources(self._window)
        self.widget.close()

    def _redraw(self) -> None:
        self._waiting, self._is_finished = [], False
        self.widget.update()

    def _prepare_paint(self, *_: object) -> None:
        if self._in_turn:
            return
        # Qt paints within a resize, just before the camera follows and asks for another paint.
        is_resizing = bool(self.bodies) and self.widget.size().toTuple() != self._camera.size
        self._renderer.SetDraw(not (self._is_finished or is_resizing))
        if not self._renderer.GetDraw():
            return
        full, quick = [], []
        for body in sorted(self.bodies.values(), key=lambda body: -body.look.opacity):
            full += (pieces := body.in_view(self._camera))
            quick += [body.coarse] if body.coarse else pieces
        full, quick = ([*each, self._patch] if self._patch else each for each in (full, quick))
        self._is_finished = quick == full or self._affordable(full) == len(full)
        self._reveal(full if self._is_finished else quick, erase=True)
        if not self._is_finished:
            self._waiting, self._is_first_turn = full, True
            self._turns.start()

    def _take_turn(self) -> None:
        if not self._waiting or self._moving or not self.widget.isVisible():
            return
        count = max(1, self._affordable(self._waiting))
        if self._renderer.GetPass():  # relief is shaded from the whole picture's depths
            count = len(self._waiting)
        pieces, self._waiting = self._waiting[:count], self._waiting[count:]
        self._reveal(pieces, erase=self._is_first_turn)
        self._window.SetSwapBuffers(not self._waiting)
        began, self._in_turn = time.perf_counter(), True
        self._window.Render()
        self._window.WaitForCompletion()
        seconds, self._in_turn = time.perf_counter() - began, False
        self._window.SwapBuffersOn()
        quota = sum(each.size for each in pieces) * _TURN_SECONDS / seconds
        self._quota = quota if seconds > _TURN_SECONDS else max(quota, self._quota)
        self._is_first_turn, self._is_finished = False, not self._waiting
        self._turns.start()

    def _affordable(self, pieces: Sequence[Piece]) -> int:
        """How many of them, from the first, can be drawn in a turn."""
        sizes = accumulate(each.size for each in pieces)
        new = accumulate(each.actor is None for each in pieces)
        return sum(
            size <= self._quota and count <= _MOST_NEW_PIECES
            for size, count in zip(sizes, new, strict=True)
        )

    def _reveal(self, pieces: Sequence[Piece], *, erase: bool) -> None:
        """Make the next render draw just these."""
        self._renderer.SetErase(erase)
        while self._visible:
            self._visible.pop().VisibilityOff()
        for piece in pieces:
            if piece.actor is None:
                piece.actor = piece.make()
                self._renderer.AddActor(piece.actor)
            actor, mapper = piece.actor, piece.actor.GetMapper()
            actor.VisibilityOn()
            self._visible.append(actor)
            planes = mapper.GetClippingPlanes()
            if (planes.GetItem(0) if planes else None) is not self._plane:
                mapper.RemoveAllClippingPlanes()
                if self._plane:
                    mapper.AddClippingPlane(self._plane)
            if piece is self._patch:
                actor.SetPosition(*self._patch_lift)
            elif piece.dot:
                pixels = piece.dot / self._camera.pixel * self.widget.devicePixelRatioF()
                actor.GetProperty().SetPointSize(float(np.clip(pixels, 1, 40)))

    def _remove(self, pieces: Sequence[Piece | None]) -> None:
        for piece in pieces:
            if piece and piece.actor:
                self._renderer.RemoveActor(piece.actor)
                self._visible = [each for each in self._visible if each is not piece.actor]
                piece.actor = None
