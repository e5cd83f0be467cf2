"""Distances and angles between landmarks: the one code behind the window, report and command."""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import hypot, isnan, nan
from statistics import median

import numpy as np
from msgspec import Struct, structs

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.parts import PartStatus, span_of
from facemark.anatomy.protocol import Kind, Measurement
from facemark.errors import FacemarkError
from facemark.geometry.alignment import fit_similarity
from facemark.geometry.craniometry import construct, sensitivities
from facemark.geometry.curves import arcs

UNUSUAL_SDS = 3.0
# Nine errors in ten fall within this many standard deviations: along a line, and in space.
_LINE_SDS, _SPACE_SDS = 1.645, 2.5
_STALE = 0.002  # of the spread of a measurement's points: 0.1 mm on a jaw, well over any rounding
_BATCH = 250  # specimens; their arrays then stay in the processor's cache
_NOT_TAKEN = "it was not taken on the scan's surface"
_MOVED = "a point has moved since it was taken on the surface"
_NO_LINES = np.empty((0, 2, 3))
_WEAKEST_FIRST = (
    Status.DOUBTFUL,
    Status.PREDICTED,
    Status.IMPORTED,
    Status.MANUAL,
    Status.CONFIRMED,
)
_RANKS = {status: rank for rank, status in enumerate(_WEAKEST_FIRST)}
_UNMEASURED = len(_RANKS)  # the rank of a point that is missing or only estimated
_RANKS |= dict.fromkeys([Status.MISSING, Status.ESTIMATED], _UNMEASURED)


class Reading(Struct, frozen=True, eq=False, gc=False):  # a collection has a million of these
    measurement: Measurement
    value: float  # millimetres, or degrees for an angle; NaN if an end point is missing
    status: Status  # of the least trustworthy end point
    lines: np.ndarray  # (K, 2, 3) segments that show it, in the landmarks' coordinates
    uncertainty: float = nan  # the truth is this close 9 times in 10; NaN if unknown
    reason: str = ""  # why it is doubtful, has no uncertainty, or is missing despite its points
    reconstructed: bool = False  # its points lie on different parts, so it rests on their join

    @property
    def is_angle(self) -> bool:
        return self.measurement.kind.is_angle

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
    return measure_all([(landmarks, list(measurements), mm_per_unit)])[0]


def measure_all(
    specimens: Sequence[tuple[LandmarkSet, Sequence[Measurement], float]],
) -> list[list[Reading]]:
    """As `measure` for each, but for all at once that have the same points and measurements."""
    alike: dict[tuple, list[int]] = {}
    for number, (landmarks, measurements, _) in enumerate(specimens):
        alike.setdefault((landmarks.codes, *map(id, measurements)), []).append(number)
    found: list[list[Reading]] = [[] for _ in specimens]
    batches = (run[at : at + _BATCH] for run in alike.values() for at in range(0, len(run), _BATCH))
    for numbers in batches:
        sets, (measurements, *_), scales = zip(*(specimens[n] for n in numbers), strict=True)
        with np.errstate(all="ignore"):  # what the points do not determine is NaN
            columns = _Stack(sets, scales).readings(measurements)
        for number, readings in zip(numbers, zip(*columns, strict=True), strict=False):
            found[number] = list(readings)
    return found


