"""`facemark evaluate`"""

from dataclasses import asdict, astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facemark.cli.failures import Failures, prepare_output, say
from facemark.errors import FacemarkError
from facemark.placing.options import Device, Method

if TYPE_CHECKING:
    from facemark.training.evaluation import Score

_SHOWN = ("points", "mean_mm", "sd_mm", "median_mm", "p95_mm", "max_mm", "nme", "success_rate")


def evaluate(
    folder: Annotated[Path, typer.Argument(help="Scans, each with a landmark file of its name.")],
    model: Annotated[str, typer.Option(help="A shipped model's name, or a model file.")] = "skull",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV; a PNG plot is written beside it.")
    ] = None,
    method: Annotated[Method, typer.Option(help="All stages, or one network alone.")] = Method.FULL,
    success_mm: Annotated[float, typer.Option(min=0, help="The success rate's threshold.")] = 10,
    random_pose: Annotated[
        bool, typer.Option("--random-pose", help="Turn and move each scan at random first.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the random poses.")] = 0,
    device: Annotated[Device, typer.Option(help="Where the networks run.")] = Device.AUTO,
) -> None:
    """Score a model against a folder's landmarks."""
    import numpy as np

    from facemark.cli.labelled_folder import read_folder
    from facemark.placing.model_file import load_model
    from facemark.training.evaluation import score, try_example

    if output:
        prepare_output(output, sorted(folder.glob("*")), _require_csv)
    loaded, failures = load_model(model, device), Failures()
    rng = np.random.default_rng(seed) if random_pose else None
    outcomes = []
    for example in read_folder(folder, loaded.protocol, failures):
        with failures.of(example.name):
            outcomes.append(try_example(example, loaded, method, rng))
    if not outcomes:
        raise typer.Exit(1)

    codes, overall = loaded.protocol.codes, score(outcomes, success_mm)
    groups = {
        "landmark": [(code, score(outcomes, success_mm, row)) for row, code in enumerate(codes)],
        "specimen": [(outcome.specimen, score([outcome], success_mm)) for outcome in outcomes],
    }
    for kind, scores in groups.items():
        _print_table(kind, scores)
    ends = " and ".join(loaded.protocol.span or ["the two landmarks furthest apart"])
    say(f"All {len(outcomes)} specimens (success within {success_mm:g} mm, NME between {ends}):")
    for name, value in asdict(overall).items():
        say(f"  {name:20}{value:.4g}")
    if output:
        from facemark.training.evaluation_plot import save_plot

        _write_csv({"all": [("all", overall)], **groups}, output)
        save_plot(outcomes, codes, output.with_suffix(".png"))
    failures.finish()


def _require_csv(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise FacemarkError(f"{path.name} must end in .csv.")


def _print_table(kind: str, scores: list[tuple[str, "Score"]]) -> None:
    width = max(len(kind), *(len(name) for name, _ in scores))
    say(f"{kind:{width}} " + " ".join(f"{column:>9}" for column in _SHOWN))
    for name, score in scores:
        say(f"{name:{width}} " + " ".join(f"{getattr(score, each):9.3g}" for each in _SHOWN))
    say("")


def _write_csv(groups: dict[str, list[tuple[str, "Score"]]], path: Path) -> None:
    from facemark.formats.spreadsheet import write_table
    from facemark.training.evaluation import Score

    header = ("by", "name", *(field.name for field in fields(Score)))
    rows = [(kind, name, *astuple(each)) for kind in groups for name, each in groups[kind]]
    write_table([header, *rows], path, "Scores")
