"""Lost bone, fractures and a saw cut, from how a specimen departs from its atlas. In millimetres.

The limits were set on breaks made in training skulls, against those skulls left whole.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from facemark.geometry.atlas import FURTHEST, SPACING, Atlas, Departures
from facemark.geometry.neighbours import pairs_within, within
from facemark.geometry.sampling import unit

STEADY = 2.6  # where intact bone strays further than this, as teeth do, nothing can be told
_LOSS_MARGIN = FURTHEST + 4  # from the heart of a hole to beyond its rough edge
_LEEWAY = 1.2  # on what is usual
_KERF_LEEWAY = 1.1
_LEAST_STEP, _LEAST_GAP, _LEAST_DISTANCE = 0.3, 0.4, 0.7  # beyond that
_USUAL_ROUGHNESS = 0.6  # a rougher scan, as from thick slices, needs higher steps
_CLEAN_ROUGHNESS = 0.45  # and a scan that is rougher than this all over needs more of them
_LINK, _FEWEST_LINKED = 2.5 * SPACING, 6  # a flaw counts only among others
_HIGH_STEP = 1.5  # slice terraces and open sutures stay below this
_GAP_WEIGHT, _MOST_WEIGHT = 0.15, 4.0  # thin bone leaves gaps in any CT, so they count for little
_FRAGMENT_RADIUS = 45.0
_FRACTURE_WEIGHT = 80.0  # within that radius; nearly all intact skulls have under 55
_SMOOTH = 0.2  # where usual steps are lower, as on the vault, one long line of any is a fracture
_LINE_POINTS, _LINE_LENGTH = 45, 30.0
_CLOUD_LENIENCY = 2.2  # a point cloud has gaps, and its guessed normals make steps on thin bone
_CHANCE_WEIGHT = 10.0  # of each group is not counted, so that scattered oddities add up to little
_CRACK_WEIGHT = 30.0  # of one group, which may be a crack with nothing displaced
_CUT_WIDTH = 3.5  # on each side of a plane
_CUT_TRIALS, _CUT_RIVALS, _CUT_POINTS, _CUT_SECTORS = 1000, 4, 30, 24
_CUT_SHARE = 0.1  # of the bone along a plane must be flawed, beyond the share beside it
_CUT_RADIUS = 45.0  # a smaller ring surrounds a fragment
_CUT_RING = 0.55  # of the way round: a cap that slid back shows no step at its sides
_CHIP_POINTS = 5


@dataclass(frozen=True, eq=False)
class Damage:
    """Masks (N,) of the atlas's points."""

    lost: np.ndarray  # the bone is absent
    cracked: np.ndarray  # along a step, other than the saw cut
    displaced: np.ndarray  # along so many steps that a fragment must have moved
    cut: np.ndarray | None  # (4,) a plane's unit normal and its offset


def find_damage(
    atlas: Atlas, points: np.ndarray, found: Departures, is_mesh: bool = True
) -> Damage:
    """`points` (N, 3) are the atlas's, fitted to the specimen."""
    usual, leniency = atlas.usual, 1 if is_mesh else _CLOUD_LENIENCY
    steady = usual.distances < STEADY
    absent = steady & (found.distances > leniency * (_LEEWAY * usual.distances + _LEAST_DISTANCE))
    lost = np.zeros(len(points), bool)
    for rows in clusters(points, absent, 2 * SPACING, _CHIP_POINTS):
        lost[rows] = True

    watched = steady & ~beside_loss(atlas, found.distances >= FURTHEST)
    roughness = atlas.smoothed(np.minimum(found.steps / usual.steps, 1.5), watched)
    highest = _LEEWAY * usual.steps * np.maximum(roughness / _USUAL_ROUGHNESS, 1) + _LEAST_STEP
    stepped = watched & (found.steps > highest)
    gaping = watched & is_mesh & (found.gaps > _LEEWAY * usual.gaps + _LEAST_GAP)
    # A narrow kerf shows only as gaps, each of them hardly unusual.
    kerf = watched & is_mesh & (found.gaps > _KERF_LEEWAY * usual.gaps)
    cut, displaced = _cut_or_ring(points, watched, (stepped | gaping, kerf))
    displaced &= is_mesh
    if cut is not None:
        elsewhere = np.abs(points @ cut[:3] - cut[3]) > 3 * _CUT_WIDTH
        stepped, gaping = stepped & elsewhere, gaping & elsewhere

    excess = found.steps - np.maximum(highest + _LEAST_STEP, _HIGH_STEP)
    weights = np.where(stepped & (excess > 0), 0.5 + excess, _GAP_WEIGHT * gaping)
    cracked, weights = _cracks(points, weights.clip(max=_MOST_WEIGHT))
    coarseness = max(np.sum(roughness * watched) / max(watched.sum(), 1) / _CLEAN_ROUGHNESS, 1)
    displaced |= _displaced(points, weights, leniency * coarseness**1.5 * _FRACTURE_WEIGHT)
    fewest = int(leniency * coarseness**3 * _LINE_POINTS)
    for rows in clusters(points, stepped & (usual.steps < _SMOOTH), _LINK, fewest):
        displaced[rows] |= extent(points[rows]) > _LINE_LENGTH
    return Damage(lost, cracked, displaced, cut)


