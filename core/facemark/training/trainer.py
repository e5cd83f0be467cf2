"""The one trainer: it makes the shipped models and users' own."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from facemark.placing.card import Card
from facemark.placing.devices import CPU, FELL_BACK, is_full_gpu, torch_device
from facemark.placing.model import Model
from facemark.placing.model_file import load_model, save_model
from facemark.placing.options import Device
from facemark.training.calibration import calibrated, try_on
from facemark.training.checkpoint import RoundReport, RunState, checkpoint_path, run_state
from facemark.training.dataset import Dataset, Example, Guard, count_specimens
from facemark.training.inheritance import plasticity
from facemark.training.loop import Loop, falling_pace
from facemark.training.preparation import Prepared, prepare
from facemark.training.scoring import score
from facemark.training.split import held_out
from facemark.training.view_pool import ViewPool
from facemark.words import counted

_ROUND_SECONDS = 20.0  # between checkpoints
_COOLING_SECONDS = 3.0  # at the lowest pace, after an early stop
_SAMPLING_SHARE = 0.3  # of the budget, at most


@dataclass(frozen=True)
class Settings:
    minutes: float
    card: Card
    base: str | Path | None = None  # the model to fine-tune
    resume: bool = False
    seed: int = 0
    device: Device = Device.AUTO
    # When the budget began to run. With None, it runs only once every scan has been read.
    started: float | None = field(default_factory=time.monotonic)
    held_out: int | None = None  # how many specimens; None for the usual number
    judged: tuple[str, ...] | None = None  # those examples' names, if the caller has drawn them
    fingerprint: str = ""  # kept in the checkpoint, by which a caller knows the run again
    first_round_seconds: float = _ROUND_SECONDS  # rounds double from there
    stopping: Callable[[], bool] = lambda: False  # whether to finish before the budget is spent


def train(
    dataset: Dataset,
    path: Path,
    settings: Settings,
    report: Callable[[RoundReport], None] = lambda _: None,
    guard: Guard = nullcontext,
) -> Model:
    """Train until the budget is spent, then write the model to `path` and return it."""
    device, checkpoint = torch_device(settings.device), checkpoint_path(path)
    run, base = _starting_point(checkpoint, dataset.examples, settings)
    torch.manual_seed(run.seed)
    prepared = _prepared(dataset, settings, run, base, guard)
    run = replace(run, held_out=tuple(specimen.name for specimen in prepared.held_out))
    from_model = {example.name: example.from_model for example in dataset.examples}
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
        losses = {name: _number(stage.loss) for name, stage in loop.stages.items()}
        error_mm = _held_out_mm(prepared, from_model)
        report(RoundReport(run.spent_seconds, run.budget_seconds, losses, error_mm))

    tested = count_specimens(each for each in dataset.examples if each.name in (run.held_out or ()))
    model = calibrated(model, prepared.training, prepared.held_out, from_model, tested)
    summary = _summary(prepared, dataset, run, device) + f" {FELL_BACK}" * fell_back
    save_model(replace(model, card=replace(model.card, training=summary)), path)
    checkpoint.unlink()
    return load_model(path, settings.device)


def _starting_point(
    checkpoint: Path, examples: Sequence[Example], settings: Settings
) -> tuple[RunState, Model | None]:
    if settings.resume:
        return run_state(checkpoint), load_model(checkpoint, Device.CPU)
    base = load_model(settings.base, Device.CPU) if settings.base else None
    freedom = plasticity(base, examples) if base else 1
    seconds = 60 * settings.minutes
    return RunState(seconds, 0, freedom, settings.seed, settings.judged, settings.fingerprint), base


def _prepared(
    dataset: Dataset, settings: Settings, run: RunState, base: Model | None, guard: Guard
) -> Prepared:
    def split(examples: Sequence[Example]) -> Collection[str]:
        is_new = run.held_out is None
        return held_out(examples, settings.held_out, run.seed) if is_new else run.held_out or ()

    card = base.card if base and settings.resume else _inherit_terms(settings.card, base)
    seconds = np.inf if settings.started is None else _SAMPLING_SHARE * run.budget_seconds
    deadline = time.monotonic() + seconds
    return prepare(dataset, card, base, deadline=deadline, guard=guard, split=split)


def _inherit_terms(card: Card, base: Model | None) -> Card:
    """A fine-tuned model owes its base's credit, and is bound by its terms."""
    if base is None:
        return card
    return replace(
        card,
        data=card.data or f"Fine-tuned from {base.card.name}. {base.card.data}".strip(),
        terms=card.terms or base.card.terms,
    )


def _held_out_mm(prepared: Prepared, from_model: Mapping[str, Collection[str]]) -> float | None:
    """On the first specimen with a label that no model placed, and on such labels alone."""
    for specimen in prepared.held_out:
        unscored = from_model[specimen.name]
        if np.isfinite(specimen.labels[:, 0]).sum() > len(unscored):
            return _number(score([try_on(specimen, prepared.model, unscored).outcome]).mean_mm)
    return None


def _number(value: float) -> float | None:
    return value if np.isfinite(value) else None


def _summary(prepared: Prepared, dataset: Dataset, run: RunState, device: torch.device) -> str:
    shape = prepared.model.shape
    mirroring = "with mirroring" if shape.symmetric else "without mirroring"
    sentences = [
        f"{run.budget_seconds / 60:g} minute{'s' * (run.budget_seconds != 60)} on {device.type}, "
        f"on {counted(len(prepared.training), 'specimen')} with "
        f"{counted(len(shape.mean), 'landmark')}, {mirroring}."
    ]
    if unread := len(dataset.examples) - len(prepared.training) - len(prepared.held_out):
        sentences.append(f"Faulty, too small, or not read in the time: {unread} more.")
    if dropped := [code for code in dataset.codes if code not in prepared.model.protocol.codes]:
        sentences.append(f"Never placed, so not learned: {', '.join(dropped)}.")
    return " ".join(sentences)
