"""What the eye can see of the landmarks' own layer, and where the cursor meets it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facemark.geometry.sampling import unit
from facemark.geometry.shading import spread_directions
from facemark_gui.mesh import Mesh
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.profile import Profile

# As shares of the specimen's size.
_SKIN_DEEP = 0.004  # a point this little under the surface still counts as seen
_CLEARANCE = 0.008  # left in front of a point that is cut free
_CLIFF = 0.015  # a drop that a sliding point may always take
_PINHOLE = 0.005  # the radius of a hole that is taken for a flaw, unless zoomed in on

_PINHOLE_PIXELS = 8
_SPOKES = 8
_BURIED, _HEMMED_IN = 0.04, 0.15  # of all directions
_STEEPEST = 4.0  # how much farther a nudge may go on the surface than on screen
_PATH_SAMPLES = 24


@dataclass(frozen=True, eq=False)
class Cut:
    """A clipping plane. The side that the normal points to is kept."""

    origin: np.ndarray
    normal: np.ndarray
    passing: bool = False  # made to see one landmark, so the next takes it away

    def heights(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) @ self.normal

    def span(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From where to where along each ray the surface is kept."""
        climb = directions @ self.normal
        crossing = -self.heights(origins) / np.where(climb == 0, 1e-30, climb)
        return np.where(climb >= 0, crossing, -np.inf), np.where(climb < 0, crossing, np.inf)


class Outlook(NamedTuple):
    direction: np.ndarray  # from which a point is seen best: the middle of its open sky
    is_hemmed_in: bool  # it shows only through a gap, as basion does with the neck in place


@dataclass(frozen=True, eq=False)
class Sight:
    mesh: Mesh
    camera: Camera
    cut: Cut | None = None
    profile: Profile | None = None  # holds picks to its section, which bone beside it may hide

    def pick(self, screen: np.ndarray) -> np.ndarray | None:
        """The first surface point under a screen position.

        Thin bone on a CT is full of pinholes. Over one, this gives its rim, not the sinus behind.
        """
        if self.profile:
            return self.profile.nearest(self.camera.unproject(screen, through=self.profile.point))
        reach = min(_PINHOLE * self.mesh.size / self.camera.pixel, _PINHOLE_PIXELS)
        origins = self.camera.unproject(screen + reach * _AROUND)
        ahead = -self.camera.eye
        depth = self._cast(origins[0], ahead, -np.inf)[0]
        if np.isinf(depth):
            return None
        rim = self._cast(origins[1:], ahead, -np.inf, depth - _CLIFF * self.mesh.size)
        spokes = np.isfinite(rim).reshape(-1, 2, _SPOKES // 2).any(axis=0)
        if spokes.all(axis=0).sum() < 2:  # an edge has no bone on opposite sides of the cursor
            return origins[0] + depth * ahead
        closest = np.isfinite(rim).argmax()
        return origins[1 + closest] + rim[closest] * ahead

    def slide(self, start: np.ndarray, screen: np.ndarray) -> np.ndarray | None:
        """Where a point at `start` goes; None past the silhouette, or over a rim into the deep."""
        if (found := self.pick(screen)) is None or self.profile:
            return found
        eye, cliff = self.camera.eye, _CLIFF * self.mesh.size
        drop = abs((start - found) @ eye)
        if drop <= cliff + np.linalg.norm(self.camera.axes[:2] @ (found - start)):
            return found
        # Steeper than 45 degrees: only if the surface leads there without a step.
        path = np.linspace(start, found, _PATH_SAMPLES)
        heights = path @ eye - self._cast(path, -eye, -np.inf)
        is_smooth = np.isfinite(heights).all() and np.abs(np.diff(heights)).max() <= cliff
        return found if is_smooth else None

    def nudge(self, start: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        """Like `slide`, but None where a small step on screen is a long way round the surface."""
        found = self.pick(self.camera.project(target))
        most = self._slack + _STEEPEST * np.linalg.norm(target - start)
        return found if found is not None and np.linalg.norm(found - start) <= most else None

    def sees(self, points: np.ndarray) -> np.ndarray:
        """For points (N, 3), whether nothing hides them. NaN rows are not seen."""
        seen = np.isfinite(points).all(axis=1)
        if self.cut:
            seen &= self.cut.heights(points) > -self._slack
        eye, there = self.camera.eye, points[seen]
        clear = np.isinf(self._cast(there, eye, self._slack))
        # The ray from a point on the profile grazes the surface, so it gets a second try.
        outward = unit(np.cross(eye, np.cross(there[~clear] - self.mesh.centre, eye)))
        lifted = there[~clear] + self._slack / 2 * outward
        clear[~clear] = np.isinf(self._cast(lifted, eye, self._slack))
        seen[seen] = clear
        if self.profile:
            seen |= (points == self.profile.point).all(axis=1)
            if self.profile.other_jaw is not None:
                seen |= (points == self.profile.other_jaw).all(axis=1)
        return seen

    def cut_in_front(self, point: np.ndarray, eye: np.ndarray, *, passing: bool = False) -> Cut:
        return Cut(point + _CLEARANCE * self.mesh.size * eye, -eye, passing)

    def is_buried(self, point: np.ndarray) -> bool:
        """Whether a point can be seen from hardly anywhere, as on an inner table."""
        return len(self._open_sky(point)) < _BURIED * len(_SKY)

    def outlook(self, point: np.ndarray) -> Outlook:
        free = self._open_sky(point)
        best = outward = unit(point - self.mesh.centre + 1e-9 * self.mesh.size)
        if len(free):
            best = unit(free.mean(axis=0) + 0.15 * outward)  # breaks the tie on a thin sheet
            if np.isfinite(self._cast(point, best, self._slack)[0]):
                best = free[(free @ best).argmax()]
        return Outlook(best, len(free) < _HEMMED_IN * len(_SKY))

    def _open_sky(self, point: np.ndarray) -> np.ndarray:
        return _SKY[np.isinf(self._cast(point, _SKY, self._slack))]

    @property
    def _slack(self) -> float:
        return _SKIN_DEEP * self.mesh.size + 3 * self.mesh.rays.ball_radius

    def _cast(
        self, origins: np.ndarray, directions: np.ndarray, near: float, far: float = np.inf
    ) -> np.ndarray:
        start, end = self.cut.span(origins, directions) if self.cut else (near, far)
        limits = np.maximum(start, near), np.minimum(end, far)
        return self.mesh.rays.distances(origins, directions, *limits)


_RING = np.exp(2j * np.pi * np.arange(_SPOKES) / _SPOKES).view(float).reshape(-1, 2)
_AROUND = np.vstack([(0, 0), _RING / 2, _RING])  # the cursor, then rings around it
_SKY = spread_directions(96)
