"""Read a protocol's suture points on the scan, or say why they cannot be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from facemark.anatomy.scan import Scan
from facemark.anatomy.suture import SuturePoint
from facemark.geometry.sampling import area_vectors, lengths, unit
from facemark.geometry.triangle_grid import TriangleGrid
from facemark.placing.devices import CPU, inferred
from facemark.placing.sutures import flattening
from facemark.placing.sutures.flattening import BoneWindow, FlatBone, contrast
from facemark.placing.sutures.network import STRIDE, detect
from facemark.placing.sutures.tracing import Candidate, crossings, junctions

UNSEEN = "no suture can be seen"
FAINT = "the sutures are faint"
AMBIGUOUS = "an ossicle or a fracture gives two places"
THICK_SLICES = "the slices are too thick to show sutures"
COARSE_MESH = "the mesh is too coarse to show sutures"

_ARM_MM = (5, 14)  # the shortest and longest stretch of each suture that is followed
_MARGIN_MM = 8  # the least that the network needs to see about a point
_THICKEST_SLICES_MM = 2.6  # a suture's teeth are about as long
_WIDEST_FACETS_MM = 3.0  # the creases between wider triangles are taken for sutures
_END_MM = 4.0  # how far a suture is followed to its end
_OFF_MIDLINE_MM = 10.0  # the sagittal suture wanders less than this
# Strengths, where a perfectly plain suture has 0.8.
_PLAIN = 0.55  # the point is read; below this, errors on drawings grow fast
_LIKELY = 0.44  # the place is still better than the estimate
_NOTICED = 0.3  # terraces and pores seldom reach this
_WHOLE_ARM = 0.4  # the mean chance along a line that is there
_RIVAL_ODDS = 0.25  # of the best place's; the corners of an ossicle have more
_FARTHEST_RIVAL = 1.3  # in reaches; a place just out of reach still casts doubt on one within
_SAME_PLACE_MM = 2.5  # two peaks this close are one junction
_SHARPEST_MM = 1.0  # over the strength squared, it holds 9 in 10 of the errors on drawings


@dataclass(frozen=True, eq=False)
class SutureReading:
    """A point was read if it has no `reason`. One that has may still have a likelier position."""

    reason: str = ""
    position: np.ndarray | None = None  # (3,) in the scan's coordinates
    uncertainty_mm: float = 0.0  # holds the truth 9 times in 10; with a reason, the least it can be


def read_sutures(
    scan: Scan,
    points: Sequence[SuturePoint],
    estimates: Mapping[str, np.ndarray],
    upright: np.ndarray,
    mm_per_unit: float,
    grid: TriangleGrid | None = None,
) -> dict[str, SutureReading]:
    """A reading for each of the `points` that has an estimate (3,), in the scan's coordinates.

    `upright` (3, 3) turns the scan's axes into the protocol's. `grid` is the scan's, if it has one.
    """
    points = sorted((p for p in points if p.code in estimates), key=lambda p: -p.reach_mm)
    if not points or not len(scan.surface.triangles):
        return {point.code: SutureReading(UNSEEN) for point in points}
    grid = grid or TriangleGrid(scan.surface)

    def read(point: SuturePoint) -> tuple[str, SutureReading]:
        window = window_on(point, estimates[point.code], upright, mm_per_unit)
        near = scan.around(window.centre, window.half_width_mm / mm_per_unit)
        return point.code, _read(near, grid, point, window, upright)

    return dict(inferred(read, points, CPU))


def _read(
    scan: Scan, grid: TriangleGrid, point: SuturePoint, window: BoneWindow, upright: np.ndarray
) -> SutureReading:
    if (grain_mm := _grain_mm(scan, window)) > _THICKEST_SLICES_MM:
        return SutureReading(THICK_SLICES)
    if not len(rows := window.shown(grid)):
        return SutureReading(UNSEEN)
    has_relief = _facets_mm(grid, rows, window) < _WIDEST_FACETS_MM
    if not (has_relief or scan.volume or scan.surface.textures):
        return SutureReading(COARSE_MESH)
    # A mesh that no voxels made may hold lines much finer than a pixel.
    bone = FlatBone(grid, rows, window, fineness=1 if scan.from_voxels else 2)
    if not bone.seen.any() or not (pictures := _pictures(bone, scan, has_relief)):
        return SutureReading(UNSEEN)
    maps = detect(np.array(pictures)).max(0)
    arms = np.array(point.arms) @ upright @ window.axes.T
    ways, arm_mm = np.arctan2(arms[:, 1], arms[:, 0]), _arm_mm(point)
    if len(ways) > 2:
        candidates = junctions(maps, ways, arm_mm)
    else:
        candidates = crossings(maps[0], ways, arm_mm, point.reach_mm, point.toward is None)

    toward = None if point.toward is None else unit(np.array(point.toward) @ upright)
    places = []
    for candidate in candidates:
        if candidate.strength > _NOTICED:
            position = _position(bone, maps[0], candidate.place, toward)
            offset_mm = upright @ (position - window.centre) * window.mm_per_unit
            remoteness = float(np.linalg.norm(offset_mm)) / point.reach_mm
            is_aside = point.midline and abs(offset_mm[0]) > _OFF_MIDLINE_MM
            if remoteness < _FARTHEST_RIVAL and not is_aside:
                places.append(_Place(candidate, position, offset_mm, remoteness))
    return _choose(places, grain_mm)


@dataclass(frozen=True, eq=False)
class _Place:
    candidate: Candidate
    position: np.ndarray  # (3,) in the scan's coordinates
    offset_mm: np.ndarray  # (3,) from the estimate
    remoteness: float  # that distance, in reaches

    @property
    def odds(self) -> float:
        """The reach is taken as two standard deviations of the estimate's error."""
        likeness = self.candidate.strength * (1 - self.candidate.overrun)
        return float(likeness**2 * np.exp(-2 * self.remoteness**2))


