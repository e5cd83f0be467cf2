"""`facemark shapes`"""

from pathlib import Path
from typing import Annotated

import typer

from facemark.cli.failures import Failures, say, wrong_call
from facemark.errors import FacemarkError

_MOST_SAID = 20


def shapes(
    landmarks: Annotated[
        list[Path],
        typer.Argument(help="Landmark files, folders of them, or studies.", readable=False),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the tables and plots.")
    ],
    shared: Annotated[
        bool,
        typer.Option("--shared", help="Use the landmarks that all have, and estimate none."),
    ] = False,
    colour: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Colour the plot by this field.")
    ] = None,
    fields: Annotated[
        Path | None, typer.Option(help="A table of the specimens' fields, for --colour.")
    ] = None,
) -> None:
    """Superimpose specimens, find their principal components, and name those that stand out."""
    from facemark.analysis.shape.collection import analyse_shapes
    from facemark.app.outputs import refuse_inputs
    from facemark.app.shapes import shape_files, write_shapes
    from facemark.cli.landmark_inputs import landmark_files, read_all
    from facemark.formats.field_table import read_fields

    failures = Failures()
    files = landmark_files(landmarks, failures)
    with wrong_call("--output"):
        if output.is_file():
            raise FacemarkError(f"{output.name} is a file.")
        refuse_inputs(shape_files(output), [*files, fields] if fields else files)
    if not (specimens := [each for _, each in read_all(files, failures)]):
        failures.finish()
    known = {each.landmarks.specimen: each.fields for each in specimens}
    with wrong_call("--fields"):
        known |= read_fields(fields, list(known)).by_specimen if fields else {}
    groups = {
        name: text
        for name, own in known.items()
        for field, text in own.items()
        if colour and field.casefold() == colour.casefold()
    }
    if colour and not groups:
        raise typer.BadParameter(f"No specimen has the field {colour}.", param_hint="--colour")

    sets = [each.put_right(each.landmarks) for each in specimens]
    analysis = analyse_shapes(sets, estimate=not shared)
    for name, cause in analysis.left_out.items():
        failures.add(name, cause)
    write_shapes(analysis, output, [groups.get(name, "") for name in analysis.specimens])
    for note in analysis.notes:
        say(note)
    for each in analysis.outliers[:_MOST_SAID]:
        say(f"{analysis.specimens[each.row]}: {analysis.describe(each)}")
    if more := len(analysis.outliers[_MOST_SAID:]):
        say(f"outliers.csv lists {more} more.")
    failures.finish()
