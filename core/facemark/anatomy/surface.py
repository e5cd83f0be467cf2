"""A triangle mesh or a point cloud."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from facemark.anatomy.flips import MIRROR_X
from facemark.threads import blocks

_TRIANGLES_AT_ONCE = 2**15


class Layer(StrEnum):
    BONE = "bone"
    SKIN = "skin"


@dataclass(frozen=True, eq=False)
class Texture:
    """One image, and the n triangles of a surface that it covers."""

    image: np.ndarray  # (H, W, 3) uint8, top row first
    triangles: np.ndarray  # (n,) rows of Surface.triangles
    uv: np.ndarray  # (n, 3, 2) float32 for each corner; (0, 0) is the image's bottom left

    def colours_at(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The pixels (N, 3) at places (N,). The image repeats."""
        height, width = self.image.shape[:2]
        return self.image[(-v * height).astype(int) % height, (u * width).astype(int) % width]


@dataclass(frozen=True, eq=False)
class Surface:
    """Geometry in the frame and unit of its scan. Every vertex is finite."""

    vertices: np.ndarray  # (V, 3) float
    triangles: np.ndarray  # (T, 3) int; T is 0 for a point cloud
    colours: np.ndarray | None = None  # (V, 3) uint8
    textures: tuple[Texture, ...] = ()  # some triangles may have none

    def mirrored(self) -> "Surface":
        """With x turned to -x, and the triangles still facing out."""
        textures = tuple(replace(each, uv=each.uv[:, ::-1].copy()) for each in self.textures)
        triangles = self.triangles[:, ::-1].copy()
        return Surface(self.vertices * MIRROR_X, triangles, self.colours, textures)

    def part(self, chosen: np.ndarray) -> "Surface":
        """The triangles where `chosen` (T,) is true, with only the vertices that they use."""
        triangles = self.triangles.compress(chosen, axis=0)
        used = np.zeros(len(self.vertices), bool)
        used[triangles] = True
        vertex_rows = np.cumsum(used, dtype=triangles.dtype) - 1
        for rows in blocks(len(triangles), _TRIANGLES_AT_ONCE):  # in place, to spare a large copy
            triangles[rows] = vertex_rows.take(triangles[rows])
        textures = []
        for texture in self.textures:
            kept = chosen[texture.triangles]
            covered = (np.cumsum(chosen) - 1)[texture.triangles[kept]]
            textures.append(Texture(texture.image, covered, texture.uv[kept]))
        return Surface(
            self.vertices.compress(used, axis=0),
            triangles,
            None if self.colours is None else self.colours[used],
            tuple(texture for texture in textures if len(texture.triangles)),
        )
