"""The surfaces, drawn by VTK. Landmarks and text are painted over them, by the overlay.

So dragging a point never draws a surface again. Nor does a large one ever hold up the window:

1. A paint by Qt draws the whole scene only if that is quick. Otherwise it draws the coarse bodies
   while the camera moves, and keeps the last picture up when it jumps.
2. Once the camera rests, the full bodies are drawn out of sight, a few pieces between two events,
   from front to back and without those that are hidden. The last turn shows the picture.
3. Until something changes, a paint by Qt shows that picture again.

A picture for print is drawn out of sight in the same way, in tiles of the view's size.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count, product

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from facemark.geometry.shading import is_inside_out
from facemark_gui.mesh import PIECE, Mesh, StandIn
from facemark_gui.viewer.body import Body, Look, Pending, Piece, Share, sample_pieces
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.canvas import Canvas
from facemark_gui.viewer.sight import Cut

_TURN_SECONDS = 0.04
_SLOW_TURNS = 3  # the first take less, since the nearest pieces fill the most pixels
_SHOWING_MS = 15  # left for Qt to put a picture on screen, before the next turn
_LEAST_COST = PIECE // 4  # of drawing any piece, in triangles
_MOST_NEW_PIECES = 5  # in one turn; making one is slow even where drawing it is not
_MOST_KEPT_PIECES = 24  # where memory is short; each takes 2.5 MB
_GIVING_WAY_SECONDS = 2  # in which a head is placed; after that, the surface matters more


class Scene(QObject):
    caught_up = Signal()  # it no longer `lags`

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.lags = False  # the picture on screen is still that of an earlier camera
        self.saves_memory = False  # by making most pieces again for each picture
        self.gives_way = False  # to placing, which will turn a new scan and need it drawn again
        self.bodies: dict[str, Body] = {}
        self._canvas = Canvas(parent)
        self.widget = self._canvas.widget

        self._camera, self._moving = Camera(), False
        self._pictured: Camera | None = None  # that of the picture on screen, if it may stay up
        self._background = "black"
        self._new_until = 0.0  # by the monotonic clock
        self._drawing: Iterator[None] | None = None  # the turns that the full picture still needs
        self._printing: Iterator[None] | None = None  # likewise; these go first
        self._in_turn = self._is_finished = False
        self._changes = 0  # counted, so that a print can tell that it is out of date
        self._quota = float(PIECE)  # the triangles that this computer draws in a turn
        self._turns = QTimer(self.widget, singleShot=True, interval=1)
        self._turns.timeout.connect(self._take_turn)
        self._observer = self._canvas.window.AddObserver("StartEvent", self._prepare_paint)
        self.widget.resized.connect(self._redraw)

    @property
    def busy(self) -> bool:
        """Whether the full picture is yet to be shown."""
        return (not self._is_finished and self.widget.isVisible()) or self.is_printing

    @property
    def shows_stand_in(self) -> bool:
        """Whether one is, or may next be, on screen in place of the scan's own surface."""
        own = self.bodies.get("own")
        return self.busy and own is not None and (self.lags or own.coarse is not None)

    @property
    def has_picture(self) -> bool:
        """Whether the scan has been on screen. Work that can wait does so until then."""
        return self._pictured is not None

    @property
    def is_printing(self) -> bool:
        return self._printing is not None

    @property
    def is_quick(self) -> bool:
        """Whether this computer draws every frame in full."""
        large = [body for body in self.bodies.values() if body.coarse]
        return sum(piece.size for body in large for piece in body.pieces) <= self._quota

    def warm_up(self, *, cut: bool = False) -> None:
        """Start OpenGL and compile the bone's shaders, out of sight."""
        if not self.bodies:
            if cut:
                self.set_cut(Cut(np.zeros(3), np.ones(3)))
            else:
                QTimer.singleShot(_SHOWING_MS, self, lambda: self.warm_up(cut=True))
            pieces = sample_pieces()[: 1 if cut else None]
            self._canvas.reveal(list(map(Share, pieces)), Camera(pixel=4), erase=True)
            self._canvas.prepare(draws=True, shows=True)
            self._in_turn = True
            self.widget.grabFramebuffer()
            self._in_turn = False
            self._canvas.remove(pieces)
            self.set_cut(None)

    def put(self, name: str, body: Body | None) -> None:
        if body is self.bodies.get(name):
            return
        if old := self.bodies.pop(name, None):
            self._canvas.remove([*old.pieces, old.coarse])
        if name == "own":
            self._pictured, self._new_until = None, time.monotonic() + _GIVING_WAY_SECONDS
        if body:
            self.bodies[name] = body
        has_cloud = any(each.mesh.rays.ball_radius for each in self.bodies.values())
        self._canvas.shades_from_depth = has_cloud
        self._redraw()

    def set_look(self, body: Body, look: Look) -> None:
        if look != body.look:
            body.set_look(look)
            self._redraw()

    def set_pose(self, body: Body, pose: np.ndarray) -> None:
        body.set_pose(pose)
        self._redraw()

    def set_stand_in(self, body: Body, stand_in: StandIn) -> None:
        if stand_in is not body.stand_in:
            self._canvas.remove([body.coarse])
            body.set_stand_in(stand_in)

    def put_patch(self, patch: Piece | None) -> None:
        """A coloured piece of the surface, drawn just in front of it."""
        if patch is not self._canvas.patch:
            self._canvas.remove([self._canvas.patch])
            self._canvas.patch = patch
            self._redraw()

    def set_cut(self, cut: Cut | None) -> None:
        mesh = own.mesh if cut and (own := self.bodies.get("own")) else None
        inside_out = mesh is not None and is_inside_out(mesh.surface, mesh.normals)
        self._canvas.set_cut(cut, inside_out=inside_out)
        self._redraw()

    def set_background(self, colour: str) -> None:
        self._background = colour
        self._redraw()

    def rake(self, bearing: float | None) -> None:
        self._canvas.lights.rake(bearing)
        self._redraw()

    def look(self, camera: Camera, mesh: Mesh, *, moving: bool) -> None:
        self._canvas.centre, self._canvas.size, self._moving = mesh.centre, mesh.size, moving
        if camera is self._camera and not (moving and self.lags):
            self._turns.start()
        else:
            self._camera = camera
            self._redraw()

    def print(self, tiles: int, done: Callable[[np.ndarray | None], object]) -> None:
        """Give `done` the (H, W, 3) pixels of the view on white, `tiles` times as wide.

        It is given None if the scene changes meanwhile.
        """
        self._printing = self._print(tiles, done)
        next(self._printing)  # at once, so that it starts from the scene as it is now
        self._turns.start()

    def close(self) -> None:
        self._turns.stop()
        self._canvas.window.RemoveObserver(self._observer)
        self._canvas.close()

    def _redraw(self) -> None:
        self._drawing, self._is_finished = None, False
        self._changes += 1
        self.widget.update()

    def _prepare_paint(self, *_: object) -> None:
        if self._in_turn:
            return
        # Qt paints within a resize, just before the camera follows and asks for another paint.
        is_resizing = bool(self.bodies) and self.widget.size().toTuple() != self._camera.size
        is_under_way = self._printing or self._drawing
        draws = not (self._is_finished or is_resizing or is_under_way) and self._begin_picture()
        self._canvas.prepare(draws=draws, shows=draws or not (self._printing or self._drawing))

    def _begin_picture(self) -> bool:
        """Gives whether this paint draws anything. What it leaves is drawn in turns."""
        camera, last = self._camera, self._pictured
        self._canvas.set_background(self._background)
        self._turns.start(_SHOWING_MS if self._pictured is None else 1)
        if self.bodies and last is None:  # the window has much else to paint for a new scan
            self._drawing, self.lags = self._draw_new(camera), True
            self._canvas.reveal([], camera, erase=True)
            return True
        shares = _shares(pending := self._in_view(camera))
        # After a jump, this paint has the lists and the slices to do as well.
        has_time = (self._moving or self.is_quick) and self._affordable(shares) == len(shares)
        self._is_finished = has_time or not self._has_coarse
        if not self._is_finished:
            self._drawing = self._draw_in_full(pending, camera)
            if last and last.size == camera.size and not self._moving:
                self.lags = last is not camera
                return False
            shares = _shares(self._in_view(camera, coarse=True))
        self._canvas.reveal(shares, camera, erase=True)
        self._note_picture()
        return True

    @property
    def _has_coarse(self) -> bool:
        return any(body.coarse for body in self.bodies.values())

    def _note_picture(self) -> None:
        lagged, self.lags = self.lags, False
        self._pictured = self._camera if self.bodies else None
        if lagged:
            self.caught_up.emit()

    def _in_view(self, camera: Camera, *, coarse: bool = False) -> list[Pending]:
        bodies = sorted(self.bodies.values(), key=lambda body: -body.look.opacity)
        cut, patch = self._canvas.cut, self._canvas.patch
        pending = [
            Pending([body.coarse]) if coarse and body.coarse else body.in_view(camera, cut)
            for body in bodies
        ]
        return [*pending, Pending([patch] if patch else [])]

    def _take_turn(self) -> None:
        is_due = self.widget.isVisible() and not (self._moving and self._pictured)
        can_wait = self._pictured and not (self.lags or self._printing or self.is_quick)
        if can_wait and self.gives_way and time.monotonic() < self._new_until:
            self._turns.start(_SHOWING_MS)
        elif turns := self._printing or (self._drawing if is_due else None):
            before = self._pictured
            next(turns, None)
            self._turns.start(1 if self._pictured is before else _SHOWING_MS)

    def _draw_new(self, camera: Camera) -> Iterator[None]:
        if self._has_coarse:
            yield from self._draw(self._in_view(camera, coarse=True), camera, show=True)
            yield
        yield from self._draw_in_full(self._in_view(camera), camera)

    def _draw_in_full(self, pending: list[Pending], camera: Camera) -> Iterator[None]:
        yield from self._draw(pending, camera, show=True)
        self._drawing, self._is_finished = None, True

    def _draw(self, pending: list[Pending], camera: Camera, *, show: bool) -> Iterator[None]:
        """Yields between turns."""
        for turn in count():
            began, waiting = time.perf_counter(), _shares(pending)
            effort = min(1, (turn + 1) / _SLOW_TURNS)
            at_once = self._canvas.shades_from_depth
            most = len(waiting) if at_once else self._affordable(waiting, effort)
            shares, self._in_turn = waiting[: most or 1], True
            is_last = len(shares) == len(waiting)
            self._canvas.reveal(shares, camera, erase=not turn)
            self._canvas.render(show=show and is_last)
            seconds, self._in_turn = time.perf_counter() - began, False
            quota = sum(map(_cost, shares)) * _TURN_SECONDS / seconds
            self._quota = (
                quota if effort == 1 and seconds > _TURN_SECONDS else max(quota, self._quota)
            )
            if is_last:
                break
            horizon = self._canvas.horizon()
            if self.saves_memory and self._canvas.kept_pieces > _MOST_KEPT_PIECES:
                self._canvas.remove([share.piece for share in shares])
            for each in pending:
                each.strike(shares, horizon)
            yield
        if show:
            self._note_picture()

    def _print(self, tiles: int, done: Callable[[np.ndarray | None], object]) -> Iterator[None]:
        (width, height), changes = self._canvas.window.GetSize(), self._changes
        picture = np.empty((tiles, height, tiles, width, 3), np.uint8)
        try:
            for _ in self._draw_tiles(self._camera, picture):
                yield
                if self._changes != changes:
                    break
        finally:
            is_whole, self._printing = self._changes == changes, None
            self._redraw()
        done(picture.reshape(tiles * height, tiles * width, 3) if is_whole else None)

    def _draw_tiles(self, whole: Camera, picture: np.ndarray) -> Iterator[None]:
        tiles = len(picture)
        self._canvas.set_background("white")
        for row, column in product(range(tiles), repeat=2):
            focus = whole.unproject((np.array([column, row]) + 0.5) / tiles * whole.size)
            camera = replace(whole, focus=focus, pixel=whole.pixel / tiles)
            yield from self._draw(self._in_view(camera), camera, show=False)
            picture[row, :, column] = self._canvas.pixels()
            yield

    def _affordable(self, shares: Sequence[Share], effort: float = 1) -> int:
        """How many of them, from the first, can be drawn in a turn."""
        sizes = accumulate(map(_cost, shares))
        new = accumulate(each.piece.actor is None for each in shares)
        return sum(
            size <= effort * self._quota and made <= _MOST_NEW_PIECES
            for size, made in zip(sizes, new, strict=True)
        )


def _shares(pending: Sequence[Pending]) -> list[Share]:
    return [share for each in pending for share in each.shares]


def _cost(share: Share) -> int:
    return max(share.size, _LEAST_COST)
