"""How `train` and `evaluate` tell what their checks found, and guard the folder that they read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.cli.failures import Failures, prepare_output, say, wrong_call

if TYPE_CHECKING:
    from facemark.training.problems import Problem


def tell(problem: "Problem", failures: Failures) -> None:
    """A specimen that is left out is a failed input. All else goes to standard output."""
    if problem.costs_the_specimen:
        failures.add(problem.specimen, problem.finding)
    else:
        say(problem.sentence)


def prepare_outputs(
    outputs: Sequence[Path],
    labelled: Path,
    models: Sequence[Path],
    check_ending: Callable[[Path], object] = lambda _: None,
) -> None:
    from facemark.app.training.folder import refuse_outputs_in

    with wrong_call("--output"):
        refuse_outputs_in(labelled, outputs, models)
    prepare_output(outputs[0], [], check_ending)
