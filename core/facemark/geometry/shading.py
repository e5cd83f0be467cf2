"""What a surface is shaded by, for each vertex: its normal, its share of daylight, its relief."""

from collections.abc import Iterator

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.geometry.sampling import Sampler, area_vectors, unit
from facemark.threads import blocks

_TRIANGLES_AT_ONCE, _POINTS_AT_ONCE = 2**15, 2**14  # which stay in the processor's cache
_SKY_AXES = 20  # daylight comes along each from both ends
_SKY_PIXELS = (90, 200)  # across the specimen, for the coarsest and the finest meshes
_SAMPLE_SPACING = 0.8  # in those pixels; the few that stay empty are closed afterwards
_MOST_SAMPLES = 400_000
# Light from behind a face counts in part, so that a piece that is wound inside out stays legible.
_FROM_BEHIND = 0.45


def vertex_normals(surface: Surface) -> np.ndarray:
    """(V, 3) float32, by the winding of the triangles; zero for a point cloud."""
    vertices, triangles = surface.vertices, surface.triangles
    normals = np.zeros((3, len(vertices)), np.float32)
    for rows in blocks(len(triangles), _TRIANGLES_AT_ONCE):
        corners = triangles[rows].T.astype(np.intp, order="C")
        faces = area_vectors(vertices.take(corners, 0).mT.copy()).astype(np.float32, copy=False)
        for corner in corners:
            for sums, values in zip(normals, faces, strict=True):
                np.add.at(sums, corner, values)
    return unit(np.ascontiguousarray(normals.T))


def spread_directions(count: int) -> np.ndarray:
    """(count, 3), a Fibonacci lattice on the sphere from the top down."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles, radii = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def daylight(surface: Surface, normals: np.ndarray, centre: np.ndarray, size: float) -> np.ndarray:
    """Ambient occlusion (V,) float16: 1 under an open sky, 0 where no light gets in.

    Depth buffers tell from which directions each vertex is lit. They cover a ball of the diameter
    `size`; what lies outside it, such as a far speck, is drawn in to its rim.
    """
    if not len(surface.triangles):
        return np.ones(len(normals), np.float16)
    pixels = int(np.clip(len(normals) ** 0.5 / 2, *_SKY_PIXELS))
    sky, sampler = _Sky(pixels), Sampler(surface)
    spacing = max(_SAMPLE_SPACING * size / pixels, (sampler.area / _MOST_SAMPLES) ** 0.5)
    middle, scale = (centre - sampler.origin).astype(np.float32), np.float32(pixels / size)
    sky.fill((sampler.sample(spacing).points - middle) * scale)
    front, back = sides = np.empty((2, len(normals)), np.float32)
    for rows in blocks(len(normals), _POINTS_AT_ONCE):
        points = (surface.vertices[rows] - centre).astype(np.float32) * scale
        sides[:, rows] = sky.light(points, normals[rows])
    if back.sum() > front.sum():
        front, back = back, front
    return np.maximum(front, _FROM_BEHIND * back).clip(0, 1).astype(np.float16)


def relief(surface: Surface, normals: np.ndarray, smoothings: int = 1) -> np.ndarray:
    """Mean curvature (V,) float32, negative in a groove, whichever way the mesh is wound."""
    from scipy.sparse import csr_array

    triangles, count = surface.triangles, len(normals)
    starts = np.arange(0, triangles.size + 1, 3, dtype=triangles.dtype)
    ones = np.ones(triangles.size, np.float32)
    corners = csr_array((ones, triangles.ravel(), starts), (len(triangles), count))
    uses = np.maximum(3 * (corners.T @ ones[: len(triangles)]), 1)

    # Along an edge of a ball the normal turns by the edge's length over the radius.
    turns, lengths = np.zeros((2, len(triangles)), np.float32)
    for some in blocks(len(triangles), _TRIANGLES_AT_ONCE):
        points, facing = (each.take(triangles[some].T, 0) for each in (surface.vertices, normals))
        edges, changes = points - points[[1, 2, 0]], facing - facing[[1, 2, 0]]
        turns[some] = np.einsum("ctx,ctx->t", edges, changes)
        lengths[some] = np.einsum("ctx,ctx->t", edges, edges)
    curvature = (corners.T @ turns) / np.maximum(corners.T @ lengths, 1e-30)
    for _ in range(smoothings):
        curvature = corners.T @ (corners @ curvature) / uses
    return -curvature if is_inside_out(surface, normals) else curvature


def is_inside_out(surface: Surface, normals: np.ndarray) -> bool:
    """Whether the normals point in, by the sign of the volume that they enclose."""
    some = slice(None, None, 1 + len(normals) // 20_000)
    offsets = surface.vertices[some] - surface.vertices[some].mean(axis=0)
    return bool(np.vdot(offsets, normals[some]) < 0)


class _Sky:
    """The highest and the lowest surface along each axis. Points are in pixels from the middle."""

    def __init__(self, pixels: int) -> None:
        eyes = spread_directions(2 * _SKY_AXES)[:_SKY_AXES]
        across = unit(np.cross(eyes, (0.1, 1, 0)))
        self._radius, self._side = pixels / 2, pixels + 2
        # (A, 3, 4): for each axis, from a homogeneous point to its column, row and height.
        self._views = np.zeros((_SKY_AXES, 3, 4), np.float32)
        self._views[..., :3] = np.stack([across, np.cross(eyes, across), eyes], axis=1)
        self._views[:, :2, 3] = self._side / 2
        self._tops = np.full((_SKY_AXES, 2, self._side**2), -pixels, np.float32)  # from each end

    def fill(self, points: np.ndarray) -> None:
        for rows in blocks(len(points), _POINTS_AT_ONCE):
            for (upper, lower), cells, heights in self._projections(points[rows]):
                np.maximum.at(upper, cells, heights)
                np.maximum.at(lower, cells, -heights)
        for step in (1, self._side):  # a pixel is no lower than both of its neighbours
            between = np.minimum(self._tops[..., : -2 * step], self._tops[..., 2 * step :])
            np.maximum(self._tops[..., step:-step], between, out=self._tops[..., step:-step])

    def light(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """(2, N) on the front of each point and on its back."""
        all_cosines = self._views[:, 2, :3] @ normals.T
        total, both, excess = np.zeros((3, len(points)), np.float32)
        for cosines, ((upper, lower), cells, heights) in zip(
            all_cosines, self._projections(points), strict=True
        ):
            weights = np.abs(cosines)
            # Within a pixel of a point's own tangent plane, a top is the point's own surface.
            above = ((upper.take(cells, mode="clip") - heights) * weights).clip(1, 2)
            below = ((lower.take(cells, mode="clip") + heights) * weights).clip(1, 2)
            total += weights
            both += (4 - above - below) * weights
            excess += (below - above) * cosines
        return np.array([both + excess, both - excess]) / (2 * total + 1e-9)

    def _projections(self, points: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For each axis its tops (2, P), and the cells (N,) and the heights (N,) of the points."""
        lifted = np.ones((4, len(points)), np.float32)
        radii = np.sqrt(np.einsum("ni,ni->n", points, points))
        np.multiply(points.T, self._radius / np.maximum(radii, self._radius), out=lifted[:3])
        for tops, view in zip(self._tops, self._views, strict=True):
            column, row, heights = view @ lifted
            yield tops, (np.floor(row) * self._side + np.floor(column)).astype(np.intp), heights
