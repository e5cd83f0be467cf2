"""Learning a lab's own landmarks."""

from pathlib import Path

from facemark.anatomy.space import Unit
from facemark.api.arguments import choice, output_path
from facemark.app.training.folder import refuse_outputs_in
from facemark.app.training.job import TrainingJob
from facemark.placing.options import Device
from facemark.training.problems import Problem


def train(
    labelled: str | Path,
    output: str | Path,
    *,
    minutes: float = 30,
    base: str | Path | None = None,
    units: str | None = None,
    seed: int = 0,
    device: str = "auto",
) -> list[str]:
    """Train a model on a labelled folder or a study, as `facemark train` does, and write it.

    `base` is a model to fine-tune. Returns a sentence for each thing that the checks found.
    """
    job = TrainingJob(
        Path(labelled),
        output_path(output),
        minutes,
        str(base) if base else None,
        unit=choice(Unit, units) if units else None,
        seed=seed,
        device=choice(Device, device),
    )
    refuse_outputs_in(job.labelled, job.outputs, job.models)
    problems: list[Problem] = []
    job.run(problems.append)
    return [problem.sentence for problem in problems]
