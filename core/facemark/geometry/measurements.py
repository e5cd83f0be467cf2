"""Distances and angles between landmarks: the one code behind the window, report and command."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Kind, Measurement
from facemark.errors import FacemarkError

UNUSUAL_SDS = 3.0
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
    if mm_per_unit is None:
        if landmarks.unit is None:
            raise FacemarkError(f"{landmarks.specimen} cannot be measured: its unit is unknown.")
        mm_per_unit = landmarks.unit.millimetres
    statuses = dict(zip(landmarks.codes, landmarks.statuses, strict=True))
    positions = dict(zip(landmarks.codes, landmarks.observed(landmarks.codes), strict=True))
    readings = []
    for measurement in measurements:
        points = np.array([positions.get(code, [nan] * 3) for code in measurement.points])
        value, lines = _construct(measurement.kind, points)
        if isnan(value):
            readings.append(Reading(measurement, nan, Status.MISSING, np.empty((0, 2, 3))))
            continue
        status = min((statuses[code] for code in measurement.points), key=_WEAKEST_FIRST.index)
        scale = 1 if measurement.kind is Kind.ANGLE else mm_per_unit
        readings.append(Reading(measurement, value * scale, status, lines))
    return readings


def _construct(kind: Kind, points: np.ndarray) -> tuple[float, np.ndarray]:
    """The value in the points' unit, NaN if they do not determine it, and its segments."""
    if kind is Kind.ANGLE:
        first, second = points[[0, 2]] - points[1]
        angle = np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second)), first @ second))
        return float(angle) if first.any() and second.any() else nan, points[[[1, 0], [1, 2]]]
    if kind is Kind.CROSS_DISTANCE:
        # Both ends slide along the axis onto the plane that halves it at right angles.
        axis, middle = points[3] - points[2], points[2:].mean(axis=0)
        along = (points[:2] - middle) @ axis / (axis @ axis or nan)
        lines = (points[:2] - along[:, None] * axis)[None]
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
