"""`facemark extract`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from facemark.cli.failures import prepare_output, say
from facemark.cli.options import VoxelSizeOption, voxel_size_in


def extract(
    scan: Annotated[Path, typer.Argument(help="A DICOM folder or ZIP, a volume or a mask.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The mesh: .ply, .stl, .obj, .vtk or .vtp.")
    ],
    surface: Annotated[
        Literal["bone", "skin"], typer.Option(help="Which surface of a CT.")
    ] = "bone",
    threshold: Annotated[
        float | None, typer.Option(metavar="HU", help="The CT value on the surface.")
    ] = None,
    series: Annotated[
        str | None, typer.Option(metavar="UID", help="A DICOM series, by UID or by number.")
    ] = None,
    voxel_size: VoxelSizeOption = None,
) -> None:
    """Write the bone or skin of a CT as a mesh, without the table and specks of noise."""
    from facemark.anatomy.surface import Layer
    from facemark.formats.scans.table import check_written_ending, read_scan, write_surface

    prepare_output(output, [scan], check_written_ending)
    found = read_scan(
        scan,
        layer=Layer(surface),
        threshold=threshold,
        series=series,
        voxel_size=voxel_size_in(voxel_size),
    )
    write_surface(found.surface, output, found.frame)
    for note in found.notes:
        say(f"{found.name}: {note}")
