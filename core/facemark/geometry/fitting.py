"""Putting landmarks from another program onto a scan, whose frame and unit they may not share."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.flips import LPS_RAS_FLIP
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import match_protocol, partner
from facemark.anatomy.protocol import FRANKFORT, Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.geometry.alignment import rms_radius
from facemark.geometry.orientation import sides_swapped
from facemark.geometry.sampling import Sampler

TOLERANCE = 0.03  # of the landmarks' own spread: about 2 mm on a skull
_SCALES = (1.0, 10.0, 100.0, 1000.0, 0.1, 0.01, 0.001)
_SAMPLES = 150_000


@dataclass(frozen=True, eq=False)
class Fit:
    landmarks: LandmarkSet  # in the scan's coordinates, and in the protocol's order if one is given
    notes: tuple[str, ...]  # what was done, to show to the user
    off_surface: tuple[str, ...]  # codes that lie well off the surface although the rest fit
    sides_exchanged: bool = False

    @property
    def doubts(self) -> dict[str, str]:
        """By code, what the scan says against a point."""
        paired = filter(partner, self.landmarks.codes if self.sides_exchanged else ())
        reasons = dict.fromkeys(paired, "left and right seem exchanged")
        return reasons | dict.fromkeys(self.off_surface, "it lies off the surface")

    @property
    def checked(self) -> LandmarkSet:
        return self.landmarks.doubting(self.doubts)


def fit_to_scan(landmarks: LandmarkSet, scan: Scan, protocol: Protocol | None = None) -> Fit:
    """Match by name, then take the frame and unit that put the points on the surface.

    What the files state is kept unless another reading fits clearly better. Points that miss the
    surface under every reading are refused.
    """
    notes: list[str] = []
    in_air: set[str] = set()
    if protocol:
        landmarks, notes = match_protocol(landmarks, protocol, by_order=True)
        in_air = {landmark.code for landmark in protocol.landmarks if not landmark.on_surface}
    codes = tuple(code for code in landmarks.codes if code not in in_air)
    points = landmarks.observed(codes)
    present = np.isfinite(points).all(axis=1)
    if not present.any():
        raise FacemarkError(f"{landmarks.specimen} has no placed landmark to import.")

    turned, scale, gaps = _best_reading(points[present], scan.surface, _stated(landmarks, scan))
    if np.median(gaps) > TOLERANCE:
        raise FacemarkError(
            f"The landmarks of {landmarks.specimen} do not lie on {scan.name} in LPS or RAS, in "
            "any unit: they belong to another scan, or to this one in another position."
        )
    if turned:
        notes.append("Converted between RAS and LPS (x and y negated) to fit the scan.")
    if scale != 1:
        notes.append(f"Multiplied by {scale:g} to match the scan's unit.")
    if not turned and scale == 1:
        notes.append("The points lie on the surface as written.")
    far = tuple(np.array(codes)[present][gaps > 2 * TOLERANCE].tolist())
    if far:
        notes.append(f"Off the surface, so check them: {', '.join(far)}.")
    fitted = replace(
        landmarks,
        positions=landmarks.positions * _factors(turned, scale),
        frame=scan.frame,
        unit=scan.unit,
        scale=landmarks.scale and landmarks.scale / scale,
        unit_guessed=False,
    )
    if landmarks.unit_guessed and not scan.unit and scale == 1:  # the scan settles nothing
        fitted = replace(fitted, unit=landmarks.unit, unit_guessed=True)
    if exchanged := sides_swapped(fitted, protocol.plane if protocol else FRANKFORT):
        notes.append("Left and right seem exchanged, or the scan is mirrored: check the sides.")
    return Fit(fitted, tuple(notes), far, exchanged)


def _stated(landmarks: LandmarkSet, scan: Scan) -> tuple[bool, float]:
    """The turn and scale that the two files call for."""
    turned = len({landmarks.frame, scan.frame} - {None}) == 2
    if landmarks.unit and scan.unit:
        return turned, landmarks.unit.millimetres / scan.unit.millimetres
    return turned, 1.0


def _factors(turned: bool, scale: float) -> np.ndarray:
    return scale * (LPS_RAS_FLIP if turned else np.ones(3))


def _best_reading(
    points: np.ndarray, surface: Surface, stated: tuple[bool, float]
) -> tuple[bool, float, np.ndarray]:
    """The turn, the scale, and each point's gap to the surface as a share of the set's spread."""
    samples = _samples(surface)
    tree, surface_size = KDTree(samples, balanced_tree=False), rms_radius(samples)

    def gaps(reading: tuple[bool, float]) -> np.ndarray:
        moved = points * _factors(*reading)
        # A wrong scale shrinks any set to a dot, which could lie on the surface by chance.
        spread = rms_radius(moved)
        if reading[1] == stated[1]:
            spread = max(spread, surface_size / 2)
        elif spread < surface_size / 5:
            return np.full(len(points), np.inf)
        return tree.query(moved, distance_upper_bound=surface_size)[0] / spread

    def cost(reading: tuple[bool, float]) -> float:
        return np.minimum(gaps(reading), 1).mean() * (1 if reading == stated else 1.5)

    best = min([stated, *((turn, scale) for turn in (False, True) for scale in _SCALES)], key=cost)
    return *best, gaps(best)


def _samples(surface: Surface) -> np.ndarray:
    """Points (N, 3) that cover the surface closely, however large its triangles."""
    sampler = Sampler(surface)
    return sampler.sample(np.sqrt(sampler.area / _SAMPLES)).points + sampler.origin
