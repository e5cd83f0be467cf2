"""Distances and angles between landmarks: the one code behind the window, report and command."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Kind, Measurement
from facemark.errors import FacemarkError
from facemark.geometry.alignment import fit_similarity, rms_radius
from facemark.geometry.curves import arcs

UNUSUAL_SDS = 3.0
# Nine errors in ten fall within this many standard deviations: along a line, and in space.
_LINE_SDS, _SPACE_SDS = 1.645, 2.5
_STALE = 0.002  # of the spread of a measurement's points: 0.1 mm on a jaw, well over any rounding
_WEAKEST_FIRST = (
    Status.DOUBTFUL,
    Status.PREDICTED,
    Status.IMPORTED,
    Status.MANUAL,
    Status.CONFIRMED,
)


@dataclass(frozen=True, eq=False)
class Reading:
    measurement: Measurement
    value: float  # millimetres, or degrees for an angle; NaN if an end point is missing
    status: Status  # of the least trustworthy end point
    lines: np.ndarray  # (K, 2, 3) segments that show it, in the landmarks' coordinates
    uncertainty: float = nan  # the truth is this close 9 times in 10; NaN if unknown
    reason: str = ""  # why it is doubtful, or missing although its points are there
    reconstructed: bool = False  # its points lie on different parts, so it rests on their join

    @property
    def is_angle(self) -> bool:
        return self.measurement.kind is Kind.ANGLE

    @property
    def unreviewed(self) -> bool:
        return self.status in (Status.PREDICTED, Status.DOUBTFUL)

    @property
    def usual_range_mm(self) -> tuple[float, float] | None:
        mean, sd = self.measurement.mean_mm, self.measurement.sd_mm
        if mean is None or sd is None:
            return None
        return mean - UNUSUAL_SDS * sd, mean + UNUSUAL_SDS * sd

    @property
    def unusual(self) -> bool:
        """Far outside the reference sample."""
        limits = self.usual_range_mm
        return limits is not None and (self.value < limits[0] or self.value > limits[1])

    @property
    def text(self) -> str:
        """Such as '179.2 mm'; empty where there is no value."""
        return "" if isnan(self.value) else f"{self.value:.1f}{'°' if self.is_angle else ' mm'}"


def measure(
    landmarks: LandmarkSet, measurements: Iterable[Measurement], mm_per_unit: float | None = None
) -> list[Reading]:
    """One reading a measurement. `mm_per_unit` overrides the set's own unit."""
    mm_per_unit = mm_per_unit or landmarks.mm_per_unit
    if mm_per_unit is None:
        raise FacemarkError(f"{landmarks.specimen} cannot be measured: its unit is unknown.")
    measured = landmarks.observed(landmarks.codes)
    rows = {code: row for row, code in enumerate(landmarks.codes) if not isnan(measured[row, 0])}
    return [
        _reading(each, landmarks, [rows[code] for code in each.points], mm_per_unit)
        if all(code in rows for code in each.points)
        else _missing(each)
        for each in measurements
    ]


def _missing(measurement: Measurement, reason: str = "") -> Reading:
    return Reading(measurement, nan, Status.MISSING, np.empty((0, 2, 3)), reason=reason)


def _reading(
    measurement: Measurement, landmarks: LandmarkSet, rows: list[int], mm_per_unit: float
) -> Reading:
    kind, points = measurement.kind, landmarks.positions[rows]
    radii_mm = landmarks.uncertainties_mm[rows]
    if measurement.instrument:
        if (contacts := landmarks.contacts.get(measurement.code)) is None:
            return _missing(measurement, "it was not taken on the scan's surface")
        if (touched := _carried(contacts, points, kind)) is None:
            return _missing(measurement, "a point has moved since it was taken on the surface")
        points, radii_mm = touched, np.full(len(touched), nan)
    value, lines = _construct(kind, points)
    if isnan(value):
        return _missing(measurement)

    statuses = [landmarks.statuses[row] for row in rows]
    status = min(statuses, key=_WEAKEST_FIRST.index)
    doubtful = [
        code
        for code, each in zip(measurement.points, statuses, strict=True)
        if each is Status.DOUBTFUL
    ]
    reasons = _reasons(doubtful, landmarks.reasons)
    if kind.is_along_a_curve and len(points) > 3 and not arcs.meets_its_ends(points):
        status, reasons = Status.DOUBTFUL, ["the curve does not meet its landmarks", *reasons]
    if kind is not Kind.ANGLE:
        value *= mm_per_unit
        if landmarks.unit_guessed and not landmarks.scale:
            status, reasons = Status.DOUBTFUL, ["the unit was guessed from the size", *reasons]
    uncertainty = _uncertainty(measurement, points * mm_per_unit, radii_mm)
    is_joined = len({landmarks.parts.get(code, 0) for code in measurement.points}) > 1
    return Reading(measurement, value, status, lines, uncertainty, "; ".join(reasons), is_joined)


