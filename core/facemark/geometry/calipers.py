"""Sliding calipers and a mandibulometer, set on the surface of a mandible. All is in millimetres.

Landmarks only say where to look, so the jaw may lie in any way. Each search keeps to the sheet of
bone at its landmark, and so off the hyoid, the styloid process and the temporal bone.
"""

from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import cdist

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Instrument, Measurement, Protocol
from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from facemark.geometry.patches import Slab, SurfacePatches, sheet_at
from facemark.geometry.rules import soft_peak
from facemark.geometry.sampling import Cloud, unit
from facemark.geometry.triangle_grid import TriangleGrid
from facemark.threads import in_parallel, meanwhile

_SPACING, _CELL = 0.6, 0.9  # a joint space of 2 mm parts two sheets
_FEWEST_SAMPLES = 20
_SECTION = 0.75  # half the width of a section
_BELOW_ROOTS = 6.0  # above the mental foramen; higher up, teeth and tori widen the body
_TILTS = np.radians(np.arange(-35, 36, 2))  # of the calipers' jaws, from the body's outer face
_STRIP = 2.0  # the ramus is measured in strips this high
_BELOW_MIDDLE, _ABOVE_WAIST = 16.0, 20.0  # from below mid-ramus, to below the condyle and its notch
_RAMUS_DEPTH = (-9.0, 5.0)  # about its outer face
_HALF_RAMUS = 7.0  # a strip that ends nearer to its middle has met a hole
_BORDER_REACH = 12.0  # of the lower border from the lines between its landmarks
_LOADS = np.linspace(0, 20, 9)  # behind mid-border, where a finger holds down a jaw that rocks
_CONDYLE_RISE = 1.5  # the most by which it outreaches its highest point along the tilted board
# The tympanic plate may all but touch a condyle, so its back is told apart more finely: by the
# cosine of its facing, the cell that joins it, and the samples that are more than a speck of it.
_CONDYLE_FACING, _CONDYLE_CELL, _CONDYLE_SAMPLES = 0.45, 0.75, 100
_CHIN_HEIGHT = 22.0  # above the base; the alveolar part may reach further forward


class _NoBoneError(Exception):
    """The instrument finds nothing to touch."""


class _Board(NamedTuple):
    """A mandibulometer that holds a jaw. All are (3,), and the last three of unit length."""

    hinge: np.ndarray  # in the jaw's midplane
    forward: np.ndarray  # along the base
    up: np.ndarray
    along: np.ndarray  # up the hinged board


def take_contacts(
    protocol: Protocol,
    landmarks: LandmarkSet,
    surface: Surface,
    resting_on: str | None = None,
    grid: TriangleGrid | None = None,
) -> dict[str, Contacts]:
    """For each measurement that needs an instrument and has its points. It needs a mesh.

    `resting_on` limits it to the measurements that have that point. `grid` is the surface's.
    """
    wanted = {
        each: points
        for each in protocol.measurements
        if each.instrument and resting_on in (None, *each.points)
        if np.isfinite(points := landmarks.observed(each.points)).all()
    }
    scale = landmarks.mm_per_unit
    if not wanted or scale is None or not len(surface.triangles):
        return {}
    every = np.vstack(list(wanted.values()))
    centre = (every.min(0) + every.max(0)) / 2
    motion = Similarity.of(scale=scale, shift=-scale * centre)
    patches = SurfacePatches(grid or TriangleGrid(surface), motion, _SPACING)

    def hold(codes: tuple[str, ...]) -> _Board:
        return _mandibulometer(patches, *motion(landmarks.observed(codes)))

    def take(each: Measurement) -> Contacts | None:
        assert each.instrument
        points = wanted[each]
        try:
            if each.instrument in _CALIPERS:
                touched = _CALIPERS[each.instrument](patches, *motion(points))
            else:
                held = boards[each.points[: Instrument.JAW_ANGLE.point_count]]()
                touched = _READINGS[each.instrument](patches, held, motion(points))
        except (_NoBoneError, QhullError):
            return None
        ends = motion.inverse()(np.array(touched))
        rows = (tuple(map(tuple, each.tolist())) for each in (ends, points))
        return Contacts(*rows) if np.isfinite(ends).all() else None

    # Several readings share one setting of the mandibulometer, which takes longest.
    settings = {
        e.points[: Instrument.JAW_ANGLE.point_count] for e in wanted if e.instrument in _READINGS
    }
    boards = {codes: meanwhile(partial(hold, codes)) for codes in settings}
    order = sorted(wanted, key=lambda each: each.instrument in _READINGS)
    taken = dict(zip(order, in_parallel(take, order), strict=True))
    return {each.code: contacts for each in wanted if (contacts := taken[each])}


