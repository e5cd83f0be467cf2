"""`facemark train`"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facemark.cli.failures import Failures, say
from facemark.files import make_folder
from facemark.placing.options import Device

if TYPE_CHECKING:
    from facemark.training.trainer import Report

_MOST_MINUTES = 7 * 24 * 60


def train(
    folder: Annotated[Path, typer.Argument(help="Scans, each with a landmark file of its name.")],
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The model file.")],
    minutes: Annotated[
        float, typer.Option(min=0.05, max=_MOST_MINUTES, help="The time for everything.")
    ] = 30,
    base: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this model.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a stopped run, for the time it had left.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the split and the augmentation.")] = 0,
    device: Annotated[Device, typer.Option(help="Where the networks train.")] = Device.AUTO,
    protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take definitions from this shipped protocol."),
    ] = None,
) -> None:
    """Learn a folder's landmarks."""
    started = time.monotonic()
    from facemark.cli.labelled_folder import read_folder
    from facemark.formats.protocols import shipped_protocol
    from facemark.placing.card import Card
    from facemark.placing.library import describe_model
    from facemark.training import trainer

    known = describe_model(base).protocol if base else None
    known = shipped_protocol(protocol) if protocol else known
    failures = Failures()
    examples = read_folder(folder, known, failures)
    make_folder(output.parent)
    settings = trainer.Settings(
        minutes, Card(output.stem), known, base, resume, seed, device, started
    )
    model = trainer.train(examples, output, settings, _say_progress, failures.of)
    for paragraph in model.card.text().split("\n\n")[1:]:
        say(paragraph)
    failures.finish()


def _say_progress(report: "Report") -> None:
    losses = ", ".join(f"{stage} {loss:.3g}" for stage, loss in report.losses.items())
    error = "" if report.validation_mm is None else f"; held out {report.validation_mm:.3g} mm"
    spent, budget = report.spent_seconds / 60, report.budget_seconds / 60
    print(f"{spent:.1f} of {budget:g} min: {losses}{error}", flush=True)
