"""A surface made ready to draw and to pick on. It is built in a thread, in plain NumPy."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.geometry.decimation import decimated
from facemark.geometry.rays import RayCaster
from facemark.geometry.shading import daylight, vertex_normals
from facemark.progress import Progress
from facemark.threads import together

PIECE = 2**15  # triangles that software OpenGL draws in a few milliseconds
LARGE = 4 * PIECE  # triangles, or points of a cloud, above which a stand-in is needed
_STAND_IN_TRIANGLES = 3 * PIECE


@dataclass(frozen=True, eq=False)
class Mesh:
    surface: Surface
    rays: RayCaster
    normals: np.ndarray  # (V, 3)
    outline: np.ndarray  # (N, 3) sample of the specimen, without a stray speck far from it
    centre: np.ndarray
    size: float  # the diagonal of the outline's box: about 300 mm for a skull
    daylight: np.ndarray  # (V,) from 1 on an open surface to 0 inside the vault
    tints: np.ndarray | None = None  # (V, 3) uint8: where there are several parts, their colours

    @classmethod
    def of(cls, surface: Surface) -> Self:
        some = surface.vertices[:: 1 + len(surface.vertices) // 20_000].astype(float)
        distances = np.linalg.norm(some - np.median(some, axis=0), axis=1)
        outline = some[distances <= 1.3 * np.quantile(distances, 0.99)]
        low, high = outline.min(axis=0), outline.max(axis=0)
        centre, size = (low + high) / 2, float(np.linalg.norm(high - low))

        def shading() -> tuple[np.ndarray, np.ndarray]:
            return (normals := vertex_normals(surface)), daylight(surface, normals, centre, size)

        shaded, rays = together(shading, partial(RayCaster.of, surface))
        normals, light = shaded
        return cls(surface, rays, normals, outline, centre, size, light)

    @property
    def is_large(self) -> bool:
        return len(self.rays.cells) > LARGE


@dataclass(frozen=True, eq=False)
class StandIn:
    """Drawn in place of a large mesh while the camera moves. Nothing is picked on it."""

    surface: Surface
    normals: np.ndarray
    daylight: np.ndarray
    rows: np.ndarray  # for each of its vertices, a near one of the full mesh, for its colour


def stand_in_of(
    surface: Surface, order: np.ndarray, centre: np.ndarray, size: float, _: Progress
) -> StandIn:
    """A task for a worker. `order` is that of its ray caster."""
    from scipy.spatial import KDTree

    coarse = decimated(surface, _STAND_IN_TRIANGLES, order)
    stride = 1 + len(surface.vertices) // 300_000
    nearest = KDTree(surface.vertices[::stride], balanced_tree=False).query(coarse.vertices)[1]
    normals = vertex_normals(coarse)
    return StandIn(coarse, normals, daylight(coarse, normals, centre, size), nearest * stride)
