"""`facemark convert`"""

from pathlib import Path
from typing import Annotated

import typer

from facemark.cli.failures import Failures, prepare_output, say, wrong_call


def convert(
    landmarks: Annotated[
        list[Path], typer.Argument(help="Landmark files, or folders of them.", readable=False)
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="Its ending chooses the format. With {specimen} in it, one file a specimen.",
        ),
    ],
    protocol: Annotated[
        str | None,
        typer.Option(help="Use this protocol's codes and order; unnamed points go by order."),
    ] = None,
    onto: Annotated[
        Path | None, typer.Option(help="A scan whose frame and unit the points should fit.")
    ] = None,
    frankfort: Annotated[
        bool, typer.Option("--frankfort", help="Write coordinates in the Frankfort frame.")
    ] = False,
) -> None:
    """Write landmark files in another format, or gather many into one."""
    from facemark.anatomy.names import match_protocol
    from facemark.cli.landmark_inputs import landmark_files, read_all
    from facemark.formats.landmarks.table import output_format, write_landmarks
    from facemark.formats.protocols import shipped_protocol

    failures = Failures()
    files = landmark_files(landmarks, failures)
    prepare_output(output, files, output_format)
    with wrong_call("--protocol"):
        chosen = shipped_protocol(protocol) if protocol else None
    if onto:
        from facemark.anatomy.surface import Layer
        from facemark.formats.scans.table import read_scan
        from facemark.geometry.fitting import fit_to_scan

        scan = read_scan(onto, layer=chosen.layer if chosen else Layer.BONE)
    if frankfort:
        from facemark.geometry.orientation import oriented

        plane = (chosen or shipped_protocol("skull")).plane

    sets = []
    for path, each in read_all(files, failures):
        with failures.of(path.name):
            notes: list[str] = []
            if onto:
                fit = fit_to_scan(each, scan, chosen)
                each, notes = fit.landmarks, list(fit.notes)
            elif chosen:
                each, notes = match_protocol(each, chosen, by_order=True)
            sets.append(oriented(each, plane) if frankfort else each)
            for note in notes:
                say(f"{each.specimen}: {note}")
    if sets:
        for note in write_landmarks(sets, output):
            say(note)
    failures.finish()
