"""The table of measurements, as CSV or XLSX."""

from collections.abc import Iterable, Iterator, Sequence
from math import nan
from pathlib import Path

from facemark.formats.spreadsheet import Cell, write_table
from facemark.geometry.measurements import Reading

HEADER = (
    *("specimen", "measurement", "value_mm", "status"),
    *("name", "definition", "landmarks", "value_degrees", "flag"),
)
Specimen = tuple[str, Sequence[Reading]]


def write_measurements(specimens: Iterable[Specimen], path: Path) -> None:
    write_table(_rows(specimens), path, "Measurements")


def flag(reading: Reading) -> str:
    if reading.unusual and (limits := reading.usual_range_mm):
        return f"outside {limits[0]:.0f} to {limits[1]:.0f} mm"
    return ""


def _rows(specimens: Iterable[Specimen]) -> Iterator[Sequence[Cell]]:
    yield HEADER
    for specimen, readings in specimens:
        for reading in readings:
            what, value = reading.measurement, round(reading.value, 3)
            length, angle = (nan, value) if reading.is_angle else (value, nan)
            yield (
                *(specimen, what.code, length, str(reading.status)),
                *(what.name, what.definition, " ".join(what.points), angle, flag(reading)),
            )
