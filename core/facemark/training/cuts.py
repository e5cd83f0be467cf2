"""Damaged copies of a specimen: cut off, sliced, holed or broken to a fragment."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.functional import normalize

from facemark.geometry.sampling import Cloud, unit
from facemark.placing.view import SPACING
from facemark.training.scanner_faults import joined

_PIECE_SHARE, _HOLE_SHARE = 0.35, 0.1  # the rest are cut by a plane or two
_PIECE_RADII = (0.35, 1.4)  # in sizes: from a maxilla to a whole face
_SLAB_SHARE, _SLAB_THICKNESSES = 0.25, (0.45, 1.0)  # as a short CT series gives
_MOST_CUT_OFF = 0.8  # of the surface, by one plane
_HOLES, _HOLE_RADII = 4, (0.1, 0.5)
_RAGGEDNESS = 0.12  # of a piece's radius

Depth = Callable[[np.ndarray], np.ndarray]  # how deep (N,) points (N, 3) lie in what is kept


def random_cut(
    cloud: Cloud, outline: np.ndarray, marks: np.ndarray, solid: bool, rng: np.random.Generator
) -> tuple[Cloud, Depth]:
    """Cut `cloud`, guided by a few of its points (N, 3) and by its landmarks (M, 3).

    A solid is closed where a plane cuts it.
    """
    if (kind := rng.random()) < _PIECE_SHARE + _HOLE_SHARE:
        centres = marks if rng.random() < 0.5 else outline
        depth = _piece(centres, rng) if kind < _PIECE_SHARE else _hole(outline, rng)
        return cloud[depth(cloud.points) > 0], depth

    normal = unit(rng.standard_normal(3))
    heights = outline @ normal
    low = np.quantile(heights, 0.01 + _MOST_CUT_OFF * rng.random() ** 1.5)
    high = low + rng.uniform(*_SLAB_THICKNESSES) if rng.random() < _SLAB_SHARE else np.inf

    def between(points: np.ndarray) -> np.ndarray:
        return np.minimum(points @ normal - low, high - points @ normal)

    parts = [cloud[between(cloud.points) > 0]]
    if solid:
        parts += [_cut_face(cloud, -normal, -low, rng), _cut_face(cloud, normal, high, rng)]
    return joined(*parts), between


def shaved(patches: Tensor, landmarks: Tensor) -> tuple[Tensor, Tensor]:
    """Patches (B, RINGS, K, 6) flattened where a scan might end, and which (B,) keep their point.

    Whole cuts seldom pass this close to landmarks (B, 3), and these cost next to nothing.
    """
    points, normals = patches.flatten(1, 2).split(3, 2)
    tilt, depth, side = torch.rand(3, len(patches), 1, 1, device=patches.device)
    facing = normalize(patches[:, :1, :, 3:].mean(2), dim=2)
    outward = normalize(facing + 1.2 * tilt * torch.randn_like(facing), dim=2)
    margin = SPACING * (1 + 6 * depth) * (side - 0.5).sign()
    beyond = ((points - landmarks[:, None]) @ outward.mT - margin).relu()
    flattened = torch.cat([points - beyond * outward, outward.where(beyond > 0, normals)], 2)
    return flattened.view_as(patches), margin.flatten() > 0


def _hole(outline: np.ndarray, rng: np.random.Generator) -> Depth:
    centres = rng.choice(outline, _HOLES)
    radius = rng.uniform(*_HOLE_RADII) * min(1, outline.std(0).max())
    return lambda points: KDTree(centres).query(points)[0] - radius


def _piece(centres: np.ndarray, rng: np.random.Generator) -> Depth:
    """A ball with a ragged edge, about one of centres (N, 3)."""
    centre, radius = rng.choice(centres), rng.uniform(*_PIECE_RADII)
    waves = 2 / radius * rng.standard_normal((3, 3))

    def depth(points: np.ndarray) -> np.ndarray:
        edge = radius * (1 + _RAGGEDNESS * np.sin(points @ waves).sum(1))
        return edge - np.linalg.norm(points - centre, axis=1)

    return depth


def _cut_face(cloud: Cloud, normal: np.ndarray, height: float, rng: np.random.Generator) -> Cloud:
    """The part of a plane that lies inside the bone."""
    thickest = 5 * SPACING
    band = cloud[np.abs(cloud.points @ normal - height) < thickest]
    if len(band) == 0:
        return band
    across = np.linalg.svd(normal[None])[2][1:]
    flat = band.points @ across.T
    count = int(np.ptp(flat, axis=0).prod() / SPACING**2)
    points = rng.uniform(flat.min(0), flat.max(0), (count, 2)) @ across + height * normal
    gaps, rows = KDTree(band.points).query(points, distance_upper_bound=thickest)
    points, nearest = points[gaps < thickest], band[rows[gaps < thickest]]
    behind = (unit(points - nearest.points) * nearest.normals).sum(1) < -0.5
    points = points[behind].astype(np.float32)
    return Cloud(points, np.broadcast_to(normal.astype(np.float32), points.shape))