def _body_height(
    patches: SurfacePatches,
    foramen: np.ndarray,
    border: np.ndarray,
    menton: np.ndarray,
    canine: np.ndarray,
    molar: np.ndarray,
) -> list[np.ndarray]:
    section, axis, up, _ = _body_section(patches, foramen, border, menton)
    share = ((foramen - canine) @ axis / ((molar - canine) @ axis)).clip(0, 1)
    gaps = np.linalg.norm(section - (canine + share * (molar - canine)), axis=1)
    margin = soft_peak(section, -gaps)
    below = _some(section[(section - foramen) @ up < 0])
    return [margin, soft_peak(below, np.linalg.norm(below - margin, axis=1))]


def _body_thickness(
    patches: SurfacePatches, foramen: np.ndarray, border: np.ndarray, menton: np.ndarray
) -> list[np.ndarray]:
    """The calipers' jaws lie along the section, which is where they close furthest."""
    section, _, up, outward = _body_section(patches, foramen, border, menton)
    section = _some(section[(section - foramen) @ up < _BELOW_ROOTS])
    ways = np.outer(np.cos(_TILTS), outward) + np.outer(np.sin(_TILTS), up)
    way = ways[np.ptp(section @ ways.T, axis=0).argmin()]
    outer, inner = (soft_peak(section, side * section @ way) for side in (1, -1))
    return [outer, outer + way * ((inner - outer) @ way)]


