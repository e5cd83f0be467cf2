"""Profiles of cases and of tables of measurements."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import nan
from pathlib import Path

from facemark.analysis.profile.findings import CranialProfile, Sex
from facemark.analysis.profile.reference import Reference, howells, reference_of
from facemark.anatomy.measured import Measured, MeasurementSet
from facemark.anatomy.surface import Layer
from facemark.app import exports
from facemark.errors import FacemarkError
from facemark.formats.measurement_sets import read_measurement_sets
from facemark.formats.protocols import shipped_protocol
from facemark.formats.spreadsheet import Cell, write_table
from facemark.geometry.measurements import Reading
from facemark.study import is_study
from facemark.study.case import Case
from facemark.study.log import MAIN
from facemark.study.study import Study

_HEADER = (
    *("specimen", "sex", "probability_male", "accuracy", "share_called", "accuracy_of_calls"),
    *("most_like", "distance", "typicality", "used", "unreviewed", "reconstructed", "left_out"),
    *("reference", "notes"),
)
LIKE_NONE = "like none of these"


def measurement_set(
    specimen: str, readings: Iterable[Reading], fields: Mapping[str, str] | None = None
) -> MeasurementSet:
    values = {
        each.measurement.code: Measured(
            round(each.value, 3),  # as in the table, so that both give one profile
            each.status,
            round(each.uncertainty, 2),
            each.measurement.points,
            each.measurement.definition,
            each.reconstructed,
        )
        for each in readings
    }
    return MeasurementSet(specimen, values, dict(fields or {}))


def case_measurement_set(case: Case, observer: str = MAIN) -> MeasurementSet:
    if case.protocol.layer is not Layer.BONE:
        raise FacemarkError(f"{case.name} is landmarked on the skin, and a profile needs bone.")
    name, readings = exports.specimen(case, observer), exports.readings(case, observer)
    return measurement_set(name, readings, case.fields)


def read_crania(path: Path, codes: Collection[str] = ()) -> tuple[list[MeasurementSet], list[str]]:
    """From a table or a study; and a sentence for each case that has no measurements.

    `codes` are measurements that a wide table may hold, beside the standard ones.
    """
    if is_study(path):
        with Study(path, read_only=True) as study:
            return exports.gather(exports.landmarked(study), case_measurement_set)
    standard = (each.code for each in shipped_protocol("skull").measurements)
    return read_measurement_sets(path, dict.fromkeys([*codes, *howells().codes, *standard])), []


def read_reference(path: Path, codes: Collection[str] = ()) -> Reference:
    """A laboratory's own, from a table or a study whose crania have a `sex`."""
    return reference_of(path.stem, read_crania(path, codes)[0])


def write_profiles(profiles: Sequence[CranialProfile | tuple[str, str]], path: Path) -> None:
    """A specimen that was refused comes as its name and the cause, and keeps its row."""
    done = [each for each in profiles if isinstance(each, CranialProfile)]
    codes = list(dict.fromkeys(each.code for profile in done for each in profile.used))
    header = (*_HEADER, *(f"percentile_{code}" for code in codes))
    rows: list[Sequence[Cell]] = [header]
    for each in profiles:
        if isinstance(each, CranialProfile):
            rows.append(_row(each, codes))
        else:
            cells = {"specimen": each[0], "sex": str(Sex.INDETERMINATE), "notes": each[1]}
            rows.append([cells.get(heading, "") for heading in header])
    write_table(rows, path, "Profiles")


def write_likenesses(profiles: Iterable[CranialProfile], path: Path) -> None:
    rows: list[Sequence[Cell]] = [("specimen", "group", "crania", "distance", "typicality")]
    for profile in profiles:
        rows += [
            (profile.specimen, each.group, each.count, round(each.distance, 3), each.typicality)
            for each in profile.likenesses
        ]
    write_table(rows, path, "Groups")


def _row(profile: CranialProfile, codes: Sequence[str]) -> Sequence[Cell]:
    shares: Sequence[float] = (nan,) * 3
    nearest: Sequence[Cell] = ("", nan, nan)
    if accuracy := profile.accuracy:
        shares = accuracy.right, accuracy.called, accuracy.called_right
        first = profile.likenesses[0]
        group = LIKE_NONE if profile.like_none else first.group
        nearest = group, round(first.distance, 3), round(first.typicality, 4)
    percentiles = {each.code: round(each.percentile, 1) for each in profile.used}
    warning = profile.on_likeness() if profile.like_none else ""
    notes = warning if profile.used and not profile.may_be_immature else profile.verdict()
    return (
        *(profile.specimen, str(profile.sex), profile.probability_male),
        *(round(share, 3) for share in shares),
        *nearest,
        *map(" ".join, (percentiles, profile.unreviewed, profile.reconstructed)),
        "; ".join(f"{code}: {cause}" for code, cause in profile.left_out.items()),
        *(profile.reference.name, f"{notes} {profile.reference.description}".strip()),
        *(percentiles.get(code, nan) for code in codes),
    )
