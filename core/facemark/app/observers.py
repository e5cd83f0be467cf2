"""How far a blind observer's landmarks and measurements lie from a case's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isnan, nan
from pathlib import Path

import numpy as np

from facemark.analysis.agreement import intraclass_correlation, technical_error
from facemark.anatomy.parts import loose_parts
from facemark.errors import FacemarkError
from facemark.formats.spreadsheet import Cell, write_table
from facemark.geometry.measurements import measure
from facemark.study.case import Case
from facemark.study.log import MAIN
from facemark.study.study import Study


@dataclass(frozen=True)
class Agreement:
    """One landmark or measurement, over the cases in which both observers have it."""

    kind: str  # "landmark" or "measurement"
    code: str
    unit: str
    differences: dict[str, float]  # by case ID: a distance, or the blind value less the first
    mean_size: float = nan  # of a measurement
    icc: float = nan  # of a measurement
    published_tem: float = nan  # between practised observers, where the protocol gives it

    @property
    def tem(self) -> float:
        """The technical error of measurement: the root of the sum of squares over 2 N."""
        return technical_error(list(self.differences.values()))

    @property
    def relative_tem(self) -> float:
        """In percent of the measurement's mean."""
        return 100 * self.tem / (self.mean_size or nan)


def observers_of(study: Study) -> list[str]:
    return sorted({name for case in study.cases for name in case.blind_observers})


def compare(study: Study, observer: str) -> list[Agreement]:
    """Measurements, then landmarks. A model's points that nobody has reviewed are left out."""
    pairs: dict[tuple[str, str, str], dict[str, tuple[float, float]]] = {}
    for case in study.cases:
        if observer in case.blind_observers:
            for key, difference, size in _differences(case, observer):
                if not isnan(difference):
                    pairs.setdefault(key, {})[case.name] = difference, size
    measurements = (each for case in study.cases for each in case.measurements)
    published = {each.code: each.observer_error for each in measurements if each.observer_error}
    rows = [
        Agreement(
            *key,
            {name: difference for name, (difference, _) in by_case.items()},
            float(np.mean([size for _, size in by_case.values()])),
            intraclass_correlation(np.array([(s - d / 2, s + d / 2) for d, s in by_case.values()])),
            published.get(key[1], nan) if key[0] == "measurement" else nan,
        )
        for key, by_case in pairs.items()
    ]
    return sorted(rows, key=lambda row: row.kind == "landmark")


def write_comparison(rows: Sequence[Agreement], path: Path) -> None:
    cases = list(dict.fromkeys(name for row in rows for name in row.differences))
    header = ["kind", "code", "unit", "cases", "tem", "relative_tem_percent"]
    header += ["icc", "published_tem", *cases]
    table: list[list[Cell]] = [
        [
            *(row.kind, row.code, row.unit, len(row.differences), row.tem, row.relative_tem),
            *(row.icc, row.published_tem),
            *(row.differences.get(name, nan) for name in cases),
        ]
        for row in rows
    ]
    write_table([header, *table], path, "Observers")


def _differences(case: Case, observer: str) -> Iterator[tuple[tuple[str, str, str], float, float]]:
    if (scale := case.mm_per_unit) is None:
        raise FacemarkError(f"{case.name} has no unit; set its scale to compare observers.")
    reviewed = tuple(filter(case.sheet().is_settled, case.protocol.point_codes))
    first, second = (case.with_semilandmarks(who).select(reviewed) for who in (MAIN, observer))
    measurements = case.measurements
    for one, other in zip(*(measure(s, measurements, scale) for s in (first, second)), strict=True):
        key = "measurement", one.measurement.code, "degrees" if one.is_angle else "mm"
        yield key, other.value - one.value, (one.value + other.value) / 2
    fixed, loose = set(case.protocol.codes), loose_parts(case.fits)
    gaps = np.linalg.norm(second.observed(reviewed) - first.observed(reviewed), axis=1)
    for code, gap in zip(reviewed, gaps.tolist(), strict=True):
        parts = {first.parts.get(code, 0), second.parts.get(code, 0)}
        # A semilandmark may slide, and where a loose part lies says nothing.
        if code in fixed and (len(parts) == 1 or parts.isdisjoint(loose)):
            yield ("landmark", code, "mm"), gap * scale, nan
