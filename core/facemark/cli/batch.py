"""Running a batch to its end, with a progress bar."""

from collections.abc import Sequence
from contextlib import closing

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.app.batch.job import Job, run_job
from facemark.app.batch.journal import Journal
from facemark.app.batch.runners import Runner
from facemark.cli.failures import Failures, say


def run_batch(
    jobs: Sequence[Job], runner: Runner, journal: Journal, failures: Failures
) -> list[LandmarkSet]:
    """The landmarks of every scan that could be done, in the order of `jobs`."""
    results = {job: journal.recall(job) for job in jobs}
    waiting = [job for job in jobs if results[job] is None]
    if kept := len(jobs) - len(waiting):
        say(f"Resuming: {kept} of {len(jobs)} scans were done by an earlier run.")

    console = Console()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stderr=Console(stderr=True).is_terminal,  # failures still reach a log file
    )
    with bar, closing(runner(run_job, waiting)) as outcomes:
        task = bar.add_task("Placing", total=len(jobs), completed=kept)
        for job, outcome in outcomes:
            if landmarks := outcome.landmarks:
                results[job] = landmarks
                journal.keep(job, landmarks)
                say(f"{job.specimen}: {' '.join([tally(landmarks), *landmarks.notes])}")
            if outcome.failure:
                failures.add(_input_name(job), outcome.failure)
            bar.advance(task)
    return [landmarks for landmarks in results.values() if landmarks]


def tally(landmarks: LandmarkSet) -> str:
    counts = ((landmarks.statuses.count(status), status) for status in Status)
    return ", ".join(f"{count} {status}" for count, status in counts if count) + "."


def _input_name(job: Job) -> str:
    """The file's name, and the numbered specimen name where another input shares it."""
    name = job.scan.name
    return name if name.startswith(job.specimen) else f"{name} ({job.specimen})"