class _Stack:
    """S specimens with the same L landmarks, and a last one that is always missing."""

    def __init__(self, sets: Sequence[LandmarkSet], mm_per_unit: Sequence[float]) -> None:
        self.sets, self.mm_per_unit = sets, np.array(mm_per_unit, float)
        self.row_of = {code: row for row, code in enumerate(sets[0].codes)}
        shape = len(sets), len(sets[0].codes) + 1
        self.positions, self.radii_mm = np.full((*shape, 3), nan), np.full(shape, nan)
        self.positions[:, :-1] = [each.positions for each in sets]
        self.radii_mm[:, :-1] = [each.uncertainties_mm for each in sets]
        ranks = bytes(map(_RANKS.__getitem__, chain.from_iterable(each.statuses for each in sets)))
        self.ranks, self.parts = np.zeros(shape, np.uint8), np.zeros(shape, int)
        self.ranks[:, :-1] = np.frombuffer(ranks, np.uint8).reshape(len(sets), -1)
        self.ranks[np.isnan(self.positions[..., 0])] = _UNMEASURED
        for parts, each in zip(self.parts, sets, strict=True):
            if each.parts:
                parts[:-1] = [each.parts.get(code, 0) for code in each.codes]
        self.unit_guessed = np.array([each.unit_guessed and not each.scale for each in sets])

    def readings(self, measurements: Sequence[Measurement]) -> list[list[Reading]]:
        """For each measurement, every specimen's reading."""
        columns = [[_missing(each)] * len(self.sets) for each in measurements]
        alike: dict[tuple, list[int]] = {}
        for number, each in enumerate(measurements):
            alike.setdefault((each.kind, len(each.points), not each.instrument), []).append(number)
        for numbers in alike.values():
            self._fill([columns[n] for n in numbers], [measurements[n] for n in numbers])
        return columns

    def _fill(self, columns: list[list[Reading]], measurements: list[Measurement]) -> None:
        """Take measurements of one kind on the specimens that have their points: Q readings."""
        kind = measurements[0].kind
        rows = np.array([[self.row_of.get(code, -1) for code in m.points] for m in measurements])
        which, who = np.nonzero((self.ranks[:, rows] != _UNMEASURED).all(axis=2).T)
        points = self.positions[who[:, None], rows[which]]
        radii_mm = self.radii_mm[who[:, None], rows[which]]
        if measurements[0].instrument:
            pairs = list(zip(which.tolist(), who.tolist(), strict=True))
            contacts = [self.sets[s].contacts.get(measurements[m].code) for m, s in pairs]
            points = _carried(contacts, points, kind)
            radii_mm = np.full(points.shape[:2], nan)
            for at in np.flatnonzero(np.isnan(points[:, 0, 0])).tolist():
                m, s = pairs[at]
                columns[m][s] = _missing(measurements[m], _MOVED if contacts[at] else _NOT_TAKEN)
        values, lines = construct(kind, points)
        if not (taken := ~np.isnan(values)).any():
            return
        which, who, points, radii_mm = which[taken], who[taken], points[taken], radii_mm[taken]
        values, lines, mm_per_unit = values[taken], lines[taken], self.mm_per_unit[who]

        errors = np.array([each.observer_error or nan for each in measurements])[which]
        uncertainties = _uncertainties(kind, points * mm_per_unit[:, None, None], radii_mm, errors)
        ranks, parts = (each[who[:, None], rows[which]] for each in (self.ranks, self.parts))
        doubts = {}
        if not kind.is_angle:
            values *= mm_per_unit
            doubts["the unit was guessed from the size"] = self.unit_guessed[who]
        if kind.is_along_a_curve and points.shape[1] > 3:
            apart = [not arcs.meets_its_ends(each) for each in points]
            doubts["the curve does not meet its landmarks"] = np.array(apart)
        weakest = np.where(np.any([*doubts.values()], axis=0), 0, ranks.min(axis=1))
        said = [""] * len(values)
        for reason, holds in doubts.items():
            for at in np.flatnonzero(holds).tolist():
                said[at] += f"{reason}; "
        for m, s, value, rank, segments, uncertainty, reason in zip(
            *(which.tolist(), who.tolist(), values.tolist(), weakest.tolist(), lines),
            *(uncertainties.tolist(), said),
            strict=True,
        ):
            each, status = measurements[m], _WEAKEST_FIRST[rank]
            if not rank:
                reason = (reason + self._reasons(each.points, self.sets[s])).removesuffix("; ")
            columns[m][s] = Reading(each, value, status, segments, uncertainty, reason)
        for at in np.flatnonzero(np.ptp(parts, axis=1)).tolist():
            m, s = which[at], who[at]
            most = sensitivities(kind, points[[at]] * mm_per_unit[at]).max()
            columns[m][s] = _across(columns[m][s], set(parts[at].tolist()), self.sets[s], most)

    def _reasons(self, codes: tuple[str, ...], landmarks: LandmarkSet) -> str:
        """Such as 'b, l: on a sawn cap', with each reason once."""
        by_reason: dict[str, list[str]] = {}
        for code in codes:
            if not _RANKS[landmarks.statuses[self.row_of[code]]]:
                by_reason.setdefault(landmarks.reasons.get(code) or "doubtful", []).append(code)
        return "; ".join([f"{', '.join(codes)}: {reason}" for reason, codes in by_reason.items()])


