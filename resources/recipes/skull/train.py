"""Train the skull model on from an earlier one. Run it again to go on, with new labels if need be.

Unlike fine-tuning, this lets every weight change and fits the shape model afresh. A layer that the
earlier model lacks starts from nothing.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from facemark.app.training.from_folder import read_folder
from facemark.formats.protocols import shipped_protocol
from facemark.networks.refiner import RefinerConfig
from facemark.placing.model import Architecture, Model, Networks
from facemark.placing.model_file import load_model, save_model
from facemark.training.calibration import calibrated
from facemark.training.checkpoint import RunState, checkpoint_path, run_state
from facemark.training.inheritance import onto_base
from facemark.training.shape_fitting import fit_shape_model
from facemark.training.specimens import TrainingSpecimen, align, read_specimens
from facemark.training.view_pool import ViewPool
from recipes.learning import Schedule, learn, with_weights
from recipes.skull.bone import cached
from recipes.skull.cases import recipe_arguments
from recipes.skull.lookalikes import lookalikes

REFINER = RefinerConfig(looks=(1, 1, 4))  # more make points steadier, but no more accurate
# The same in every run. Cases that were made from one of these crania stay out with it.
HELD_OUT = (
    *("c008", "c034", "c043", "c058", "c089", "t018", "t034", "t073", "t099", "dry-0", "jaw-2"),
    *("c002", "c030", "t000", "t010", "t014"),
)
SCHEDULE: Schedule = {
    "refiner": (14, 2e-3),
    "voter": (3, 2.5e-3),
    "heatmap": (9.5, 6e-3),
    "regressor": (1.5, 3e-3),
}
PAPERS: Schedule = {"heatmap": (25, 6e-3), "regressor": (7, 3e-3)}


def split_specimens(
    folder: Path, work: Path, base: Model
) -> tuple[list[TrainingSpecimen], list[TrainingSpecimen]]:
    """Those to train on and those held out. Delete WORK/specimens when the folder changes."""

    def read() -> list[TrainingSpecimen]:
        examples = read_folder(folder, base.protocol)
        return read_specimens(examples, base.protocol.codes, base.shape.size_mm)[0]

    rows = np.arange(len(base.protocol.codes))
    specimens = onto_base(align(cached(work / "specimens", read)), base, rows)
    held_out = [each for each in specimens if each.name.removeprefix("whole-") in HELD_OUT]
    return [each for each in specimens if each not in held_out], held_out


def renewed(base: Model) -> Model:
    """Today's architecture, with whatever weights of `base` suit it."""
    networks = Networks(len(base.shape.mean), Architecture(refiner=REFINER))
    return replace(base, networks=with_weights(networks, base.networks))


def refitted(base: Model, training: list[TrainingSpecimen]) -> Model:
    shape = fit_shape_model(training, base.shape.size_mm, symmetric=True)
    # The refiner has learned each pair as one, so the pairs must stay.
    shape = replace(shape, partners=base.shape.partners)
    return Model(shipped_protocol("skull"), shape, base.networks, base.card)


def main() -> None:
    parser = recipe_arguments(__doc__)
    parser.add_argument("folder", type=Path, help="the training folder")
    parser.add_argument("--base", default="skull")
    parser.add_argument("--minutes", type=float, default=66)
    parser.add_argument("--papers", action="store_true", help="train only the papers' two networks")
    arguments = parser.parse_args()
    path = arguments.work / "skull.safetensors"
    checkpoint = checkpoint_path(path)
    spent = run_state(checkpoint).spent_seconds if checkpoint.exists() else 0
    base = load_model(checkpoint if spent else arguments.base, "cpu")
    training, held_out = split_specimens(arguments.folder, arguments.work, base)
    model, minutes = renewed(base), f"{arguments.minutes:g} minutes"
    if arguments.papers:
        schedule = PAPERS
        summary = f"{base.card.training} The two papers' networks then had {minutes} more."
    else:
        model, schedule = refitted(model, training), SCHEDULE
        summary = (
            f"{minutes} on one core, on {len(training)} specimens. The pose network and the "
            "refiner went on from those of an earlier model."
        )
    run = RunState(60 * arguments.minutes, spent, 1, 0)
    if run.spent_seconds < run.budget_seconds:
        pool = ViewPool(training, model.shape)
        find_lookalikes = partial(lookalikes, arguments.data, base)
        pool.lookalikes = cached(arguments.work / "lookalikes", find_lookalikes)
        learn(model, pool, schedule, run, checkpoint)
    model = calibrated(model, training, held_out)
    save_model(replace(model, card=replace(model.card, training=summary)), path)


if __name__ == "__main__":
    main()
