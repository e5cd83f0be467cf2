"""Tasks for a worker. They import torch only once they run, so that a window can name them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from facemark.app.training.comparison import Comparison
from facemark.app.training.plan import TrainingPlan
from facemark.app.training.stored_run import StoredRun
from facemark.errors import FacemarkError
from facemark.placing.card import Card
from facemark.placing.library import reading_model
from facemark.placing.options import Device
from facemark.progress import Progress
from facemark.training.checkpoint import RoundReport, checkpoint_path
from facemark.training.dataset import Example, InMemory, count_specimens
from facemark.training.scoring import Outcome
from facemark.workers.messages import Channel

LEARNING = "Learning"  # the step of a run during which its budget is spent
_OUT_OF_MEMORY = (
    "Training ran out of memory. Close other programs and resume; if it happens again, "
    "discard the run and start one with fewer cases or on the processor."
)
_FIRST_ROUND_SECONDS = 3  # so that the curves begin at once


def complete_run(folder: Path, channel: Channel) -> None:
    """Take a stored run from wherever it stands to its comparison. Each round is an interim."""
    run = StoredRun(folder)
    if not (plan := run.plan()):
        raise FacemarkError("There is no training to resume.")
    with memory_explained():
        if not run.model.exists():
            _train(run, plan, channel)
        run.conclude(_compare(run, plan, channel))


def verify_model(path: Path, progress: Progress) -> None:
    """Fails unless the file is a finished model that loads."""
    from facemark.placing.model_file import load_model

    model = load_model(path, Device.CPU)
    with reading_model(path) as header:
        model.protocol.check()
        model.card.text()
        if header.get("run"):
            raise FacemarkError(f"{path.name} is the checkpoint of an unfinished training.")


@contextmanager
def memory_explained() -> Iterator[None]:
    """PyTorch has an exception for a full GPU, but only words for a full main memory."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or "memory" in str(error).lower():
            raise FacemarkError(_OUT_OF_MEMORY) from error
        raise


def _train(run: StoredRun, plan: TrainingPlan, channel: Channel) -> None:
    from facemark.training import trainer

    gc.enable()  # a worker collects only between tasks, and this one may take hours
    unread = {each.name for each in plan.dataset.examples}

    @contextmanager
    def reading(name: str) -> Iterator[None]:
        channel(1 - len(unread) / len(plan.dataset.examples), f"Reading {name}")
        yield
        unread.discard(name)
        if not unread:
            channel(0, LEARNING)

    def report(latest: RoundReport) -> None:
        run.extend_curve(latest)
        channel.interim(latest)

    settings = trainer.Settings(
        plan.minutes,
        Card(plan.name, labels=plan.labels),
        run.base if run.base.exists() else None,
        resume=checkpoint_path(run.model).exists(),
        device=plan.device,
        started=None,
        judged=tuple(each.name for each in plan.judged),
        first_round_seconds=_FIRST_ROUND_SECONDS,
        stopping=run.is_stopping,
    )
    trainer.train(plan.dataset, run.model, settings, report, reading)


def _compare(run: StoredRun, plan: TrainingPlan, progress: Progress) -> Comparison:
    from facemark.placing.model_file import load_model
    from facemark.training.evaluation import refused, try_example

    judged, codes = plan.judged, plan.dataset.codes
    models = [load_model(path, plan.device) for path in (run.model, run.base) if path.exists()]
    outcomes: tuple[list[Outcome], list[Outcome]] = [], []
    for done, example in enumerate(judged):
        progress(done / len(judged), f"Testing on {example.name}")
        scan = InMemory(example.source.read()[0])
        held = Example(example.name, scan, example.points, example.mm_per_unit)
        for model, results in zip(models, outcomes, strict=False):
            try:
                outcome = try_example(held, model)
            except FacemarkError:
                outcome = refused(held, model)
            results.append(outcome.reordered(model.protocol.codes, codes))
    from_model = np.array([[code in each.from_model for code in codes] for each in judged], bool)
    old_name = "".join(model.card.name for model in models[1:])
    new, old = map(tuple, outcomes)
    return Comparison(codes, from_model, new, old, old_name, count_specimens(judged))
