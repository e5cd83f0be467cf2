"""`facemark convert`"""

from pathlib import Path
from typing import Annotated

import typer

from facemark.cli.failures import Failures, prepare_output, say, wrong_call
from facemark.cli.options import VoxelSizeOption, voxel_size_in


def convert(
    landmarks: Annotated[
        list[Path],
        typer.Argument(help="Landmark files, folders of them, or studies.", readable=False),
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
    voxel_size: VoxelSizeOption = None,
    frankfort: Annotated[
        bool, typer.Option("--frankfort", help="Write coordinates in the Frankfort frame.")
    ] = False,
    estimate_missing: Annotated[
        bool,
        typer.Option(
            "--estimate-missing", help="Estimate missing points from symmetry and shape statistics."
        ),
    ] = False,
    model: Annotated[
        str | None,
        typer.Option(help="Whose shape statistics to estimate with; by default a shipped model's."),
    ] = None,
) -> None:
    """Write landmark files in another format, or gather many into one."""
    from facemark.anatomy.names import match_protocol
    from facemark.app.outputs import refuse_inputs
    from facemark.cli.landmark_inputs import landmark_files, read_all
    from facemark.formats.landmarks import table
    from facemark.formats.protocols import shipped_protocol
    from facemark.geometry.orientation import oriented

    failures = Failures()
    files = landmark_files(landmarks, failures)
    inputs = [*files, onto] if onto else files
    prepare_output(output, inputs, table.output_format)
    with wrong_call("--protocol"):
        chosen = shipped_protocol(protocol) if protocol else None
    if model:
        from facemark.placing.library import describe_model

        with wrong_call("--model"):
            describe_model(model)
    size = voxel_size_in(voxel_size)
    if onto:
        from facemark.anatomy.surface import Layer
        from facemark.formats.scans.table import read_scan
        from facemark.geometry.fitting import fit_to_scan

        scan = read_scan(onto, layer=chosen.layer if chosen else Layer.BONE, voxel_size=size)

    sets, specimens = [], read_all(files, failures)
    for path, specimen in specimens:
        with failures.of(path.name):
            each, notes = specimen.landmarks, list[str]()
            if onto:
                fit = fit_to_scan(each, scan, chosen)
                each, notes = fit.checked, list(fit.notes)
            elif chosen:
                each, notes = match_protocol(each, chosen, by_order=True)
            if frankfort:
                plane = (chosen or specimen.protocol or shipped_protocol("skull")).plane
                each = oriented(specimen.put_right(each), plane)
            sets.append(each)
            for note in notes:
                say(f"{each.specimen}: {note}")
    if sets and estimate_missing:
        from facemark.app import estimating

        models = estimating.installed([each.model for _, each in specimens])
        sets = estimating.with_estimates(sets, [model] if model else models)
        for each in sets:
            if cause := estimating.still_missing(each):
                failures.add(each.specimen, cause)
    if sets:
        with wrong_call("--output"):
            refuse_inputs(table.possible_outputs([each.specimen for each in sets], output), inputs)
        for note in table.write_landmarks(sets, output, keep_estimates=estimate_missing):
            say(note)
    failures.finish()
