"""The surfaces, drawn by VTK. Landmarks and text are painted over it, by the overlay.

So dragging a point never draws the surface again, however large that is.
"""

import numpy as np
import pyvista
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget
from pyvistaqt.rwi import QVTKRenderWindowInteractor
from vtkmodules.vtkCommonDataModel import vtkPlane
from vtkmodules.vtkRenderingCore import vtkActor, vtkLightKit, vtkPolyDataMapper, vtkRenderer
from vtkmodules.vtkRenderingOpenGL2 import vtkEDLShading, vtkRenderStepsPass

from facemark.anatomy.surface import Surface
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.mesh import Mesh
from facemark_gui.viewer.sight import Cut

BONE, SKIN, DEBRIS = "#e6dcc6", "#e0a487", "#7f93ab"
_SMOOTH_FRAME_SECONDS = 0.03
_DARKEST = 0.45


class Body:
    """One surface's actors, in full and coarse."""

    def __init__(self, mesh: Mesh, colour: str, opacity: float = 1.0) -> None:
        self.mesh = mesh
        self.plain = [actor_of(mesh.surface, colour, opacity, mesh.normals)]
        coarse = mesh.coarse
        self.coarse = [actor_of(coarse.surface, colour, opacity, coarse.normals)] if coarse else []
        self.textured = _textured_actors(mesh, colour)
        self.shows_textures = False
        light = 255 * (_DARKEST + (1 - _DARKEST) * mesh.daylight)
        self._own_colours = np.outer(light, _rgb(colour)).astype(np.uint8) if opacity == 1 else None
        self.paint(None)
        if opacity < 1:  # only the near side, or the far side would veil the bone twice
            for actor in self.actors:
                actor.GetProperty().BackfaceCullingOn()

    @property
    def actors(self) -> list[vtkActor]:
        return [*self.plain, *self.coarse, *self.textured]

    def paint(self, colours: np.ndarray | None) -> None:
        """Colour the vertices with (V, 3) uint8, or else with the body's own colour."""
        colours = self._own_colours if colours is None else colours
        paint(self.plain[0], colours)
        if self.mesh.coarse:
            paint(self.coarse[0], None if colours is None else colours[self.mesh.coarse.rows])

    def show(self, *, coarse: bool) -> None:
        fine = (self.shows_textures and self.textured) or self.plain
        shown = (coarse and self.coarse) or fine
        for actor in self.actors:
            actor.SetVisibility(actor in shown)


