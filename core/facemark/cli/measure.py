"""`facemark measure`"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from facemark.anatomy.space import Unit
from facemark.cli.failures import Failures, prepare_output, say, wrong_call
from facemark.cli.garbage import without_collecting


@without_collecting()
def measure(
    landmarks: Annotated[
        list[Path],
        typer.Argument(help="Landmark files, folders of them, or studies.", readable=False),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .xlsx file.")],
    units: Annotated[
        Unit | None,
        typer.Option(case_sensitive=False, help="The coordinates' unit, whatever the files say."),
    ] = None,
    protocol: Annotated[
        str | None,
        typer.Option(help="Whose measurements to take (skull); unnamed points go by its order."),
    ] = None,
    distance: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Add the distance from A to B.")
    ] = None,
    angle: Annotated[
        list[str] | None, typer.Option(metavar="A,B,C", help="Add the angle at B.")
    ] = None,
    wide: Annotated[
        bool, typer.Option("--wide", help="Write a row a specimen, and a column a measurement.")
    ] = False,
) -> None:
    """Take the standard measurements, and your own, from landmark files."""
    from facemark.analysis.measuring import made_ready, readings_of
    from facemark.anatomy.protocol import Kind, user_measurement
    from facemark.cli.landmark_inputs import landmark_files, read_all
    from facemark.formats.measurement_table import (
        MeasuredSpecimen,
        write_measurements,
        write_wide_measurements,
    )
    from facemark.formats.protocols import shipped_protocol
    from facemark.formats.spreadsheet import check_table_ending

    failures = Failures()
    files = landmark_files(landmarks, failures)
    prepare_output(output, files, check_table_ending)
    with wrong_call("--protocol"):
        standard = shipped_protocol(protocol or "skull")
    with wrong_call("--distance or --angle"):
        own = [
            user_measurement(kind, [code.strip() for code in text.split(",")])
            for kind, texts in ((Kind.DISTANCE, distance), (Kind.ANGLE, angle))
            for text in texts or ()
        ]

    ready = []
    for path, specimen in read_all(files, failures):
        with failures.of(path.name):
            each, known = specimen.landmarks, None if protocol else specimen.protocol
            wanted = list(dict.fromkeys([*specimen.measurements, *own]))
            by_order = bool(protocol or known)
            ready.append(
                (path, made_ready(each, known or standard, wanted, units, by_order=by_order))
            )

    def measured() -> Iterator[MeasuredSpecimen]:
        for (path, one), readings in zip(ready, readings_of([r for _, r in ready]), strict=True):
            with failures.of(path.name):
                name, notes = one.landmarks.specimen, one.checked_notes(readings)
                for note in notes:
                    say(f"{name}: {note}")
                yield name, readings, notes

    if first := next(table := measured(), None):
        (write_wide_measurements if wide else write_measurements)(chain([first], table), output)
    failures.finish()
