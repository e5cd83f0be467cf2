"""`facemark train`"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facemark.anatomy.space import Unit
from facemark.cli.failures import Failures, say
from facemark.cli.options import VoxelSizeOption, voxel_size_in
from facemark.cli.problems import prepare_outputs, tell
from facemark.placing.options import MOST_MINUTES, Device

if TYPE_CHECKING:
    from facemark.training.checkpoint import RoundReport


def train(
    folder: Annotated[
        Path, typer.Argument(help="Scans, each with a landmark file of its name; or a study.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The model file.")],
    minutes: Annotated[
        float, typer.Option(min=0.05, max=MOST_MINUTES, help="The time for everything.")
    ] = 30,
    base: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this model.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a stopped run, whatever its settings were.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the split and the augmentation.")] = 0,
    device: Annotated[Device, typer.Option(help="Where the networks train.")] = Device.AUTO,
    protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take definitions from this shipped protocol."),
    ] = None,
    units: Annotated[
        Unit | None, typer.Option(help="The unit of meshes that state none.", case_sensitive=False)
    ] = None,
    voxel_size: VoxelSizeOption = None,
    hold_out: Annotated[
        int | None, typer.Option(min=0, help="How many specimens to keep out of training.")
    ] = None,
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="Train also on labels that the checks doubt.")
    ] = False,
) -> None:
    """Learn a folder's landmarks. Repeating a run that was cut off goes on with it."""
    started = time.monotonic()
    from facemark.app.training.job import TrainingJob

    training = TrainingJob(
        folder,
        output,
        minutes=minutes,
        base=base,
        protocol=protocol,
        unit=units,
        voxel_size=voxel_size_in(voxel_size),
        seed=seed,
        held_out=hold_out,
        keep_all=keep_all,
        device=device,
        resume=resume,
    )
    prepare_outputs(training.outputs, folder, training.models)
    failures = Failures()
    model = training.run(lambda found: tell(found, failures), _say_progress, failures.of, started)
    for paragraph in model.card.text().split("\n\n")[1:]:
        say(paragraph)
    failures.finish()


def _say_progress(report: "RoundReport") -> None:
    losses = ", ".join(f"{stage} {loss:.3g}" for stage, loss in report.losses.items() if loss)
    error = "" if report.held_out_mm is None else f"; held out {report.held_out_mm:.3g} mm"
    spent, budget = report.spent_seconds / 60, report.budget_seconds / 60
    print(f"{spent:.1f} of {budget:g} min: {losses}{error}", flush=True)
