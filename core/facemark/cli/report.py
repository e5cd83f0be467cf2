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
) -> None:
    """Write a PDF report for each case of a study that has landmarks."""
    from facemark.app.exports import landmarked
    from facemark.app.outputs import refuse_inputs
    from facemark.app.reporting import write_case_report
    from facemark.formats.landmarks.table import file_stems
    from facemark.study.study import Study

    failures = Failures()
    with Study(study, read_only=True) as opened:
        if not (cases := landmarked(opened)):
            raise FacemarkError(f"{study.name} has no case with landmarks.")
        paths = [output / f"{stem}.pdf" for stem in file_stems([case.name for case in cases])]
        with wrong_call("--output"):
            refuse_inputs([output, *paths], [study])
        make_folder(output)
        for case, path in zip(cases, paths, strict=True):
            with failures.of(case.name):
                write_case_report(case, path)
                say(f"Wrote {path.name}.")
    failures.finish()
