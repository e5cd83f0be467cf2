"""`facemark profile`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from facemark.cli.failures import Failures, prepare_output, say, wrong_call
from facemark.errors import FacemarkError


def profile(
    measurements: Annotated[
        list[Path],
        typer.Argument(help="Tables of measurements, long or wide, or studies.", readable=False),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .xlsx file.")],
    reference: Annotated[
        Path | None,
        typer.Option(help="Your own table or study of crania of known sex, in place of Howells'."),
    ] = None,
    groups: Annotated[
        Path | None, typer.Option(help="A table for the distance and typicality of every group.")
    ] = None,
    plots: Annotated[
        Path | None, typer.Option(help="A folder for each specimen's profile as a PDF.")
    ] = None,
) -> None:
    """Estimate sex from measurements, and compare each cranium with the reference's samples."""
    from facemark.analysis.profile.findings import CranialProfile, profile_of
    from facemark.analysis.profile.reference import howells
    from facemark.app import profiling
    from facemark.cli.landmark_inputs import names_apart
    from facemark.formats.spreadsheet import check_table_ending

    failures, inputs = Failures(), [*measurements, reference] if reference else measurements
    prepare_output(output, inputs, check_table_ending)
    if groups:
        if groups.resolve() == output.resolve():
            raise typer.BadParameter("It is the same file as --output.", param_hint="--groups")
        prepare_output(groups, inputs, check_table_ending)
    crania = []
    for path in measurements:
        with failures.of(path.name):
            found, causes = profiling.read_crania(path)
            crania += [(path, each) for each in found]
            for cause in causes:
                failures.add(path.name, cause)
    with wrong_call("--reference"):
        codes = dict.fromkeys(code for _, each in crania for code in each.values)
        sample = profiling.read_reference(reference, codes) if reference else howells()

    rows: list[CranialProfile | tuple[str, str]] = []
    names = names_apart([(path, each.specimen) for path, each in crania])
    for name, (_, cranium) in zip(names, crania, strict=True):
        try:
            rows.append(profile_of(replace(cranium, specimen=name), sample))
        except FacemarkError as error:
            failures.add(name, str(error))
            rows.append((name, str(error)))
    done = [each for each in rows if isinstance(each, CranialProfile)]
    if rows:
        profiling.write_profiles(rows, output)
        say(sample.description)
    if groups and done:
        profiling.write_likenesses(done, groups)
    if plots and done:
        from facemark.app.reporting import write_profile_pages

        write_profile_pages(done, plots)
    failures.finish()
