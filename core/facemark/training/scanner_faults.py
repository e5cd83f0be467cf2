"""What a surface scanner and its software make of a specimen. Lengths are in sizes."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from facemark.geometry.alignment import rms_radius
from facemark.geometry.sampling import Cloud, unit
from facemark.placing.view import SPACING

_PIXEL = 2.5 * SPACING  # of a depth map: wide enough that a wall has no gaps
_HOLE_WIDTHS = (0.15, 0.7)  # the widest that gets filled: an ear canal, or the foramen magnum
_HOLE_DEPTHS = (0.04, 0.2)  # below its rim, from which on the scanner saw nothing
_RELAXATIONS = 60  # of a membrane, which starts near its final height
_SMOOTHED_NEIGHBOURS = 8
_STEEPEST_COSINE = 0.25  # a scanner loses a surface that it only grazes
_RING_RADII = (0.05, 0.9)  # from a lump of putty to a foam ring
_RING_THICKNESSES = (0.1, 0.3)
_OFF_CENTRE = 0.15
_DEEPEST_SINKING = 0.3  # of the ring's thickness
_TABLE_SHARE, _TABLE_RADII = 0.4, (0.6, 1.5)


def joined(*clouds: Cloud) -> Cloud:
    points = np.concatenate([cloud.points for cloud in clouds], dtype=np.float32)
    return Cloud(points, np.concatenate([cloud.normals for cloud in clouds], dtype=np.float32))


def seen_from(cloud: Cloud, directions: np.ndarray) -> Cloud:
    """The open shell that a scanner records from these directions (K, 3)."""
    seen = np.zeros(len(cloud), bool)
    for direction in directions:
        view = _DepthMap(cloud, direction)
        in_front = view.depths[view.pixels] - view.heights < 2 * _PIXEL
        seen |= in_front & (cloud.normals @ direction > _STEEPEST_COSINE)
    return cloud[seen]


def hole_fillings(cloud: Cloud, direction: np.ndarray, rng: np.random.Generator) -> Cloud:
    """Membranes that span, from their rims, the deep holes that open toward `direction` (3,)."""
    view = _DepthMap(cloud, direction)
    solid = np.isfinite(view.depths)
    depths = np.where(solid, view.depths, view.heights.min())
    width = int(rng.uniform(*_HOLE_WIDTHS) / _PIXEL)
    closed = ndimage.grey_closing(np.pad(depths, width, "minimum"), width)
    lid = closed[width:-width, width:-width] - rng.uniform(*_HOLE_DEPTHS)
    holes = (depths < lid) & ndimage.binary_fill_holes(solid)
    known = (solid | holes).astype(float)
    shares = np.maximum(ndimage.uniform_filter(known, 3), 1e-6)
    membrane = np.where(holes, lid, depths)
    for _ in range(_RELAXATIONS):
        membrane[holes] = (ndimage.uniform_filter(membrane * known, 3) / shares)[holes]

    pixels = np.argwhere(holes).repeat(round((_PIXEL / SPACING) ** 2), 0)
    cells = pixels + rng.uniform(-0.5, 0.5, pixels.shape)
    heights, *slopes = (
        ndimage.map_coordinates(image, cells.T, order=1, mode="nearest")
        for image in (membrane, *np.gradient(membrane, _PIXEL))
    )
    points = np.column_stack([view.corner + (cells + 0.5) * _PIXEL, heights])
    normals = unit(np.column_stack([-slopes[0], -slopes[1], np.ones(len(cells))]))
    return Cloud(points @ view.axes, normals @ view.axes)[normals[:, 2] > _STEEPEST_COSINE]


def smoothed(cloud: Cloud, rng: np.random.Generator) -> Cloud:
    """Round the rims and calm the normals, over two or three spacings."""
    sparse = cloud[:: rng.integers(1, 4)]
    tree = KDTree(sparse.points, balanced_tree=False, compact_nodes=False)
    rows = tree.query(cloud.points, np.arange(_SMOOTHED_NEIGHBOURS) % len(sparse) + 1, eps=1)[1]
    points, normals = sparse.points.take(rows, 0), sparse.normals.take(rows, 0)
    # The far side of a thin wall faces the other way, and must not pull.
    weights = (np.einsum("nki,ni->nk", normals, cloud.normals) + 0.7).clip(1e-3, 1)
    weights /= weights.sum(1, keepdims=True)
    centres, normals = (np.einsum("nk,nki->ni", weights, each) for each in (points, normals))
    normals = unit(normals)
    heights = np.einsum("ni,ni->n", centres - cloud.points, normals)[:, None]
    return Cloud(cloud.points + heights * normals, normals)


def on_stand(cloud: Cloud, down: np.ndarray, rng: np.random.Generator) -> Cloud:
    """The specimen sunk a little into a ring that lies toward `down` (3,), maybe on a table."""
    axes = _axes(down)
    local = cloud.points @ axes.T
    scale = min(1, rms_radius(local[:, :2]))  # a small piece has a small stand
    radius, thickness = scale * rng.uniform(*_RING_RADII), scale * rng.uniform(*_RING_THICKNESSES)
    middle = local[:, :2].mean(0) + _OFF_CENTRE * scale * rng.standard_normal(2)
    across = np.linalg.norm(local[:, :2] - middle, axis=1) - radius
    above = np.abs(across) < thickness
    if not above.any():
        return cloud
    level = (local[above, 2] + np.sqrt(thickness**2 - across[above] ** 2)).max()
    level -= _DEEPEST_SINKING * thickness * rng.random()

    count = int(4 * np.pi**2 * (radius + thickness) * thickness / SPACING**2)
    around, over = rng.uniform(0, 2 * np.pi, (2, count))
    spokes = np.column_stack([np.cos(around), np.sin(around), np.zeros(count)])
    normals = spokes * np.cos(over)[:, None] + np.outer(np.sin(over), [0, 0, 1])
    ring = Cloud(radius * spokes + thickness * normals, normals)
    parts = [ring[rng.uniform(0, radius + thickness, count) < radius + thickness * np.cos(over)]]
    if rng.random() < _TABLE_SHARE:
        reach = scale * rng.uniform(*_TABLE_RADII)
        flat = rng.uniform(-reach, reach, (int((2 * reach / SPACING) ** 2), 3))
        flat[:, 2] = max(thickness, local[:, 2].max() - level)
        table = Cloud(flat, np.broadcast_to([0.0, 0, -1], flat.shape))
        parts.append(table[np.linalg.norm(flat[:, :2], axis=1) < reach])
    stand = joined(*parts)
    stand = Cloud((stand.points + np.append(middle, level)) @ axes, stand.normals @ axes)
    return joined(cloud[np.hypot(across, local[:, 2] - level) > thickness], stand)


class _DepthMap:
    """A cloud as seen from far off along a direction."""

    def __init__(self, cloud: Cloud, direction: np.ndarray) -> None:
        self.axes = _axes(direction)
        local = self.axes.astype(np.float32) @ cloud.points.T
        self.corner, self.heights = local[:2].min(1) - _PIXEL, local[2]
        cells = ((local[:2] - self.corner[:, None]) / _PIXEL).astype(np.intp)
        self.pixels = tuple(cells)  # of each point
        self.depths = np.full(cells.max(1) + 2, -np.inf, np.float32)  # the greatest height in each
        np.maximum.at(self.depths.ravel(), cells[0] * self.depths.shape[1] + cells[1], self.heights)


def _axes(direction: np.ndarray) -> np.ndarray:
    """Three rows at right angles, of which `direction` (3,) is the last."""
    return np.vstack([np.linalg.svd(direction[None])[2][1:], direction])
