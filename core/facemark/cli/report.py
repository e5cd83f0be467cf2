"""`facemark report`"""

from pathlib import Path
from typing import Annotated

import typer

from facemark.cli.failures import Failures, say, wrong_call
from facemark.errors import FacemarkError
from facemark.files import make_folder


def report(
    study: Annotated[Path, typer.Argument(help="A .facemark file.", readable=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the reports.")],
    examiner: Annotated[str, typer.Option(help="The name for the examiner's lines.")] = "",
    laboratory: Annotated[str, typer.Option(help="The laboratory's name.")] = "",
    profile: Annotated[bool, typer.Option(help="Whether to give the profile of a skull.")] = True,
    reference: Annotated[
        Path | None, typer.Option(help="Your own table for the profile, in place of Howells'.")
    ] = None,
) -> None:
    """Write a PDF report for each case of a study that has landmarks."""
    from facemark.app.exports import landmarked
    from facemark.app.outputs import refuse_inputs
    from facemark.app.reporting import Letterhead, write_case_report
    from facemark.formats.landmarks.table import file_stems
    from facemark.study.study import Study

    failures, letterhead = Failures(), Letterhead(examiner, laboratory, profile, reference)
    if reference:
        from facemark.app.profiling import read_reference

        with wrong_call("--reference"):
            read_reference(reference)
    with Study(study, read_only=True) as opened:
        if not (cases := landmarked(opened)):
            raise FacemarkError(f"{study.name} has no case with landmarks.")
        paths = [output / f"{stem}.pdf" for stem in file_stems([case.name for case in cases])]
        with wrong_call("--output"):
            refuse_inputs([output, *paths], [study])
        make_folder(output)
        for case, path in zip(cases, paths, strict=True):
            with failures.of(case.name):
                write_case_report(case, path, letterhead)
                say(f"Wrote {path.name}.")
    failures.finish()