def _reasons(codes: list[str], reasons: dict[str, str]) -> list[str]:
    """Such as 'b, l: on a sawn cap', with each reason once."""
    codes_by_reason: dict[str, list[str]] = {}
    for code in codes:
        codes_by_reason.setdefault(reasons.get(code) or "doubtful", []).append(code)
    return [f"{', '.join(codes)}: {reason}" for reason, codes in codes_by_reason.items()]


def _carried(contacts: Contacts, points: np.ndarray, kind: Kind) -> np.ndarray | None:
    """The contacts (K, 3) among the points (N, 3) as they lie now; None if their shape changed."""
    then, touched = np.array(contacts.resting_on), np.array(contacts.touched)
    if then.shape != points.shape or len(touched) != kind.point_count:
        return None
    for handedness in (1, -1):
        motion = fit_similarity(handedness * then, points)
        if np.abs(motion(handedness * then) - points).max() < _STALE * rms_radius(points):
            return motion(handedness * touched)
    return None


def _uncertainty(measurement: Measurement, points_mm: np.ndarray, radii_mm: np.ndarray) -> float:
    """From each point's radius (N,), with the errors taken as independent and round.

    A point without a radius, such as a person's, brings its share of the observers' error.
    """
    shares = _sensitivities(measurement.kind, points_mm) ** 2
    known = np.isfinite(radii_mm)
    variance = shares[known] @ (radii_mm[known] / _SPACE_SDS) ** 2
    if shares[~known].any():
        variance += (measurement.observer_error or nan) ** 2 * shares[~known].sum() / shares.sum()
    return _LINE_SDS * float(np.sqrt(variance))


def _sensitivities(kind: Kind, points_mm: np.ndarray) -> np.ndarray:
    """The most (N,) that the value changes when each of the points (N, 3) moves a millimetre."""
    match kind:
        case Kind.DISTANCE:
            return np.ones(2)
        case Kind.MEAN_DISTANCE:
            return np.array([1, 0.5, 0.5])
        case Kind.CROSS_DISTANCE:
            chord, axis = points_mm[[1, 3]] - points_mm[[0, 2]]
            tilt = abs(chord @ axis) / (axis @ axis)
            return np.array([1, 1, tilt, tilt])
        case Kind.HEIGHT:  # each point of the plane counts by how near the foot is to it
            edges = (points_mm[2:] - points_mm[1]).T
            along = np.linalg.lstsq(edges, points_mm[0] - points_mm[1])[0]
            return np.abs([1, 1 - along.sum(), *along])
        case Kind.ARC | Kind.SUBTENSE | Kind.FRACTION:
            return arcs.sensitivities(kind, points_mm)
        case Kind.ANGLE:
            first, last, across = np.linalg.norm(
                points_mm[[0, 2, 0]] - points_mm[[1, 1, 2]], axis=1
            )
            return np.degrees([1 / first, across / (first * last), 1 / last])


def _construct(kind: Kind, points: np.ndarray) -> tuple[float, np.ndarray]:
    """The value in the points' unit, NaN if they do not determine it, and its segments."""
    if kind.is_along_a_curve:
        return arcs.construct(kind, points)
    if kind is Kind.ANGLE:
        first, second = points[[0, 2]] - points[1]
        angle = np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second)), first @ second))
        return float(angle) if first.any() and second.any() else nan, points[[[1, 0], [1, 2]]]
    if kind is Kind.CROSS_DISTANCE:
        # Both ends slide along the axis onto the plane that halves it at right angles.
        axis, middle = points[3] - points[2], points[2:].mean(axis=0)
        along = (points[:2] - middle) @ axis / (axis @ axis or nan)
        lines = (points[:2] - along[:, None] * axis)[None]
    elif kind is Kind.HEIGHT:
        normal = np.cross(*(points[2:] - points[1]))
        drop = normal * ((points[0] - points[1]) @ normal) / (normal @ normal or nan)
        lines = np.array([[points[0], points[0] - drop]])
    else:
        lines = np.array([[points[0], end] for end in points[1:]])
    return float(np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1).mean()), lines


def size_against_reference(readings: Iterable[Reading]) -> float:
    """The typical ratio of readings to their reference means; NaN if there is none."""
    ratios = [
        reading.value / reading.measurement.mean_mm
        for reading in readings
        if reading.measurement.mean_mm and not isnan(reading.value)
    ]
    return float(np.median(ratios)) if ratios else nan
