"""The table of measurements, as CSV or XLSX."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf, isnan, nan
from pathlib import Path

from facemark.anatomy.landmarks import Status
from facemark.formats.spreadsheet import NOTE_SEPARATOR, Cell, write_table
from facemark.geometry.measurements import Reading

HEADER = (
    *("specimen", "measurement", "value_mm", "status"),
    *("name", "definition", "landmarks", "value_degrees", "flag"),
    *("uncertainty_mm", "uncertainty_degrees", "reason", "notes"),
)
RECONSTRUCTED = "reconstructed"
# After a wide table's values, so that a row says all that the long table does. Each lists codes.
WIDE_REMARKS = ("doubtful", "unreviewed", RECONSTRUCTED, "uncertainties", "landmarks", "remarks")
# A name, its readings, and the sentences that limit how far they can be trusted.
MeasuredSpecimen = tuple[str, Sequence[Reading], Sequence[str]]


def write_measurements(specimens: Iterable[MeasuredSpecimen], path: Path) -> None:
    write_table(_rows(specimens), path, "Measurements")


def write_wide_measurements(
    specimens: Iterable[MeasuredSpecimen], path: Path, fields: Sequence[Mapping[str, str]] = ()
) -> None:
    """A row a specimen, and a column a code. `fields` are each specimen's, and come first."""
    specimens = list(specimens)
    codes = dict.fromkeys(
        each.measurement.code for _, readings, _ in specimens for each in readings
    )
    names = dict.fromkeys(name for own in fields for name in own)
    taken = {heading.casefold() for heading in ("specimen", *codes, *WIDE_REMARKS)}
    headings = [f"field {name}" if name.casefold() in taken else name for name in names]
    rows: list[Sequence[Cell]] = [("specimen", *headings, *codes, *WIDE_REMARKS)]
    for row, (specimen, readings, notes) in enumerate(specimens):
        taken_ones = {each.measurement.code: each for each in readings if not isnan(each.value)}
        values = (_rounded(taken_ones[c].value, 1000) if c in taken_ones else nan for c in codes)
        own = (fields[row].get(name, "") for name in names)
        rows.append((specimen, *own, *values, *_remarks(taken_ones), NOTE_SEPARATOR.join(notes)))
    write_table(rows, path, "Measurements")


def flag(reading: Reading) -> str:
    flags = [RECONSTRUCTED] if reading.reconstructed else []
    if reading.unusual and (limits := reading.usual_range_mm):
        flags.append(f"outside {limits[0]:.0f} to {limits[1]:.0f} mm")
    return "; ".join(flags)


def _rounded(value: float, steps: int) -> float:
    """To that many steps in a unit. It takes a third of the time that rounding to digits does."""
    return round(value * steps) / steps if value < inf else nan


def _remarks(readings: Mapping[str, Reading]) -> Iterator[str]:
    pairs = readings.items()
    yield " ".join(code for code, each in pairs if each.status is Status.DOUBTFUL)
    yield " ".join(code for code, each in pairs if each.unreviewed)
    yield " ".join(code for code, each in pairs if each.reconstructed)
    yield " ".join(f"{c}={each.uncertainty:.2f}" for c, each in pairs if each.uncertainty >= 0)
    yield " ".join(f"{code}={'+'.join(each.measurement.points)}" for code, each in pairs)


def _rows(specimens: Iterable[MeasuredSpecimen]) -> Iterator[Sequence[Cell]]:
    yield HEADER
    described: dict[int, tuple] = {}  # by the measurement's id, as hashing one is slow
    for specimen, readings, notes in specimens:
        said = NOTE_SEPARATOR.join(notes)  # in every row, so that no filter parts it from a value
        for each in readings:
            if (key := id(what := each.measurement)) not in described:
                limits = each.usual_range_mm or (-inf, inf)
                described[key] = what, " ".join(what.points), each.is_angle, *limits
            _, points, is_angle, low, high = described[key]
            value, radius = _rounded(each.value, 1000), _rounded(each.uncertainty, 100)
            flags = (
                flag(each) if each.reconstructed or each.value < low or each.value > high else ""
            )
            mm, mm_radius, degrees, degrees_radius = (
                (nan, nan, value, radius) if is_angle else (value, radius, nan, nan)
            )
            yield (
                specimen, what.code, mm, each.status, what.name, what.definition, points,
                degrees, flags, mm_radius, degrees_radius, each.reason, said,
            )  # fmt: skip