def _choose(places: list[_Place], grain_mm: float) -> SutureReading:
    best = max(places, key=lambda place: place.odds, default=None)
    if best is None or best.remoteness > 1:
        return SutureReading(UNSEEN)
    # A doubtful point's uncertainty holds the other place, and that place's own blur.
    candidate, move_mm = best.candidate, float(np.linalg.norm(best.offset_mm)) + _SAME_PLACE_MM / 2
    if candidate.strength < (_LIKELY if candidate.support > _WHOLE_ARM else _PLAIN):
        return SutureReading(FAINT, None, move_mm)
    rivals = [place for place in places if place.odds > _RIVAL_ODDS * best.odds]
    spread_mm = max(float(np.linalg.norm(each.offset_mm - best.offset_mm)) for each in rivals)
    if spread_mm > _SAME_PLACE_MM or candidate.overrun > _WHOLE_ARM:
        return SutureReading(AMBIGUOUS, best.position, spread_mm + _SAME_PLACE_MM / 2)
    if candidate.strength < _PLAIN:
        return SutureReading(FAINT, best.position, move_mm)
    uncertainty_mm = np.hypot(_SHARPEST_MM / candidate.strength**2, grain_mm / 2)
    return SutureReading("", best.position, float(uncertainty_mm))


def _position(
    bone: FlatBone, courses: np.ndarray, place: np.ndarray, toward: np.ndarray | None
) -> np.ndarray:
    """The point (3,) of the bone at a place, or the end of the suture there; NaN off the bone."""
    window, pixel = bone.window, place * STRIDE + (STRIDE - 1) / 2
    pixels = np.argwhere(bone.seen)
    gaps_mm = np.linalg.norm(pixels - pixel, axis=1) * flattening.PIXEL_MM
    near = gaps_mm < (_SAME_PLACE_MM / 2 if toward is None else _END_MM)
    if not near.any():
        return np.full(3, np.nan)
    pixels, heights = pixels[near], bone.heights[bone.seen][near]
    if toward is None:
        return window.to_scan(pixel, np.median(heights))
    points = window.to_scan(pixels, heights)
    on_suture = ndimage.map_coordinates(courses, (pixels.T - (STRIDE - 1) / 2) / STRIDE, order=1)
    # A soft maximum on the suture's crest. On bone flatter than 8 mm in radius, the place decides.
    scores = (points - window.centre) @ toward * window.mm_per_unit - gaps_mm[near] ** 2 / 16
    return np.average(points, 0, on_suture**6 * np.exp((scores - scores.max()) / 0.3) + 1e-30)


def _arm_mm(point: SuturePoint) -> int:
    return int(np.clip(0.7 * point.reach_mm, *_ARM_MM))


def window_on(
    point: SuturePoint, estimate: np.ndarray, upright: np.ndarray, mm_per_unit: float
) -> BoneWindow:
    eye = unit(np.array(point.facing, float))
    right = unit(np.cross([0, -1, 0] if abs(eye[2]) > 0.9 else [0, 0, 1], eye))
    axes = np.array([right, np.cross(eye, right), eye]) @ upright
    return BoneWindow(estimate, axes, point.reach_mm + _MARGIN_MM, mm_per_unit)


def _grain_mm(scan: Scan, window: BoneWindow) -> float:
    """The longest side of the voxels at the window's middle; 0 without voxels."""
    if (volume := scan.volume) is None:
        return 0.0
    gap = volume.gaps.take(int(volume.to_index(window.centre)[0]), mode="clip")
    return float(max(gap, *volume.spacing[1:]) * window.mm_per_unit)


def _facets_mm(grid: TriangleGrid, rows: np.ndarray, window: BoneWindow) -> float:
    """The side of a square that two of the usual triangles in a window would fill."""
    corners = grid.corners(window.centre, rows[:: 1 + len(rows) // 500])
    return float(np.median(lengths(area_vectors(corners)))) ** 0.5 * window.mm_per_unit


def _pictures(bone: FlatBone, scan: Scan, has_relief: bool) -> list[np.ndarray]:
    """The network's inputs (2, S, S), one for each kind of evidence that the scan holds."""
    if scan.volume is not None:
        return [contrast(bone.density(scan.volume), flattening.LEAST_DENSITY)]
    pictures = [contrast(bone.relief(), flattening.LEAST_RELIEF)] if has_relief else []
    if (colour := bone.colour()) is not None:
        pictures.append(contrast(colour, flattening.LEAST_COLOUR))
    return pictures
