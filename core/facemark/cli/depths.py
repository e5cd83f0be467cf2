"""`facemark depths`"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facemark.cli.failures import Failures, prepare_output, say
from facemark.cli.options import DeviceOption, VoxelSizeOption, voxel_size_in
from facemark.errors import FacemarkError
from facemark.placing.options import Device

if TYPE_CHECKING:
    from facemark.anatomy.landmarks import LandmarkSet
    from facemark.anatomy.scan import Scan
    from facemark.formats.spreadsheet import Cell

HEADER = (
    *("specimen", "landmark", "depth_mm", "status", "shortest_mm"),
    *("skin_x", "skin_y", "skin_z", "bone_x", "bone_y", "bone_z", "frame", "unit", "note"),
)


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
            return list(_rows(scan, _fitted(own, scan, only_scan=len(scans) == 1)))
        return list(_rows(scan, place(scan, loaded).landmarks))

    rows = []
    names = names_apart([(path, specimen_name(path)) for path in scans])
    for path, name in zip(scans, names, strict=True):
        with failures.of(path.name):
            rows += measured(path, name)
    if rows:
        write_table([HEADER, *rows], output, "Depths")
    failures.finish()


def _fitted(own: "list[LandmarkSet]", scan: "Scan", only_scan: bool) -> "LandmarkSet":
    """The set that has the scan's name, in the scan's coordinates. One set and one scan pair up."""
    from facemark.geometry.fitting import fit_to_scan

    named = [each for each in own if each.specimen.casefold() == scan.name.casefold()]
    matches = own if only_scan and len(own) == 1 else named
    if len(matches) != 1:
        raise FacemarkError(f"{len(matches)} of the sets in --landmarks are named {scan.name}.")
    fit = fit_to_scan(matches[0], scan)
    return replace(fit.checked, notes=fit.notes)


def _rows(scan: "Scan", landmarks: "LandmarkSet") -> "Iterator[tuple[Cell, ...]]":
    from facemark.anatomy.landmarks import Status
    from facemark.geometry.depths import measure_depths

    feet = landmarks.observed(landmarks.codes)
    found = measure_depths(scan, feet)
    tally = f"{found.blanks.count(None)} of {len(feet)} landmarks have a depth."
    say(" ".join([f"{scan.name}: {tally}", *scan.notes, *landmarks.notes]))
    for row, (code, blank) in enumerate(zip(landmarks.codes, found.blanks, strict=True)):
        status = Status.MISSING if blank else landmarks.statuses[row]
        yield (
            *(scan.name, code, found.depths_mm[row].round(2), str(status)),
            found.shortest_mm[row].round(2),
            *(*found.skin[row].round(3), *feet[row].round(3), scan.frame or "", str(scan.unit)),
            str(blank or " ".join([*scan.notes, *landmarks.notes])),
        )
