"""Taking a run from wherever it stands to its verdict."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.scan import Scan
from facemark.cli.child import Json
from facemark.errors import FacemarkError
from facemark.placing.card import Card
from facemark.placing.library import reading_model
from facemark.placing.model import Model
from facemark.placing.model_file import load_model
from facemark.placing.options import Device
from facemark.placing.pipeline import place
from facemark.progress import Progress
from facemark.study.trainer.run import LEARNING, Plan, Run, Sample, kept_out
from facemark.study.trainer.verdict import NOT_FOUND, Verdict
from facemark.training import trainer
from facemark.training.checkpoint import RoundReport
from facemark.training.dataset import Dataset, Example

_OUT_OF_MEMORY = (
    "Training ran out of memory. Close other programs and resume; if it happens again, "
    "discard the run and start one with fewer cases or on the processor."
)
_FIRST_ROUND_SECONDS = 3  # so that the curves begin at once


def teach(request: Json, progress: Progress) -> Json:
    """Takes {"folder"}, and leaves its results there."""
    run = Run(Path(request["folder"]))
    if not (plan := run.plan()):
        raise FacemarkError("There is no training to resume.")
    with memory_explained():
        if not run.model.exists():
            _train(run, plan, progress)
        run.conclude(_judge(run, plan, progress))
    return {}


def verify(request: Json, progress: Progress) -> Json:
    """Takes {"model"}, and fails unless that is a finished model which loads."""
    path = Path(request["model"])
    model = load_model(path, Device.CPU)
    with reading_model(path) as header:
        model.protocol.check()
        model.card.text()
        if header.get("run"):
            raise FacemarkError(f"{path.name} is the checkpoint of an unfinished training.")
    return {}


@contextmanager
def memory_explained() -> Iterator[None]:
    """PyTorch has an exception for a full GPU, but only words for a full main memory."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or "memory" in str(error).lower():
            raise FacemarkError(_OUT_OF_MEMORY) from error
        raise


def _train(run: Run, plan: Plan, progress: Progress) -> None:
    protocol, specimens = plan.dataset.protocol, plan.dataset.specimens
    judged = kept_out(plan.dataset)

    def report(state: RoundReport) -> None:
        losses = {name: loss or 0.0 for name, loss in state.losses.items()}
        run.extend_curve(Sample(state.spent_seconds, losses, state.held_out_mm))
        progress(state.spent_seconds / state.budget_seconds, LEARNING)

    examples = tuple(
        Example(
            s.name,
            s.source,
            {code: s.points.get(code) for code in protocol.codes},
            s.mm_per_unit,
            frozenset(s.points if s.confirmed else ()),
        )
        for s in specimens
    )
    settings = trainer.Settings(
        plan.minutes,
        Card(plan.name, labels=plan.labels),
        run.base if run.base.exists() else None,
        resume=trainer.checkpoint_path(run.model).exists(),
        device=plan.device,
        started=None,
        held_out=len(judged),
        first_round_seconds=_FIRST_ROUND_SECONDS,
        stopping=run.is_stopping,
    )
    trainer.train(Dataset(examples, protocol), run.model, settings, report)


def _judge(run: Run, plan: Plan, progress: Progress) -> Verdict:
    names, codes = kept_out(plan.dataset), plan.dataset.protocol.codes
    specimens = {each.name: each for each in plan.dataset.specimens}
    models = [load_model(path, plan.device) for path in (run.model, run.base) if path.exists()]
    errors = np.full((2, len(names), len(codes)), np.nan)
    for row, name in enumerate(names):
        progress(row / len(names), f"Judging on {name}")
        specimen = specimens[name]
        scan = specimen.in_millimetres(specimen.source.read()[0])
        for which, model in enumerate(models):
            errors[which, row] = _errors_mm(model, scan, specimen.landmarks_mm(codes))
    return Verdict(
        tuple(names), codes, errors[0], errors[1], "".join(m.card.name for m in models[1:])
    )


def _errors_mm(model: Model, scan: Scan, labels: LandmarkSet) -> np.ndarray:
    """(L,) as a Verdict holds them."""
    try:
        placed = place(scan, model).landmarks.observed(labels.codes)
    except FacemarkError:  # the model refuses the scan
        placed = np.full_like(labels.positions, np.nan)
    errors = np.nan_to_num(np.linalg.norm(placed - labels.positions, axis=1), nan=NOT_FOUND)
    asked = np.isfinite(labels.positions[:, 0]) & np.isin(labels.codes, model.protocol.codes)
    return np.where(asked, errors, np.nan)
