import os
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from facemark.errors import FacemarkError
from facemark.faults import SENTENCE, WorkerError, cause_of, explain
from facemark.workers.worker import CrashError, Worker
from tests.workers import tasks


@pytest.fixture
def worker():
    with closing(Worker(low_priority=True)) as worker:
        yield worker


def test_progress_interim_values_and_the_result_arrive_as_they_were_sent(worker):
    heard = []
    result = worker.call(partial(tasks.count, 2), lambda *each: heard.append(each), heard.append)
    assert heard == [(0, "0"), Path("0"), (0.5, "1"), Path("1")]
    assert np.array_equal(result, np.arange(2))
    if os.name == "posix":
        assert psutil.Process(worker.pid).nice() > psutil.Process().nice()


def test_an_error_leaves_the_process_alive_and_a_crash_does_not(worker, caplog):
    with pytest.raises(FacemarkError, match="a fault in the input"):
        worker.call(partial(tasks.throw, FacemarkError("a fault in the input")))
    first = worker.pid
    with pytest.raises(WorkerError) as raised:
        worker.call(partial(tasks.throw, KeyError("Doe Janet")))
    assert "KeyError: 'Doe Janet'" in cause_of(raised.value)
    assert explain(raised.value) == SENTENCE
    assert "tests.workers.tasks:" in caplog.text
    assert "Janet" not in caplog.text
    assert worker.pid == first
    with pytest.raises(CrashError):
        worker.call(tasks.crash)
    assert len(worker.call(partial(tasks.count, 3))) == 3
    assert worker.pid != first


def test_progress_that_raises_cancels_the_task(worker):
    with pytest.raises(ZeroDivisionError):
        worker.call(tasks.sleep, lambda fraction, text: 1 / fraction)
    assert worker.pid is None


def test_no_worker_outlives_a_parent_that_is_killed():
    script = """if True:
        from facemark.workers.worker import Worker
        from tests.workers import tasks
        worker = Worker()
        worker.call(tasks.sleep, lambda *_: print(worker.pid, flush=True))
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    tasks.wait_for_the_end_of(child)