def _missing(measurement: Measurement, reason: str = "") -> Reading:
    return Reading(measurement, nan, Status.MISSING, _NO_LINES, reason=reason)


def _across(
    reading: Reading, parts: set[int], landmarks: LandmarkSet, sensitivity: float
) -> Reading:
    """The joins' whole radius counts, since a part tends to be off just where a chord points."""
    span = span_of(parts, landmarks.fits)
    if span.status is PartStatus.LOOSE:
        return _missing(reading.measurement, span.reason)
    return structs.replace(
        reading,
        status=Status.DOUBTFUL if span.status is PartStatus.DOUBTFUL else reading.status,
        uncertainty=hypot(reading.uncertainty, sensitivity * span.uncertainty_mm),
        reason="; ".join(filter(None, [reading.reason, span.reason])),
        reconstructed=True,
    )


def _carried(contacts: list[Contacts | None], points: np.ndarray, kind: Kind) -> np.ndarray:
    """The contacts (Q, K, 3) among the points (Q, N, 3) as they lie now; NaN if one has moved."""
    counts = points.shape[1], kind.point_count
    carried = np.full((len(points), kind.point_count, 3), nan)
    usable = {
        row: each.resting_on + each.touched
        for row, each in enumerate(contacts)
        if each and (len(each.resting_on), len(each.touched)) == counts
    }
    stored = np.fromiter(chain.from_iterable(chain.from_iterable(usable.values())), float)
    rows, stored = np.array(list(usable), int), stored.reshape(-1, sum(counts), 3)
    pending = np.isfinite((stored**2).sum(axis=(1, 2)))
    for handedness in (1, -1):
        if not pending.any():
            break
        rows, stored = rows[pending], stored[pending]
        now, then = points[rows], handedness * stored
        moved = fit_similarity(then[:, : counts[0]], now)(then)
        spreads = np.sqrt(now.var(axis=1).sum(axis=1))
        fits = abs(moved[:, : counts[0]] - now).max(axis=(1, 2)) < _STALE * spreads
        carried[rows[fits]], pending = moved[fits, counts[0] :], ~fits
    return carried


def _uncertainties(
    kind: Kind, points_mm: np.ndarray, radii_mm: np.ndarray, observer_errors: np.ndarray
) -> np.ndarray:
    """From each point's radius (Q, N), with the errors taken as independent and round.

    A point without a radius, such as a person's, brings its share of the observers' error (Q,).
    """
    shares, known = sensitivities(kind, points_mm) ** 2, np.isfinite(radii_mm)
    variances = np.where(known, shares * (radii_mm / _SPACE_SDS) ** 2, 0).sum(axis=1)
    unknown = np.where(known, 0, shares).sum(axis=1)
    variances += np.where(unknown != 0, observer_errors**2 * unknown / shares.sum(axis=1), 0)
    return _LINE_SDS * np.sqrt(variances)


def size_against_reference(readings: Iterable[Reading]) -> float:
    """The typical ratio of readings to their reference means; NaN if there is none."""
    ratios = [
        reading.value / reading.measurement.mean_mm
        for reading in readings
        if reading.measurement.mean_mm and not isnan(reading.value)
    ]
    return median(ratios) if ratios else nan
