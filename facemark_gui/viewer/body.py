"""A surface as VTK's actors, in pieces that are each made when first drawn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyvista
from PySide6.QtGui import QColor
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from facemark.anatomy.surface import Surface
from facemark_gui.mesh import PIECE, Mesh
from facemark_gui.viewer.camera import Camera

BONE, SKIN, DEBRIS = "#e6dcc6", "#e0a487", "#7f93ab"
_DARKEST = 0.45


@dataclass(eq=False)
class Piece:
    size: int  # triangles, or points of a cloud
    make: Callable[[], vtkActor]
    dot: float = 0.0  # the width of a cloud's points, in the scan's unit
    actor: vtkActor | None = None  # once it has been drawn


@dataclass(frozen=True, eq=False)
class Look:
    colour: str
    opacity: float = 1.0
    colours: np.ndarray | None = None  # (V, 3) uint8, in place of the one colour
    textured: bool = False


class Body:
    def __init__(self, mesh: Mesh, look: Look) -> None:
        self.mesh, self.look, self._boxes = mesh, look, None
        cells, dot = mesh.rays.cells, 2 * mesh.rays.ball_radius
        if dot:
            cloud = partial(_actor, mesh, look, mesh.surface, None, slice(None))
            self.pieces = [Piece(len(cells), cloud, dot)]
        elif look.textured and mesh.surface.textures:
            self.pieces = list(_textured(mesh, look))
        else:
            self.pieces, self._boxes = list(_plain(mesh, look, cells)), mesh.rays.boxes(PIECE)
        self.coarse = None
        if coarse := mesh.coarse:
            size = len(coarse.surface.triangles) or len(coarse.rows)
            make = partial(_actor, mesh, look, coarse.surface, coarse.normals, coarse.rows)
            self.coarse = Piece(size, make, dot * (len(cells) / size) ** 0.5)

    def in_view(self, camera: Camera) -> list[Piece]:
        if self._boxes is None:
            return self.pieces
        low, high = self._boxes
        reach = (high - low) / 2 @ np.abs(camera.axes[:2].T) / camera.pixel
        middle = camera.project((low + high) / 2)
        seen = ((middle + reach >= 0) & (middle - reach <= camera.size)).all(axis=1)
        return [self.pieces[row] for row in np.flatnonzero(seen)]


def patch_piece(surface: Surface, colours: np.ndarray) -> Piece:
    """A small surface in unlit (V, 4) colours."""

    def make() -> vtkActor:
        actor = _coloured(surface, None, colours)
        actor.GetProperty().SetLighting(False)
        actor.GetProperty().SetPointSize(4)
        return actor

    return Piece(len(surface.triangles) or len(surface.vertices), make)


def sample_piece() -> Piece:
    """One triangle, drawn as bone is."""
    corners = np.eye(3, dtype=np.float32)
    surface = Surface(corners, np.array([[0, 1, 2]]))
    return Piece(1, partial(_coloured, surface, corners, corners.astype(np.uint8)))


def rgb(colour: str) -> tuple[float, float, float]:
    parsed = QColor(colour)
    return parsed.redF(), parsed.greenF(), parsed.blueF()


def _plain(mesh: Mesh, look: Look, triangles: np.ndarray) -> Iterator[Piece]:
    def make(chosen: np.ndarray) -> vtkActor:
        rows, corners = np.unique(chosen, return_inverse=True)
        surface = Surface(mesh.surface.vertices[rows], corners.reshape(-1, 3))
        return _actor(mesh, look, surface, mesh.normals[rows], rows)

    for start in range(0, len(triangles), PIECE):
        chosen = triangles[start : start + PIECE]
        yield Piece(len(chosen), partial(make, chosen))


def _textured(mesh: Mesh, look: Look) -> Iterator[Piece]:
    """With a vertex for each corner, since seams split the coordinates."""
    surface = mesh.surface

    @cache
    def image(number: int) -> pyvista.Texture:
        return pyvista.Texture(surface.textures[number].image, interpolate=True)

    def make(number: int, chosen: slice) -> vtkActor:
        texture = surface.textures[number]
        rows = surface.triangles[texture.triangles[chosen]].ravel()
        part = Surface(surface.vertices[rows], np.arange(len(rows)).reshape(-1, 3))
        actor = _coloured(part, mesh.normals[rows], None)
        uv = pyvista.convert_array(texture.uv[chosen].reshape(-1, 2), deep=True)
        actor.GetMapper().GetInput().GetPointData().SetTCoords(uv)
        actor.SetTexture(image(number))
        return actor

    bare = np.ones(len(surface.triangles), bool)
    for number, texture in enumerate(surface.textures):
        bare[texture.triangles] = False
        for start in range(0, len(texture.triangles), PIECE):
            chosen = slice(start, start + PIECE)
            yield Piece(len(texture.triangles[chosen]), partial(make, number, chosen))
    yield from _plain(mesh, look, surface.triangles[bare])


def _actor(
    mesh: Mesh, look: Look, part: Surface, normals: np.ndarray | None, rows: np.ndarray | slice
) -> vtkActor:
    """`rows` are the mesh's vertices whose colours the part's take."""
    colours = None if look.colours is None else look.colours[rows]
    if colours is None and look.opacity == 1:
        light = 255 * (_DARKEST + (1 - _DARKEST) * mesh.daylight[rows].astype(np.float32))
        colours = np.outer(light, rgb(look.colour)).astype(np.uint8)
    actor = _coloured(part, normals, colours)
    actor.GetProperty().SetColor(*rgb(look.colour))
    actor.GetProperty().SetOpacity(look.opacity)
    # Only the near side of a veil, or the far side would veil the bone twice.
    actor.GetProperty().SetBackfaceCulling(look.opacity < 1)
    return actor


def _coloured(surface: Surface, normals: np.ndarray | None, colours: np.ndarray | None) -> vtkActor:
    if len(surface.triangles):
        data = pyvista.PolyData.from_regular_faces(surface.vertices, surface.triangles)
        if normals is not None:
            data.GetPointData().SetNormals(pyvista.convert_array(normals, deep=True))
    else:
        data = pyvista.PolyData(surface.vertices)
    if colours is not None:
        data.GetPointData().SetScalars(pyvista.convert_array(colours, deep=True))
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(data)
    actor = vtkActor(mapper=mapper)
    actor.GetProperty().SetAmbient(0.08)
    actor.GetProperty().SetLighting(len(surface.triangles) > 0)
    return actor
