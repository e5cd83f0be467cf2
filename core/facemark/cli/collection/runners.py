"""Where jobs run. A runner yields each job with its outcome as soon as it has one."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import wait

from facemark.cli.collection.job import Job, Outcome
from facemark.cli.collection.process import CRASHED, Process
from facemark.cli.failures import cause_of
from facemark.errors import FacemarkError

Work = Callable[[Job], Outcome]
Outcomes = Generator[tuple[Job, Outcome], None, None]
Runner = Callable[[Work, Sequence[Job]], Outcomes]

SCANS_A_PROCESS = 50  # a fresh process gives back whatever native libraries have leaked


def in_processes(count: int) -> Runner:
    def run(work: Work, jobs: Sequence[Job]) -> Outcomes:
        waiting, width = deque(jobs), min(count, len(jobs))
        running: dict[Process, Job] = {}
        if width > 1:  # NumPy reads this as a child starts, before any code of ours runs there
            os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // width)))

        def feed(process: Process | None) -> None:
            if process and not (waiting and process.alive and process.calls < SCANS_A_PROCESS):
                process.close()
                process = None
            if waiting:
                process = process or Process()
                running[process] = waiting.popleft()
                process.begin(work, running[process])

        try:
            for _ in range(width):
                feed(None)
            while running:
                ready = wait([process.pipe for process in running])
                process = next(each for each in running if each.pipe in ready)
                try:
                    outcome = process.result()
                except FacemarkError as error:
                    outcome = Outcome(failure=str(error))
                job = running.pop(process)
                feed(process)
                yield job, outcome
        finally:
            for process in running:
                process.close()

    return run


def on_cluster(address: str) -> Runner:
    """Workers need the same Facemark, and the scans at the same paths."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise FacemarkError(
            '--cluster needs Dask: run pip install ".[cluster]" in the Facemark folder.'
        ) from error

    def run(work: Work, jobs: Sequence[Job]) -> Outcomes:
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FacemarkError(f"No Dask scheduler answers at {address}.") from error
        with client:
            suspects = []
            for job, outcome in gather(client, work, jobs):
                if outcome.failure == CRASHED:
                    suspects.append(job)
                else:
                    yield job, outcome
            for job in suspects:  # Dask blames all that a dead worker held, so try each alone
                yield from gather(client, work, [job])

    def gather(client: Client, work: Work, jobs: Sequence[Job]) -> Outcomes:
        job_of = dict(zip(client.map(work, jobs, pure=False), jobs, strict=True))
        for future in as_completed(job_of, loop=client.loop):
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome(failure=CRASHED)
            except Exception as error:
                outcome = Outcome(failure=cause_of(error))
            yield job_of.pop(future), outcome

    return run
