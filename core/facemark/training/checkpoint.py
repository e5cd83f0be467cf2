"""Where a run of training stands: what its checkpoint remembers, and what it reports."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from facemark.errors import FacemarkError
from facemark.placing.library import reading_model


@dataclass(frozen=True)
class RunState:
    """What a checkpoint holds beside the model."""

    budget_seconds: float
    spent_seconds: float
    plasticity: float
    seed: int
    held_out: tuple[str, ...] | None = None  # by name; they must stay out when the run goes on
    fingerprint: str = ""  # of the inputs and settings


@dataclass(frozen=True)
class RoundReport:
    """One point of the curves."""

    spent_seconds: float
    budget_seconds: float
    losses: dict[str, float | None]  # by stage; None where it is not a number
    held_out_mm: float | None  # mean error on one specimen that is kept out


def checkpoint_path(model_path: Path) -> Path:
    return model_path.with_name(f"{model_path.name}.checkpoint")


def run_state(checkpoint: Path) -> RunState:
    if not checkpoint.is_file():
        raise FacemarkError(f"There is nothing to resume: {checkpoint.name} does not exist.")
    with reading_model(checkpoint) as header:
        return msgspec.convert(header["run"], RunState)
