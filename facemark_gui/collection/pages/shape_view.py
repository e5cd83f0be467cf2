"""A 3D view of a mean shape or an overlay. Nothing in it is picked or edited."""

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget
from pyvistaqt.rwi import QVTKRenderWindowInteractor
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkCommand, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTriangleMeshPointNormals
from vtkmodules.vtkInteractionStyle import vtkInteractorStyleTrackballCamera
from vtkmodules.vtkRenderingCore import vtkActor, vtkLightKit, vtkPolyDataMapper, vtkRenderer

from facemark.app.shape_surfaces import MeanShape, Overlay
from facemark.reports.colouring import ramp
from facemark_gui import theme, widgets

_BONE, _GHOST, _LANDMARK = "#e6dcc6", "#ffffff", "#1d7fc4"


class ShapeView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(240, 200)
        self.canvas: QVTKRenderWindowInteractor | None = None
        self._renderer = vtkRenderer()
        self._shown: MeanShape | Overlay | None = None
        self._moving: list[vtkPolyData] = []  # the mean's surface, and its landmarks

    def showEvent(self, event: QShowEvent) -> None:
        """OpenGL is started only for a page that is looked at."""
        if self.canvas is None:
            self.canvas = QVTKRenderWindowInteractor(self)
            window = self.canvas.GetRenderWindow()
            window.SetMultiSamples(0)
            window.AddRenderer(self._renderer)
            window.GetInteractor().SetInteractorStyle(style := vtkInteractorStyleTrackballCamera())
            style.AddObserver(vtkCommand.CharEvent, lambda *_: None)  # no keys of VTK's, such as Q
            window.GetInteractor().Initialize()
            vtkLightKit().AddLightsToRenderer(self._renderer)
            camera = self._renderer.GetActiveCamera()
            camera.ParallelProjectionOn()
            camera.SetPosition(0.8, -1, 0.2)
            camera.SetViewUp(0, 0, 1)
            self.setLayout(widgets.column(self.canvas))

    def show_surfaces(self, surfaces: MeanShape | Overlay | None) -> None:
        self._renderer.SetBackground(*theme.rgb(theme.current().viewport))
        if surfaces is not self._shown:
            self._shown = surfaces
            self._renderer.RemoveAllViewProps()
            if isinstance(surfaces, MeanShape):
                self._add_mean(surfaces)
            elif surfaces:
                self._add_overlay(surfaces)
            if surfaces:
                self._renderer.ResetCameraScreenSpace(0.95)
        self._draw()

    def warp(self, component: int, deviations: float) -> None:
        if isinstance(shape := self._shown, MeanShape):
            step = shape.steps[min(component, len(shape.steps) - 1)]
            moved = np.split(shape.points + deviations * step, [-shape.landmarks])
            for data, points in zip(self._moving, moved, strict=True):
                data.GetPoints().SetData(numpy_to_vtk(points, deep=True))
            self._draw()

    def shut_down(self) -> None:
        if self.canvas:
            self.canvas.close()

    def _draw(self) -> None:
        if self.canvas:
            self._renderer.ResetCameraClippingRange()
            self.canvas.update()

    def _add_mean(self, shape: MeanShape) -> None:
        vertices, landmarks = np.split(shape.points, [-shape.landmarks])
        surface, dots = _data(vertices), _data(landmarks)
        dots.SetVerts(_cells(np.arange(len(landmarks))[:, None]))
        self._moving = [surface, dots]
        if len(shape.triangles):
            self._add_surface(surface, shape.triangles, _BONE)
        look = self._add(vtkPolyDataMapper(input_data=dots), _LANDMARK).GetProperty()
        look.SetPointSize(9 * self.devicePixelRatioF())
        look.RenderPointsAsSpheresOn()

    def _add_overlay(self, overlay: Overlay) -> None:
        first, colours = _data(overlay.first.vertices), ramp(overlay.gaps / overlay.scale_end)
        first.GetPointData().SetScalars(numpy_to_vtk(colours, deep=True))
        self._add_surface(first, overlay.first.triangles, _BONE).GetProperty().SetAmbient(0.25)
        ghost = self._add_surface(_data(overlay.second.vertices), overlay.second.triangles, _GHOST)
        ghost.GetProperty().SetOpacity(0.12)

    def _add_surface(self, data: vtkPolyData, triangles: np.ndarray, colour: str) -> vtkActor:
        data.SetPolys(_cells(triangles))
        normals, mapper = vtkTriangleMeshPointNormals(input_data=data), vtkPolyDataMapper()
        mapper.SetInputConnection(normals.GetOutputPort())
        return self._add(mapper, colour)

    def _add(self, mapper: vtkPolyDataMapper, colour: str) -> vtkActor:
        actor = vtkActor(mapper=mapper)
        actor.GetProperty().SetColor(*theme.rgb(colour))
        self._renderer.AddActor(actor)
        return actor


def _data(points: np.ndarray) -> vtkPolyData:
    data, stored = vtkPolyData(), vtkPoints()
    stored.SetData(numpy_to_vtk(np.ascontiguousarray(points, np.float32), deep=True))
    data.SetPoints(stored)
    return data


def _cells(rows: np.ndarray) -> vtkCellArray:
    cells = vtkCellArray()
    cells.SetData(rows.shape[1], numpy_to_vtkIdTypeArray(rows.astype(np.int64).ravel(), deep=True))
    return cells
