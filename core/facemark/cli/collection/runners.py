"""Where jobs run. A runner yields each job with its outcome as soon as it has one."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection

from facemark.cli.collection.job import Job, Outcome
from facemark.cli.failures import cause_of
from facemark.errors import FacemarkError

Work = Callable[[Job], Outcome]
Outcomes = Generator[tuple[Job, Outcome], None, None]
Runner = Callable[[Work, Sequence[Job]], Outcomes]

SCANS_A_PROCESS = 50  # a fresh process gives back whatever native libraries have leaked
CRASHED = "The process working on it crashed or ran out of memory."


def in_processes(count: int) -> Runner:
    """Each process is a pool of its own, so that a crash costs only the scan that caused it."""

    def run(work: Work, jobs: Sequence[Job]) -> Outcomes:
        waiting = deque(jobs)
        width = min(count, len(jobs))
        threads = max(1, (os.cpu_count() or 1) // width) if width > 1 else None
        context = multiprocessing.get_context("spawn")
        lifeline, held_end = context.Pipe(duplex=False)
        running: dict[Future[Outcome], tuple[Job, ProcessPoolExecutor]] = {}

        def new_pool() -> ProcessPoolExecutor:
            return ProcessPoolExecutor(
                1, context, _prepare_child, (lifeline, threads), max_tasks_per_child=SCANS_A_PROCESS
            )

        def feed(pool: ProcessPoolExecutor) -> None:
            if not waiting:
                pool.shutdown()
                return
            try:
                future = pool.submit(work, waiting[0])
            except BrokenProcessPool:
                pool.shutdown()
                feed(new_pool())
            else:
                running[future] = (waiting.popleft(), pool)

        with lifeline, held_end:
            for _ in range(width):
                feed(new_pool())
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job, pool = running.pop(future)
                    yield job, Outcome(failure=CRASHED) if future.exception() else future.result()
                    feed(pool)

    return run


def _prepare_child(lifeline: Connection, threads: int | None) -> None:
    def follow_parent() -> None:
        try:
            lifeline.poll(None)  # nothing is ever sent: this ends when the parent lets go or dies
        finally:
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    if threads:
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))  # read when torch is imported
    # Native libraries print warnings, but standard error holds one line a failed input.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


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
