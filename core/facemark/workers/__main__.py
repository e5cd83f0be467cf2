"""The child's side: do one task at a time, and end as soon as the parent is gone."""

import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from facemark.errors import FacemarkError
from facemark.faults import WorkerError, cause_of, trace_of
from facemark.processes import release_memory
from facemark.workers.messages import Channel, Raised, Request, Returned, send

_NICENESS = 10
_IDLE_SECONDS = 0.3  # within a batch the next task comes sooner, and needs the same memory
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    # Both pipes become private: libraries print to standard output, and on Windows a library
    # cannot load while a thread waits on standard input.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    received: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(inbox, received), daemon=True).start()
    gc.disable()  # collecting between tasks is enough, and makes imports a sixth faster
    while True:
        _do(_next_request(received), Channel(outbox, received))
        gc.freeze()  # what is left is the libraries' own, and need not be searched again


def _next_request(received: SimpleQueue[Any]) -> Request:
    with suppress(Empty):
        return received.get(timeout=_IDLE_SECONDS)
    release_memory()
    return received.get()


def _do(request: Request, channel: Channel) -> None:
    if request.is_awaited:
        send(_outcome(request, channel), channel.pipe)
        gc.collect()
    else:
        _outcome(request, channel)


def _outcome(request: Request, channel: Channel) -> Returned | Raised:
    try:
        return Returned(request.unpack(channel)(channel))
    except (FacemarkError, MemoryError) as error:
        return Raised(error)
    except Exception as error:
        return Raised(WorkerError(cause_of(error), trace_of(error)))


def _receive(inbox: IO[bytes], received: SimpleQueue[Any]) -> None:
    try:
        while True:
            received.put(pickle.load(inbox))
    finally:
        os._exit(0)  # nobody is left to take the result


def _lower_priority() -> None:
    """Before any thread starts, since on Linux each thread has a priority of its own."""
    if sys.platform == "win32":
        from ctypes import c_void_p, windll

        windll.kernel32.SetPriorityClass(c_void_p(-1), _BELOW_NORMAL_PRIORITY_CLASS)  # -1: itself
    else:
        os.nice(_NICENESS)


if __name__ == "__main__":
    if "--low-priority" in sys.argv:
        _lower_priority()
    serve()