def _body_section(
    patches: SurfacePatches, foramen: np.ndarray, border: np.ndarray, menton: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Samples (N, 3) of the body's outline at the foramen; its long axis; up; and outward."""
    axis = unit(border - menton)
    outward = _square_to(_facing(patches(foramen, 5)), axis)
    up = np.cross(axis, outward)
    up *= np.sign((foramen - menton) @ up)
    section = _sheet(patches(foramen, 28, Slab(axis, -_SECTION, _SECTION)).points, foramen, 2)
    return section, axis, up, outward


def _ramus_breadth(
    patches: SurfacePatches,
    middle: np.ndarray,
    angle: np.ndarray,
    condyle: np.ndarray,
    body: np.ndarray,
) -> list[np.ndarray]:
    face = patches(middle, 10)
    outward = _facing(face[np.linalg.norm(face.points - middle, axis=1) < 3])
    outward = unit(face.normals[face.normals @ outward > 0.5].sum(0))
    along = _square_to(condyle - angle, outward)
    forward = np.cross(along, outward)
    forward *= np.sign((body - angle) @ forward)
    around = patches(middle, 34, Slab(outward, *_RAMUS_DEPTH))
    ramus = around[around.normals @ outward > -0.3].points
    heights = ramus @ along - middle @ along
    strips = []
    for height in np.arange(-_BELOW_MIDDLE, (condyle - middle) @ along - _ABOVE_WAIST, _STRIP):
        # Each strip by itself, since teeth or their streaks may join the ramus at another height.
        centre = middle + height * along
        strip = ramus.compress(np.abs(heights - height) < _STRIP / 2, 0)
        strip = strip[sheet_at(strip, centre, 1.3 * _CELL)]
        reaches = (strip - centre) @ forward
        if min(reaches.max(initial=0), -reaches.min(initial=0)) > _HALF_RAMUS:
            strips.append(strip)
    if len(strips) < 5:
        raise _NoBoneError
    breadths = np.array([np.ptp(strip @ forward) for strip in strips])
    is_whole = breadths > median_filter(breadths, 3, mode="mirror") - _STRIP
    strips = list(compress(strips, is_whole))
    front, back = (
        uniform_filter1d([strip[(side * strip @ forward).argmax()] for strip in strips], 3, 0)
        for side in (1, -1)
    )
    first, second = np.unravel_index(cdist(front, back).argmin(), (len(strips),) * 2)
    return [front[first], back[second]]


def _mandibulometer(patches: SurfacePatches, menton: np.ndarray, *pairs: np.ndarray) -> _Board:
    """`pairs` are the left and right mid-borders, gonia and lateral condylar points."""
    borders, angles, condyles = np.reshape(pairs, (3, 2, 3))
    up = unit(np.cross(*(angles - menton)))
    up *= np.sign((condyles[0] - menton) @ up)
    sides = zip(borders, angles, strict=True)
    lower = in_parallel(lambda side: _lower_border(patches, up, menton, *side), sides)
    back = unit(angles.mean(0) - menton)
    up, base = _resting_plane(np.vstack(lower), up, borders.mean(0) + np.outer(_LOADS, back))
    left = _square_to(angles[0] - angles[1] + condyles[0] - condyles[1], up)
    forward = -_square_to(_square_to(back, up), left)

    # The lateral pole is at the condyle's end, and the board touches nearer its middle.
    touches = [partial(_extreme, patches(angle, 24), angle) for angle in angles]
    touches += [
        partial(_condyle_back, patches(pole + 7 * side * left, 12), pole)
        for pole, side in zip(condyles, (-1, 1), strict=True)
    ]
    touched = np.vstack([angles, condyles])
    for _ in range(3):
        along = _square_to((touched[2:] - touched[:2]).sum(0), left)
        behind = -_square_to(forward, along)
        touched = np.array([touch(behind) for touch in touches])
    along, low = _square_to((touched[2:] - touched[:2]).sum(0), left), touched[:2].mean(0)
    return _Board(low + along * (base - low @ up) / (along @ up), forward, up, along)


def _lower_border(
    patches: SurfacePatches,
    up: np.ndarray,
    menton: np.ndarray,
    middle: np.ndarray,
    angle: np.ndarray,
) -> np.ndarray:
    lines = np.vstack([np.linspace(middle, end, 8) for end in (menton, angle)])
    heights, radius = (lines - middle) @ up, np.linalg.norm(lines - middle, axis=1).max()
    slab = Slab(up, heights.min() - _BORDER_REACH, heights.max() + _BORDER_REACH)
    around = patches(middle, float(radius), slab)
    points = around[around.normals @ up < -0.1].points
    on_border = cdist(lines, points, "sqeuclidean").min(0) < _BORDER_REACH**2
    return _sheet(points.compress(on_border, 0), middle, 1.5)


def _resting_plane(
    points: np.ndarray, up: np.ndarray, loads: np.ndarray
) -> tuple[np.ndarray, float]:
    """The upward normal (3,) and offset of the table that points (N, 3) rest on, under loads."""
    facets = ConvexHull(points).equations
    facets = facets[facets[:, :3] @ up < -0.5]
    drops = (loads @ facets[:, :3].T + facets[:, 3]) / (facets[:, :3] @ up)
    normal = -unit(_some(facets, 1)[drops.argmin(1), :3].sum(0))
    return normal, float((points @ normal).min())


def _jaw_length(patches: SurfacePatches, board: _Board, points: np.ndarray) -> list[np.ndarray]:
    highest = _CHIN_HEIGHT - (points[0] - board.hinge) @ board.up
    around = patches(points[0], 28, Slab(board.up, -np.inf, highest))
    chin = _extreme(around, points[0], board.forward, 1.5)
    return [board.hinge + board.forward * ((chin - board.hinge) @ board.forward), board.hinge]


def _jaw_angle(patches: SurfacePatches, board: _Board, points: np.ndarray) -> list[np.ndarray]:
    return [board.hinge + 60 * board.forward, board.hinge, board.hinge + 60 * board.along]


def _ramus_height(patches: SurfacePatches, board: _Board, points: np.ndarray) -> list[np.ndarray]:
    top = _extreme(patches(points[-1], 7), points[-1], board.along)
    if (top - points[-1]) @ board.along > _CONDYLE_RISE:  # the joint is closed in the scan
        top = points[-1] + board.along * _CONDYLE_RISE / 2
    return [top + board.along * ((board.hinge - top) @ board.along), top]


def _extreme(cloud: Cloud, start: np.ndarray, way: np.ndarray, cell: float = _CELL) -> np.ndarray:
    sheet = _sheet(cloud.points.compress(cloud.normals @ way > 0.3, 0), start, cell)
    return soft_peak(sheet, sheet @ way)


def _condyle_back(cloud: Cloud, pole: np.ndarray, behind: np.ndarray) -> np.ndarray:
    backs = cloud.points.compress(cloud.normals @ behind > _CONDYLE_FACING, 0)
    sheet = _some(backs[sheet_at(backs, pole, _CONDYLE_CELL, _CONDYLE_SAMPLES)])
    return soft_peak(sheet, sheet @ behind)


def _facing(cloud: Cloud) -> np.ndarray:
    return unit(_some(cloud.normals).sum(0))


def _sheet(points: np.ndarray, start: np.ndarray, cell: float = _CELL) -> np.ndarray:
    return _some(points.compress(sheet_at(points, start, cell), 0))


def _some(rows: np.ndarray, fewest: int = _FEWEST_SAMPLES) -> np.ndarray:
    if len(rows) < fewest:
        raise _NoBoneError
    return rows


def _square_to(vector: np.ndarray, axis: np.ndarray) -> np.ndarray:
    return unit(vector - axis * (vector @ axis))


_CALIPERS: dict[Instrument, Callable[..., list[np.ndarray]]] = {
    Instrument.BODY_HEIGHT: _body_height,
    Instrument.BODY_THICKNESS: _body_thickness,
    Instrument.RAMUS_BREADTH: _ramus_breadth,
}
_READINGS = {
    Instrument.RAMUS_HEIGHT: _ramus_height,
    Instrument.JAW_LENGTH: _jaw_length,
    Instrument.JAW_ANGLE: _jaw_angle,
}