class Scene:
    def __init__(self, parent: QWidget) -> None:
        self.widget = QVTKRenderWindowInteractor(parent)
        self._renderer = vtkRenderer()
        self._renderer.GetActiveCamera().ParallelProjectionOn()
        lights = vtkLightKit()
        lights.SetKeyLightAngle(35, -8)  # from above, which brings out low relief
        lights.SetKeyLightIntensity(0.8)
        for warm in ("Key", "Fill", "Head", "Back"):
            getattr(lights, f"Set{warm}LightWarmth")(0.5)
        lights.AddLightsToRenderer(self._renderer)
        self.widget.GetRenderWindow().SetMultiSamples(0)
        self.widget.GetRenderWindow().AddRenderer(self._renderer)
        self.bodies: dict[str, Body] = {}
        self._patch: vtkActor | None = None
        self._patch_lift = np.zeros(3)
        self._cut: Cut | None = None
        self._coarse = self._slow = False
        # A point cloud has no normals to light, so its relief is shaded from depth.
        self._relief = vtkEDLShading()
        self._relief.SetDelegatePass(vtkRenderStepsPass())

    def put(self, name: str, body: Body | None) -> None:
        if body is self.bodies.get(name):
            return
        if old := self.bodies.pop(name, None):
            for actor in old.actors:
                self._renderer.RemoveActor(actor)
        if body:
            self.bodies[name] = body
            for actor in body.actors:
                self._renderer.AddActor(actor)
        has_cloud = any(each.mesh.rays.ball_radius for each in self.bodies.values())
        self._renderer.SetPass(self._relief if has_cloud else None)  # type: ignore[arg-type]
        self.redraw()

    def put_patch(self, actor: vtkActor | None) -> None:
        """A coloured piece of the surface, drawn just in front of it."""
        if actor is self._patch:
            return
        if self._patch:
            self._renderer.RemoveActor(self._patch)
        self._patch = actor
        if actor:
            actor.SetPosition(*self._patch_lift)
            self._renderer.AddActor(actor)
        self.redraw()

    def set_cut(self, cut: Cut | None) -> None:
        self._cut = cut
        self.redraw()

    def set_background(self, colour: str) -> None:
        self._renderer.SetBackground(*_rgb(colour))
        self.widget.update()

    def look(self, camera: Camera, mesh: Mesh, *, moving: bool) -> None:
        if not self._coarse:
            self._slow = self._renderer.GetLastRenderTimeInSeconds() > _SMOOTH_FRAME_SECONDS
        self._coarse = moving and self._slow
        reach = 3 * mesh.size + float(np.linalg.norm(camera.focus - mesh.centre))
        eye = self._renderer.GetActiveCamera()
        eye.SetFocalPoint(*camera.focus)
        eye.SetPosition(*(camera.focus + 2 * reach * camera.eye))
        eye.SetViewUp(*camera.axes[1])
        eye.SetParallelScale(camera.pixel * camera.size[1] / 2)
        eye.SetClippingRange(reach, 3 * reach)
        for body in self.bodies.values():
            body.show(coarse=self._coarse)
            dot = 2 * body.mesh.rays.ball_radius / camera.pixel * self.widget.devicePixelRatioF()
            body.plain[0].GetProperty().SetPointSize(float(np.clip(dot, 1, 40)))
        self._patch_lift = 5e-4 * mesh.size * camera.eye
        if self._patch:
            self._patch.SetPosition(*self._patch_lift)
        self.widget.update()

    def redraw(self) -> None:
        actors = [self._patch] if self._patch else []
        for body in self.bodies.values():
            body.show(coarse=self._coarse)
            actors += body.actors
        for actor in actors:
            actor.GetMapper().RemoveAllClippingPlanes()
            if self._cut:
                plane = vtkPlane(origin=tuple(self._cut.origin), normal=tuple(self._cut.normal))
                actor.GetMapper().AddClippingPlane(plane)
        self.widget.update()

    def close(self) -> None:
        self._relief.ReleaseGraphicsResources(self.widget.GetRenderWindow())
        self.widget.close()


def actor_of(
    surface: Surface, colour: str, opacity: float = 1.0, normals: np.ndarray | None = None
) -> vtkActor:
    if len(surface.triangles):
        data = pyvista.PolyData.from_regular_faces(surface.vertices, surface.triangles)
        if normals is not None:
            data.GetPointData().SetNormals(pyvista.convert_array(normals, deep=True))
    else:
        data = pyvista.PolyData(surface.vertices)
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(data)
    actor = vtkActor(mapper=mapper)
    look = actor.GetProperty()
    look.SetColor(*_rgb(colour))
    look.SetOpacity(opacity)
    look.SetAmbient(0.08)
    look.SetLighting(len(surface.triangles) > 0)
    return actor


def paint(actor: vtkActor, colours: np.ndarray | None) -> None:
    values = None if colours is None else pyvista.convert_array(colours, deep=True)
    actor.GetMapper().GetInput().GetPointData().SetScalars(values)


def _textured_actors(mesh: Mesh, colour: str) -> list[vtkActor]:
    """One for each image, with a vertex for each corner, since seams split the coordinates."""
    surface, actors = mesh.surface, []
    bare = np.ones(len(surface.triangles), bool)
    for texture in surface.textures:
        bare[texture.triangles] = False
        corners = surface.triangles[texture.triangles].ravel()
        part = Surface(surface.vertices[corners], np.arange(len(corners)).reshape(-1, 3))
        actor = actor_of(part, "white", normals=mesh.normals[corners])
        uv = pyvista.convert_array(texture.uv.reshape(-1, 2), deep=True)
        actor.GetMapper().GetInput().GetPointData().SetTCoords(uv)
        actor.SetTexture(pyvista.Texture(texture.image, interpolate=True))
        actors.append(actor)
    if actors and bare.any():
        rest = Surface(surface.vertices, surface.triangles[bare])
        actors.append(actor_of(rest, colour, normals=mesh.normals))
    return actors


def _rgb(colour: str) -> tuple[float, float, float]:
    parsed = QColor(colour)
    return parsed.redF(), parsed.greenF(), parsed.blueF()
