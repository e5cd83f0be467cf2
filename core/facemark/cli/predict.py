"""`facemark predict`"""

from pathlib import Path
from typing import Annotated

import typer

from facemark.anatomy.space import Unit
from facemark.cli.failures import Failures, prepare_output, say
from facemark.files import make_folder
from facemark.placing.options import Device, Method


def predict(
    scans: Annotated[
        list[Path],
        typer.Argument(help="Meshes, point clouds, volumes or DICOM folders.", readable=False),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Its ending chooses the format.")],
    model: Annotated[str, typer.Option(help="A shipped model's name, or a model file.")] = "skull",
    method: Annotated[Method, typer.Option(help="All stages, or one network alone.")] = Method.FULL,
    units: Annotated[
        Unit | None, typer.Option(case_sensitive=False, help="The unit of meshes.")
    ] = None,
    series: Annotated[str | None, typer.Option(metavar="UID", help="The DICOM series.")] = None,
    device: Annotated[Device, typer.Option(help="Where the networks run.")] = Device.AUTO,
    jobs: Annotated[int, typer.Option(min=1, help="How many scans to work on at once.")] = 1,
    pictures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write a picture of each result there.")
    ] = None,
    resume: Annotated[
        bool, typer.Option(help="Keep what an unfinished run of the same command has done.")
    ] = True,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Place a model's landmarks on scans."""
    from facemark.cli.collection import runners
    from facemark.cli.collection.job import Settings, jobs_for
    from facemark.cli.collection.journal import Journal
    from facemark.cli.collection.run import run_collection
    from facemark.formats.landmarks.table import output_format, write_landmarks
    from facemark.placing.library import describe_model, model_path

    prepare_output(output, scans, output_format)
    if pictures:
        make_folder(pictures)
    info = describe_model(model)
    shipped_or_file = model if model_path(model) != Path(model) else str(Path(model).resolve())
    settings = Settings(
        shipped_or_file, info.checksum, info.protocol.layer, method, units, series, device
    )
    runner = runners.on_cluster(cluster) if cluster else runners.in_processes(jobs)

    failures, journal = Failures(), Journal(output)
    if not resume:
        journal.discard()
    sets = run_collection(jobs_for(scans, settings, pictures), runner, journal, failures)
    if sets:
        for note in write_landmarks(sets, output):
            say(note)
    if not (failures.count and sets):  # kept after a failure, so that mending one scan redoes one
        journal.discard()
    failures.finish()