def _cut_or_ring(
    points: np.ndarray, watched: np.ndarray, kinds: tuple[np.ndarray, ...]
) -> tuple[np.ndarray | None, np.ndarray]:
    """From the first kind (N,) of flaw to show either: a cut, or a mask (N,) of a smaller ring."""
    among = points.compress(watched, 0)
    for flawed in kinds:
        if (plane := _saw_cut(among, flawed[watched])) is not None:
            ring = flawed & (np.abs(points @ plane[:3] - plane[3]) < _CUT_WIDTH)
            radius = np.median(np.linalg.norm(points[ring] - points[ring].mean(0), axis=1))
            return (None, ring) if radius < _CUT_RADIUS else (plane, np.zeros_like(ring))
    return None, np.zeros_like(watched)


def _cracks(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask (N,) of the heavy groups of flaws, and the weights (N,) beyond what chance gives."""
    cracked, shares = np.zeros(len(points), bool), np.zeros(len(points))
    for rows in clusters(points, weights > 0, _LINK, _FEWEST_LINKED):
        total = weights[rows].sum()
        cracked[rows], shares[rows] = total > _CRACK_WEIGHT, max(1 - _CHANCE_WEIGHT / total, 0)
    return cracked, weights * shares


def _displaced(points: np.ndarray, weights: np.ndarray, enough: float) -> np.ndarray:
    """A mask (N,) of the high steps near any place where much weight gathers."""
    rows = np.flatnonzero(weights)
    near = cdist(points[rows[:: 4 + len(rows) // 500]], points[rows]) < _FRAGMENT_RADIUS
    displaced = np.zeros(len(points), bool)
    gathered = near @ weights[rows]
    if gathered.max(initial=0) > enough:  # then fainter steps are its other edges
        displaced[rows] = near[gathered > enough / 2].any(0)
    return displaced & (weights > _GAP_WEIGHT)


def beside_loss(atlas: Atlas, far: np.ndarray) -> np.ndarray:
    """A mask (N,) of what a hole or the scan's end disturbs, from the points far from any bone."""
    points, near = atlas.surface.points, far.copy()
    if far.any():
        near[~far] = within(points.compress(~far, 0), points.compress(far, 0), _LOSS_MARGIN)
    return near


def extent(points: np.ndarray) -> float:
    """About the greatest distance between two of the points (N, 3)."""
    end = points[((points - points.mean(0)) ** 2).sum(1).argmax()]
    return float(np.linalg.norm(points - end, axis=1).max())


def clusters(points: np.ndarray, chosen: np.ndarray, link: float, fewest: int) -> list[np.ndarray]:
    """The rows of each large group of chosen points that steps of `link` hold together."""
    rows = np.flatnonzero(chosen)
    pairs = pairs_within(points.take(rows, 0), link)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (len(rows), len(rows)))
    labels = connected_components(graph, directed=False)[1]
    return [rows[labels == label] for label in np.flatnonzero(np.bincount(labels) >= fewest)]


def _saw_cut(points: np.ndarray, flawed: np.ndarray) -> np.ndarray | None:
    """A plane along which flaws ring the bone, with sound bone on both sides."""
    flaws = points.compress(flawed, 0)
    if len(flaws) < _CUT_POINTS:
        return None
    # One flaw a cell, so that a long line outweighs a patch.
    cells = np.floor(flaws / (2 * _CUT_WIDTH)) @ [1, 2**12, 2**24]
    spread = flaws[np.unique(cells, return_index=True)[1]]
    a, b, c = spread[np.random.default_rng(0).integers(len(spread), size=(3, _CUT_TRIALS))]
    normals = unit(np.cross(b - a, c - a) + 1e-6)
    depths = np.abs(spread @ normals.T - (a * normals).sum(1))
    votes = 3 * (depths < _CUT_WIDTH).sum(0) - (depths < 3 * _CUT_WIDTH).sum(0)
    planes = [_settled(flaws, a[row], normals[row]) for row in np.argsort(-votes)[:_CUT_RIVALS]]
    rings = [_ring(points, flawed, plane) for plane in planes]
    return planes[np.argmax(rings)] if max(rings) >= _CUT_RING else None


def _settled(flaws: np.ndarray, centre: np.ndarray, normal: np.ndarray) -> np.ndarray:
    for _ in range(3):
        along = flaws.compress(np.abs((flaws - centre) @ normal) < _CUT_WIDTH, 0)
        centre = along.mean(0)
        normal = np.linalg.eigh((along - centre).T @ (along - centre))[1][:, 0]
    return np.append(normal, normal @ centre)


def _ring(points: np.ndarray, flawed: np.ndarray, plane: np.ndarray) -> float:
    """The share of the way round in which a plane is clearly more flawed than its neighbours."""
    heights = points @ plane[:3] - plane[3]
    # Where the scan ends there is no sound bone beyond.
    sound = min(np.count_nonzero(~flawed & (side * heights > 1.5 * _CUT_WIDTH)) for side in (1, -1))
    near = np.abs(heights) < 4 * _CUT_WIDTH
    in_plane = np.abs(heights[near]) < _CUT_WIDTH
    if sound < 2 * _CUT_POINTS or in_plane.sum() < _CUT_SECTORS * _FEWEST_LINKED:
        return 0.0
    flat = points.compress(near, 0) @ np.linalg.svd(plane[None, :3])[2][1:].T
    angles = np.arctan2(*(flat - (flat[in_plane].min(0) + flat[in_plane].max(0)) / 2).T)
    bins = 2 * ((angles / (2 * np.pi) * _CUT_SECTORS // 1).astype(int) % _CUT_SECTORS) + in_plane
    flaws, counts = (np.bincount(bins, each, 2 * _CUT_SECTORS) for each in (flawed[near], None))
    beside, along = (flaws / (counts + _FEWEST_LINKED)).reshape(-1, 2).T
    return float(np.mean(along - beside > _CUT_SHARE))
