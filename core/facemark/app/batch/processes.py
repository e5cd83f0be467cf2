"""The processes of a batch. Importing this loads no large library, so they can start at once.

Each process that runs jobs has a child of its own that places. Importing torch takes as long as
reading a CT, and so the two are done at the same time.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from facemark.errors import FacemarkError
from facemark.placing.options import Device
from facemark.progress import Progress, silent
from facemark.workers.messages import T
from facemark.workers.worker import Worker

if TYPE_CHECKING:
    from facemark.placing.model import Model

_placer = Worker()


@contextmanager
def job_processes(count: int, model: str, device: Device) -> Iterator[list[Worker]]:
    threads = max(1, (os.cpu_count() or 1) // count) if count > 1 else None
    first_task = partial(_start_placer, model, device)
    workers = [Worker(threads=threads, first_task=first_task) for _ in range(count)]
    try:
        for worker in workers:
            worker.start()
        yield workers
    finally:
        for worker in workers:
            worker.close()


def in_placer(task: Callable[[Progress], T]) -> T:
    """A process that has no placer, as on a cluster, does the task itself."""
    return _placer.call(task) if _placer.pid else task(silent)


def loaded_model(name_or_path: str, device: Device, checksum: str) -> "Model":
    from facemark.app.landmarking import kept_model
    from facemark.placing.library import model_path

    model = kept_model(model_path(name_or_path).resolve(), device, checksum)
    if model.checksum != checksum:
        raise FacemarkError("The model file is not the one that the run started with.")
    return model


def _start_placer(model: str, device: Device, _: Progress) -> None:
    _placer.first_task = partial(_load, model, device)
    _placer.start()
    import facemark.formats.scans.table  # noqa: F401, while the command still checks its inputs


def _load(model: str, device: Device, _: Progress) -> None:
    from facemark.placing.library import describe_model

    loaded_model(model, device, describe_model(model).checksum)
