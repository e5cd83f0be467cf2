"""Tasks for a worker, in a module that it can import quickly."""

import os
import time
from contextlib import suppress
from pathlib import Path


def count(to, channel):
    import numpy as np

    for number in range(to):
        print("a library's chatter")
        channel(number / to, str(number))
        channel.interim(Path(str(number)))
    return np.arange(to)


def throw(error, channel):
    raise error


def crash(channel):
    os._exit(9)


def sleep(channel):
    channel(0, "Sleeping")
    time.sleep(600)


def wait_for_the_end_of(process):
    """An orphan may stay a zombie where nothing reaps it."""
    import psutil

    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
