"""The table of measurements, as CSV or XLSX."""

from collections.abc import Iterable, Iterator, Sequence
from math import nan
from pathlib import Path

from facemark.formats.spreadsheet import NOTE_SEPARATOR, Cell, write_table
from facemark.geometry.measurements import Reading

HEADER = (
    *("specimen", "measurement", "value_mm", "status"),
    *("name", "definition", "landmarks", "value_degrees", "flag"),
    *("uncertainty_mm", "uncertainty_degrees", "reason", "notes"),
)
# A name, its readings, and the sentences that limit how far they can be trusted.
MeasuredSpecimen = tuple[str, Sequence[Reading], Sequence[str]]


def write_measurements(specimens: Iterable[MeasuredSpecimen], path: Path) -> None:
    write_table(_rows(specimens), path, "Measurements")


def flag(reading: Reading) -> str:
    if reading.unusual and (limits := reading.usual_range_mm):
        return f"outside {limits[0]:.0f} to {limits[1]:.0f} mm"
    return ""


def _rows(specimens: Iterable[MeasuredSpecimen]) -> Iterator[Sequence[Cell]]:
    yield HEADER
    for specimen, readings, notes in specimens:
        said = NOTE_SEPARATOR.join(notes)  # in every row, so that no filter parts it from a value
        for reading in readings:
            what, value = reading.measurement, round(reading.value, 3)
            length, angle = (nan, value) if reading.is_angle else (value, nan)
            radius = round(reading.uncertainty, 2)
            yield (
                *(specimen, what.code, length, str(reading.status)),
                *(what.name, what.definition, " ".join(what.points), angle, flag(reading)),
                *((nan, radius) if reading.is_angle else (radius, nan)),
                *(reading.reason, said),
            )
