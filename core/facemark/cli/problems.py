"""How `train` and `evaluate` tell what their checks found, and guard the folder that they read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.cli.failures import Failures, prepare_output, say, wrong_call
from facemark.errors import FacemarkError

if TYPE_CHECKING:
    from facemark.training.problems import Problem


def tell(problem: "Problem", failures: Failures) -> None:
    """A specimen that is left out is a failed input. All else goes to standard output."""
    from facemark.training.problems import Remedy

    text = problem.text + " It is left out." * (problem.remedy is Remedy.LEAVE_OUT)
    if problem.costs_the_specimen:
        failures.add(problem.specimen, text)
    else:
        subject = ", ".join(filter(None, (problem.specimen, *problem.codes)))
        say(f"{subject}: {text}" if subject else text)


def prepare_outputs(
    outputs: Sequence[Path],
    labelled: Path,
    models: Sequence[Path],
    check_ending: Callable[[Path], object] = lambda _: None,
) -> None:
    from facemark.app.training.folder import inputs_in, would_join

    output, *also = outputs
    is_folder = labelled.is_dir()
    with wrong_call("--output"):
        if is_folder and not output.exists() and would_join(labelled, output):
            raise FacemarkError(f"{output.name} would be taken for an input of {labelled.name}.")
    inputs = inputs_in(labelled) if is_folder else [labelled]
    prepare_output(output, [*inputs, *models], check_ending, also)
