"""`facemark depths`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facemark.cli.failures import Failures, prepare_output, say
from facemark.cli.options import DeviceOption, VoxelSizeOption, voxel_size_in
from facemark.placing.options import Device

if TYPE_CHECKING:
    from facemark.formats.spreadsheet import Cell


def depths(
    scans: Annotated[list[Path], typer.Argument(help="CTs of heads.", readable=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .xlsx file.")],
    landmarks: Annotated[
        Path | None,
        typer.Option(help="Measure at your own bone landmarks: a file, or a folder of them."),
    ] = None,
    model: Annotated[str, typer.Option(help="The model that places them otherwise.")] = "skull",
    series: Annotated[str | None, typer.Option(metavar="UID", help="The DICOM series.")] = None,
    voxel_size: VoxelSizeOption = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Find each bone landmark's partner on the skin of a CT, and the tissue depth between them."""
    from facemark.anatomy.surface import Layer
    from facemark.app.depth_table import HEADER, depth_rows, landmarks_of
    from facemark.cli.landmark_inputs import landmark_files, names_apart, read_all
    from facemark.formats.scans.table import read_scan, specimen_name
    from facemark.formats.spreadsheet import check_table_ending, write_table
    from facemark.geometry.depths import check_fleshed

    failures, size = Failures(), voxel_size_in(voxel_size)
    files = landmark_files([landmarks] if landmarks else [], failures)
    prepare_output(output, [*scans, *files, Path(model)], check_table_ending)
    own = [each.landmarks for _, each in read_all(files, failures)]
    if not landmarks:
        from facemark.placing.model_file import load_model
        from facemark.placing.pipeline import place

        loaded = load_model(model, device)
        if loaded.protocol.layer is not Layer.BONE:
            raise typer.BadParameter("It must place landmarks on bone.", param_hint="--model")
    elif not own:
        failures.finish()

    def measured(path: Path, name: str) -> "list[tuple[Cell, ...]]":
        """A function of its own, so that one scan's voxels are freed before the next are read."""
        scan = replace(read_scan(path, series=series, voxel_size=size), name=name)
        check_fleshed(scan)
        if landmarks:
            feet = landmarks_of(scan, own, only_scan=len(scans) == 1)
        else:
            feet = place(scan, loaded).landmarks
        rows, summary = depth_rows(scan, feet)
        say(f"{name}: {summary}")
        return rows

    rows = []
    names = names_apart([(path, specimen_name(path)) for path in scans])
    for path, name in zip(scans, names, strict=True):
        with failures.of(path.name):
            rows += measured(path, name)
    if rows:
        write_table([HEADER, *rows], output, "Depths")
    failures.finish()
