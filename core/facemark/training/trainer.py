"""The one trainer: it makes the shipped models and users' own."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError
from facemark.placing.card import Card
from facemark.placing.devices import CPU, FELL_BACK, is_full_gpu, torch_device
from facemark.placing.library import reading_model
from facemark.placing.model import Model
from facemark.placing.model_file import load_model, save_model
from facemark.placing.options import Device
from facemark.training.calibration import calibrated, try_on
from facemark.training.examples import Example, Guard
from facemark.training.inheritance import plasticity
from facemark.training.loop import Loop, falling_pace
from facemark.training.preparation import Prepared, prepare
from facemark.training.view_pool import ViewPool

_ROUND_SECONDS = 20.0  # between checkpoints
_COOLING_SECONDS = 3.0  # at the lowest pace, after an early stop
_READING_SHARE = 0.4  # of the budget, at most


@dataclass(frozen=True)
class Settings:
    minutes: float
    card: Card
    protocol: Protocol | None = None  # lends names and definitions to the files' landmarks
    base: str | Path | None = None  # the model to fine-tune
    resume: bool = False
    seed: int = 0
    device: Device = Device.AUTO
    # When the budget began to run. With None, it runs only once every scan has been read.
    started: float | None = field(default_factory=time.monotonic)
    held_out: Collection[str] | None = None  # by name; None leaves the choice to the trainer
    cautious: bool = False  # the held-out labels are too weak to justify narrow uncertainties
    first_round_seconds: float = _ROUND_SECONDS  # rounds double from there
    stopping: Callable[[], bool] = lambda: False  # whether to finish before the budget is spent


@dataclass(frozen=True)
class Run:
    """What a checkpoint remembers beside the model."""

    budget_seconds: float
    spent_seconds: float
    plasticity: float
    seed: int


@dataclass(frozen=True)
class Report:
    spent_seconds: float
    budget_seconds: float
    losses: dict[str, float]  # by stage
    validation_mm: float | None  # mean error on a held-out specimen


def checkpoint_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.checkpoint")


def train(
    examples: Sequence[Example],
    path: Path,
    settings: Settings,
    report: Callable[[Report], None] = lambda _: None,
    guard: Guard = nullcontext,
) -> Model:
    """Train until the budget is spent, then write the model to `path` and return it."""
    device, checkpoint = torch_device(settings.device), checkpoint_path(path)
    run, base = _starting_point(checkpoint, examples, settings)
    torch.manual_seed(run.seed)
    card = base.card if base and settings.resume else _inherit_terms(settings.card, base)
    reading_ends = time.monotonic() + _READING_SHARE * run.budget_seconds
    if settings.started is None:
        reading_ends = np.inf
    prepared = prepare(
        examples, card, settings.protocol, base, run.seed, reading_ends, guard, settings.held_out
    )
    model, seed = prepared.model, [run.seed, int(run.spent_seconds)]

    def loop_on(device: torch.device) -> Loop:
        pool = ViewPool(prepared.training, model.shape, device)
        return Loop(model.networks.to(device), pool, seed, run.plasticity)

    learning_starts = time.monotonic() - run.spent_seconds
    began = learning_starts if settings.started is None else settings.started - run.spent_seconds
    closing_seconds = 4 + 1.5 * len(prepared.held_out)  # to calibrate, save and exit
    learning_ends = began + run.budget_seconds - closing_seconds

    def pace() -> float:
        span = max(learning_ends - learning_starts, 1e-3)
        return falling_pace((time.monotonic() - learning_starts) / span)

    run = replace(run, spent_seconds=time.monotonic() - began)
    save_model(model, checkpoint, asdict(run))  # an unwritable folder shows now, not at the end
    round_seconds, loop, fell_back = settings.first_round_seconds, None, False
    while True:
        if settings.stopping():
            learning_ends = min(learning_ends, time.monotonic() + _COOLING_SECONDS)
            run = replace(run, budget_seconds=6 * round((learning_ends - began) / 6))
        try:
            loop = loop or loop_on(device)
            loop.run_round(np.clip(learning_ends - time.monotonic(), 0.1, round_seconds), pace)
        except RuntimeError as error:
            if fell_back or not is_full_gpu(error):
                raise
            device, loop, fell_back = CPU, None, True
            continue
        round_seconds = min(2 * round_seconds, _ROUND_SECONDS)
        run = replace(run, spent_seconds=time.monotonic() - began)
        save_model(model, checkpoint, asdict(run))
        if time.monotonic() > learning_ends - 1:
            break
        losses = {name: stage.loss for name, stage in loop.stages.items()}
        report(Report(run.spent_seconds, run.budget_seconds, losses, _validation_mm(prepared)))

    model = calibrated(model, prepared.training, prepared.held_out, settings.cautious)
    summary = _summary(prepared, examples, run, device) + f" {FELL_BACK}" * fell_back
    save_model(replace(model, card=replace(model.card, training=summary)), path)
    checkpoint.unlink()
    return load_model(path, settings.device)


def _starting_point(
    checkpoint: Path, examples: Sequence[Example], settings: Settings
) -> tuple[Run, Model | None]:
    if settings.resume:
        if not checkpoint.is_file():
            raise FacemarkError(f"There is nothing to resume: {checkpoint.name} does not exist.")
        with reading_model(checkpoint) as header:
            return Run(**header["run"]), load_model(checkpoint, Device.CPU)
    base = load_model(settings.base, Device.CPU) if settings.base else None
    return Run(
        60 * settings.minutes, 0, plasticity(base, examples) if base else 1, settings.seed
    ), base


def _inherit_terms(card: Card, base: Model | None) -> Card:
    """A fine-tuned model owes its base's credit, and is bound by its terms."""
    if base is None:
        return card
    return replace(
        card,
        data=card.data or f"Fine-tuned from {base.card.name}. {base.card.data}".strip(),
        terms=card.terms or base.card.terms,
    )


def _validation_mm(prepared: Prepared) -> float | None:
    for specimen in prepared.held_out[:1]:
        errors = try_on(specimen, prepared.model).errors_mm
        if np.isfinite(errors).any():
            return float(np.nanmean(errors))
    return None


def _summary(
    prepared: Prepared, examples: Sequence[Example], run: Run, device: torch.device
) -> str:
    shape = prepared.model.shape
    mirroring = "with mirroring" if shape.symmetric else "without mirroring"
    sentences = [
        f"{run.budget_seconds / 60:g} minutes on {device.type}, on {len(prepared.training)} "
        f"specimens with {len(shape.mean)} landmarks, {mirroring}."
    ]
    if unread := len(examples) - len(prepared.training) - len(prepared.held_out):
        sentences.append(
            f"{unread} more had no landmarks, were faulty or could not be read in the time."
        )
    named = dict.fromkeys(code for example in examples for code in example.labels.codes)
    if dropped := [code for code in named if code not in prepared.model.protocol.codes]:
        sentences.append(f"Never placed, so not learned: {', '.join(dropped)}.")
    return " ".join(sentences)
