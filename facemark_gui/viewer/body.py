"""A surface as VTK's actors, in pieces that are each made and coloured when first drawn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pyvista
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkRenderingCore import vtkActor, vtkPolyDataMapper

from facemark.anatomy.surface import Surface
from facemark.geometry.decimation import compacted
from facemark_gui.mesh import PIECE, Mesh, StandIn
from facemark_gui.theme import rgb
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.culling import Footprints, Horizon
from facemark_gui.viewer.paints import Paint
from facemark_gui.viewer.sight import Cut

BONE, SKIN, DEBRIS = "#f1e3c8", "#e0a487", "#7f93ab"
_RUN = 128  # neighbouring triangles that are left out together where they cannot be seen
_RUNS_A_PIECE = PIECE // _RUN
_DOTS = PIECE  # that stand in for a cloud, and for a mesh until its stand-in is made
_STIPPLE = (140, 126, 102)  # shows on the light background and on the dark


@dataclass(frozen=True)
class Look:
    colour: str
    opacity: float = 1.0
    natural: bool = False  # the scan's own colours or textures, where it has any
    paint: Paint | None = None  # in place of any other colour


# Gives the (N, 3) colours of a piece's vertices, from how bright a place without daylight is.
Tint = Callable[[Look, float], np.ndarray]


class Piece:
    def __init__(
        self, size: int, make: Callable[[], tuple[vtkActor, Tint | None]], dot: float = 0.0
    ) -> None:
        self.size = size  # triangles, or points
        self.dot = dot  # the width of its points, in the scan's unit
        self.look = Look(BONE)
        self.pose: np.ndarray | None = None  # (4, 4), for a body that is drawn away from its mesh
        self.actor: vtkActor | None = None  # once it has been drawn
        self._make = make
        self._tint: Tint | None = None
        self._tinted: tuple[Look, float] | None = None
        self._corners: np.ndarray | None = None  # of all its triangles, once some were left out

    def forget(self) -> None:
        self.actor = self._tint = self._tinted = self._corners = None

    def prepared(self, darkest: float, runs: np.ndarray | None) -> vtkActor:
        """`runs` says of each run of its triangles whether to draw it."""
        if self.actor is None:
            self.actor, self._tint = self._make()
        if self.pose is not None:
            self.actor.SetUserMatrix(pyvista.vtkmatrix_from_array(self.pose))
        if runs is not None:
            cells = self.actor.GetMapper().GetInput().GetPolys()
            if self._corners is None:
                self._corners = vtk_to_numpy(cells.GetConnectivityArray()).copy()
            corners = self._corners[runs.repeat(3 * _RUN)[: len(self._corners)]]
            cells.SetData(3, numpy_to_vtk(corners, deep=True))
            cells.Modified()
        if self._tint and self._tinted != (self.look, darkest):
            self._tinted = self.look, darkest
            _colour(self.actor, self._tint(*self._tinted))
            self.actor.GetProperty().SetOpacity(self.look.opacity)
            # Only the near side of a veil, or the far side would veil the bone twice.
            self.actor.GetProperty().SetBackfaceCulling(self.look.opacity < 1)
        return self.actor


class Share:
    """What of a piece is to be drawn."""

    def __init__(self, piece: Piece, runs: np.ndarray | None = None, size: int = 0) -> None:
        self.piece, self.runs, self.size = piece, runs, size or piece.size


class Body:
    def __init__(self, mesh: Mesh, look: Look) -> None:
        self.mesh, self._boxes = mesh, None
        self.is_textured = shows_textures(mesh, look)
        self.stand_in: StandIn | None = None
        order, dot = mesh.rays.order, 2 * mesh.rays.ball_radius
        if dot:
            self.pieces = [Piece(len(order), partial(_part, mesh, order, None), dot)]
        elif self.is_textured:
            self.pieces = list(_textured(mesh))
        else:
            self.pieces = list(_plain(mesh, order))
            self._boxes = mesh.rays.boxes(_RUN)
        self.coarse = _dots(mesh) if mesh.is_large else None
        self.set_look(look)

    def set_look(self, look: Look) -> None:
        self.look = look
        for piece in filter(None, (*self.pieces, self.coarse)):
            piece.look = look

    def set_pose(self, pose: np.ndarray) -> None:
        self._boxes = None  # which say what is in view only where the mesh lies
        for piece in filter(None, (*self.pieces, self.coarse)):
            piece.pose = pose

    def set_stand_in(self, coarse: StandIn) -> None:
        tint = partial(_tint, self.mesh, coarse.rows, coarse.daylight)
        make = partial(_actor, coarse.surface.vertices, coarse.surface.triangles, coarse.normals)
        self.stand_in = coarse
        self.coarse = Piece(len(coarse.surface.triangles), lambda: (make(), tint))
        self.coarse.look, self.coarse.pose = self.look, self.pieces[0].pose

    def in_view(self, camera: Camera, cut: Cut | None) -> "Pending":
        """The nearest first, since what they hide need not be drawn."""
        if self._boxes is None:
            return Pending(self.pieces)
        footprints = Footprints.of(self._boxes, camera, cut)
        places = dict.fromkeys((footprints.rows // _RUNS_A_PIECE).tolist())
        return Pending([self.pieces[place] for place in places], list(places), footprints)


class Pending:
    """The pieces of a body that a picture still needs, and which runs of their triangles."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        places: Sequence[int] = (),
        footprints: Footprints | None = None,
    ) -> None:
        self._places = dict(zip(pieces, places, strict=False))
        self._pieces, self._footprints = list(pieces), footprints

    @property
    def shares(self) -> list[Share]:
        if self._footprints is None:
            return [Share(piece) for piece in self._pieces]
        runs = np.zeros((1 + max(self._places.values(), default=0), _RUNS_A_PIECE), bool)
        runs.flat[self._footprints.rows] = True
        counts = runs.sum(axis=1).tolist()
        return [
            Share(piece, runs[place], min(piece.size, counts[place] * _RUN))
            for piece in self._pieces
            if counts[place := self._places[piece]]
        ]

    def strike(self, drawn: Sequence[Share], horizon: Horizon) -> None:
        """Take off what has been drawn, and what that hides."""
        done = {share.piece for share in drawn}
        self._pieces = [piece for piece in self._pieces if piece not in done]
        if footprints := self._footprints:
            waiting = [self._places[piece] for piece in self._pieces]
            footprints = footprints[np.isin(footprints.rows // _RUNS_A_PIECE, waiting)]
            self._footprints = footprints[~horizon.hides(footprints)]


def shows_textures(mesh: Mesh, look: Look) -> bool:
    return look.natural and not look.paint and bool(mesh.surface.textures)


def patch_piece(surface: Surface, colours: np.ndarray) -> Piece:
    """A small surface in unlit (V, 4) colours."""

    def make() -> tuple[vtkActor, None]:
        actor = _actor(surface.vertices, surface.triangles, None)
        actor.GetProperty().SetPointSize(4)
        _colour(actor, colours)
        return actor, None

    return Piece(len(surface.triangles) or len(surface.vertices), make)


def sample_pieces() -> list[Piece]:
    """A triangle and its corners, drawn as bone is."""
    corners, triangle = np.eye(3, dtype=np.float32), np.array([[0, 1, 2]])

    def make(triangles: np.ndarray | None) -> tuple[vtkActor, Tint]:
        normals = None if triangles is None else corners
        return _actor(corners, triangles, normals), lambda *_: corners.astype(np.uint8)

    return [Piece(1, partial(make, triangle)), Piece(3, partial(make, None))]


def _dots(mesh: Mesh) -> Piece:
    """A cloud's cover it. A mesh's are a stipple, in which no gap can be taken for a hole."""
    count, rng = len(mesh.daylight), np.random.default_rng(0)
    if radius := mesh.rays.ball_radius:
        make = partial(_part, mesh, rng.integers(count, size=_DOTS), None)
        return Piece(_DOTS, make, 2 * radius * (count / _DOTS) ** 0.5)

    def stipple() -> tuple[vtkActor, Tint]:
        rows = rng.integers(count, size=4 * _DOTS)
        rows = rows[mesh.daylight.take(rows) > rng.random(len(rows), np.float32)][:_DOTS]
        actor = _actor(mesh.surface.vertices.take(rows, axis=0), None, None)
        return actor, lambda *_: np.full((len(rows), 3), _STIPPLE, np.uint8)

    return Piece(_DOTS, stipple)


def _plain(mesh: Mesh, rows: np.ndarray) -> Iterator[Piece]:
    """Of those rows of its triangles."""

    def make(chosen: np.ndarray) -> tuple[vtkActor, Tint]:
        return _part(mesh, *compacted(mesh.surface.triangles.take(chosen, 0), len(mesh.normals)))

    for start in range(0, len(rows), PIECE):
        chosen = rows[start : start + PIECE]
        yield Piece(len(chosen), partial(make, chosen))


def _textured(mesh: Mesh) -> Iterator[Piece]:
    """With a vertex for each corner, since seams split the coordinates."""
    surface = mesh.surface

    @cache
    def image(number: int) -> pyvista.Texture:
        return pyvista.Texture(surface.textures[number].image, interpolate=True)

    def make(number: int, chosen: slice) -> tuple[vtkActor, Tint]:
        texture = surface.textures[number]
        rows = surface.triangles[texture.triangles[chosen]].ravel()
        actor, _ = _part(mesh, rows, np.arange(len(rows)).reshape(-1, 3))
        uv = numpy_to_vtk(texture.uv[chosen].reshape(-1, 2), deep=True)
        actor.GetMapper().GetInput().GetPointData().SetTCoords(uv)
        actor.SetTexture(image(number))
        return actor, lambda _, darkest: _shaded(np.full(3, 255), mesh.daylight[rows], darkest)

    bare = np.ones(len(surface.triangles), bool)
    for number, texture in enumerate(surface.textures):
        bare[texture.triangles] = False
        for start in range(0, len(texture.triangles), PIECE):
            chosen = slice(start, start + PIECE)
            yield Piece(len(texture.triangles[chosen]), partial(make, number, chosen))
    yield from _plain(mesh, np.flatnonzero(bare))


def _part(mesh: Mesh, rows: np.ndarray, triangles: np.ndarray | None) -> tuple[vtkActor, Tint]:
    """Those vertices of the mesh, with triangles between them or else as dots."""
    normals = None if mesh.rays.ball_radius else mesh.normals.take(rows, axis=0)
    actor = _actor(mesh.surface.vertices.take(rows, axis=0), triangles, normals)
    return actor, partial(_tint, mesh, rows, mesh.daylight.take(rows))


def _tint(
    mesh: Mesh, rows: np.ndarray, daylight: np.ndarray, look: Look, darkest: float
) -> np.ndarray:
    if look.paint:
        colours = look.paint.colours(rows)
        if mesh.tints is not None:  # or one part could be taken for another
            colours = colours * (mesh.tints.take(rows, axis=0) / np.float32(255))
    elif look.natural and mesh.surface.colours is not None:
        colours = mesh.surface.colours.take(rows, axis=0)
    elif mesh.tints is not None:
        colours = mesh.tints.take(rows, axis=0)
    else:
        colours = 255 * np.array(rgb(look.colour), np.float32)
    return _shaded(colours, daylight, darkest if look.opacity == 1 else 1)


def _shaded(colours: np.ndarray, daylight: np.ndarray, darkest: float) -> np.ndarray:
    light = darkest + (1 - darkest) * np.sqrt(daylight, dtype=np.float32)  # as a screen shows it
    return (light[:, None] * colours).astype(np.uint8)


def _colour(actor: vtkActor, colours: np.ndarray) -> None:
    actor.GetMapper().GetInput().GetPointData().SetScalars(numpy_to_vtk(colours, deep=True))


def _actor(
    vertices: np.ndarray, triangles: np.ndarray | None, normals: np.ndarray | None
) -> vtkActor:
    data, points, cells = vtkPolyData(), vtkPoints(), vtkCellArray()
    points.SetData(numpy_to_vtk(vertices, deep=True))
    data.SetPoints(points)
    if triangles is None or not len(triangles):
        cells.SetData(1, numpy_to_vtk(np.arange(len(vertices), dtype=np.int32), deep=True))
        data.SetVerts(cells)
    else:
        cells.SetData(3, numpy_to_vtk(triangles.astype(np.int32).ravel(), deep=True))
        data.SetPolys(cells)
    if normals is not None:
        data.GetPointData().SetNormals(numpy_to_vtk(normals, deep=True))
    mapper = vtkPolyDataMapper()
    mapper.SetInputData(data)
    actor = vtkActor(mapper=mapper)
    actor.GetProperty().SetAmbient(0.14)
    actor.GetProperty().SetPointSize(2)
    actor.GetProperty().SetLighting(normals is not None)
    return actor
