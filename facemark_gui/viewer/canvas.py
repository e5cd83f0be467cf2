"""VTK's window, which draws the pieces that it is given. The scene says which, and when."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtWidgets import QWidget
from pyvistaqt.rwi import QVTKRenderWindowInteractor
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkFloatArray, vtkUnsignedCharArray
from vtkmodules.vtkCommonDataModel import vtkPlane
from vtkmodules.vtkRenderingCore import vtkActor, vtkRenderer
from vtkmodules.vtkRenderingOpenGL2 import (
    vtkEDLShading,
    vtkOpenGLShaderProperty,
    vtkRenderStepsPass,
)

from facemark_gui.theme import rgb
from facemark_gui.viewer.body import Piece, Share
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.culling import Horizon
from facemark_gui.viewer.lights import Lights
from facemark_gui.viewer.sight import Cut

_DARKEST, _DARKEST_WHEN_CUT = 0.2, 0.7  # of a place without daylight; a cut lets the light in
# The back of the surface, which a cut lays bare, must not pass for bone: it is a nearly flat blue.
_CUT_FACE = "ambientColor = vec3(0.3, 0.37, 0.47); diffuseColor = vec3(0.2);"
_LIFT = 5e-4  # of the specimen's size, by which a patch lies in front of the surface


class Canvas:
    def __init__(self, parent: QWidget) -> None:
        self.widget = QVTKRenderWindowInteractor(parent)
        self.window, self._renderer = self.widget.GetRenderWindow(), vtkRenderer()
        self._renderer.GetActiveCamera().ParallelProjectionOn()
        self._renderer.UseOITOff()  # it costs a pass over all pixels in every turn
        self.lights = Lights(self._renderer)
        self.window.SetMultiSamples(0)
        self.window.AddRenderer(self._renderer)
        self._relief = vtkEDLShading()
        self._relief.SetDelegatePass(vtkRenderStepsPass())

        self.centre, self.size = np.zeros(3), 1.0  # of the specimen
        self.patch: Piece | None = None
        self.cut: Cut | None = None
        self._plane: vtkPlane | None = None
        self._cut_shader = vtkOpenGLShaderProperty()
        self._visible: list[vtkActor] = []

    @property
    def kept_pieces(self) -> int:
        return self._renderer.GetActors().GetNumberOfItems()

    @property
    def shades_from_depth(self) -> bool:
        """For a point cloud, which has no normals to light. It must be drawn all at once."""
        return self._renderer.GetPass() is not None

    @shades_from_depth.setter
    def shades_from_depth(self, is_on: bool) -> None:
        self._renderer.SetPass(self._relief if is_on else None)  # type: ignore[arg-type]

    def set_background(self, colour: str) -> None:
        self._renderer.SetBackground(*rgb(colour))

    def set_cut(self, cut: Cut | None, *, inside_out: bool) -> None:
        self.cut = cut
        self._plane = vtkPlane(origin=tuple(cut.origin), normal=tuple(cut.normal)) if cut else None
        self._cut_shader = vtkOpenGLShaderProperty()
        if cut:
            is_back = "gl_FrontFacing" if inside_out else "!gl_FrontFacing"
            code = f"//VTK::Color::Impl\nif ({is_back}) {{ {_CUT_FACE} }}"
            self._cut_shader.AddFragmentShaderReplacement("//VTK::Color::Impl", True, code, False)

    def reveal(self, shares: Sequence[Share], camera: Camera, *, erase: bool) -> None:
        """Make the next render draw just these. Without `erase`, it adds them to the last."""
        self._aim(camera)
        self._renderer.SetErase(erase)
        while self._visible:
            self._visible.pop().VisibilityOff()
        for share in shares:
            piece, is_new = share.piece, share.piece.actor is None
            actor = piece.prepared(_DARKEST_WHEN_CUT if self.cut else _DARKEST, share.runs)
            if is_new:
                self._renderer.AddActor(actor)
            actor.VisibilityOn()
            self._visible.append(actor)
            planes = (mapper := actor.GetMapper()).GetClippingPlanes()
            if (planes.GetItem(0) if planes else None) is not self._plane:
                actor.SetShaderProperty(self._cut_shader)
                mapper.RemoveAllClippingPlanes()
                if self._plane:
                    mapper.AddClippingPlane(self._plane)
            if piece is self.patch:
                actor.SetPosition(*(_LIFT * self.size * camera.eye))
            elif piece.dot:
                pixels = piece.dot / camera.pixel * self.widget.devicePixelRatioF()
                actor.GetProperty().SetPointSize(float(np.clip(pixels, 1, 40)))

    def prepare(self, *, draws: bool, shows: bool) -> None:
        """Whether the next render draws anything, and whether it puts the picture on screen."""
        self._renderer.SetDraw(draws)
        self.window.SetSwapBuffers(shows)

    def render(self, *, show: bool) -> None:
        self.prepare(draws=True, shows=show)
        self.window.Render()
        self.window.WaitForCompletion()

    def horizon(self) -> Horizon:
        (width, height), depths = self.window.GetSize(), vtkFloatArray()
        self.window.GetZbufferData(0, 0, width - 1, height - 1, depths)
        near, far = self._renderer.GetActiveCamera().GetClippingRange()  # the focus is halfway
        return Horizon((0.5 - vtk_to_numpy(depths).reshape(height, width)[::-1]) * (far - near))

    def pixels(self) -> np.ndarray:
        """(H, W, 3) of what was drawn out of sight."""
        (width, height), pixels = self.window.GetSize(), vtkUnsignedCharArray()
        self.window.GetPixelData(0, 0, width - 1, height - 1, 0, pixels, 0)
        return vtk_to_numpy(pixels).reshape(height, width, 3)[::-1]

    def remove(self, pieces: Sequence[Piece | None]) -> None:
        for piece in pieces:
            if piece and piece.actor:
                self._renderer.RemoveActor(piece.actor)
                self._visible = [each for each in self._visible if each is not piece.actor]
                piece.forget()

    def close(self) -> None:
        self._relief.ReleaseGraphicsResources(self.window)
        self.widget.close()

    def _aim(self, camera: Camera) -> None:
        reach = 3 * self.size + float(np.linalg.norm(camera.focus - self.centre))
        eye = self._renderer.GetActiveCamera()
        eye.SetFocalPoint(*camera.focus)
        eye.SetPosition(*(camera.focus + 2 * reach * camera.eye))
        eye.SetViewUp(*camera.axes[1])
        eye.SetParallelScale(camera.pixel * camera.size[1] / 2)
        eye.SetClippingRange(reach, 3 * reach)
