"""What the window's child processes share: one JSON object a line, each way.

A request is answered by any number of {"progress", "text"}, then by {"error"} or a result.
A request that says {"prepare"} gets no answer. {"fault"} is a trace for the window's log.
The process runs at low priority, so that the window stays smooth. It ends as soon as its input
closes, so it never outlives the window.
"""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TextIO

from facemark.faults import LOG, explain
from facemark.progress import Progress

Json = dict[str, Any]
_NICENESS = 10
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000


def serve(
    answer: Callable[[Json, Progress], Json], prepare: Callable[[str], object] = lambda _: None
) -> None:
    _give_way()
    # Both pipes become private: libraries print to standard output, and on Windows a library
    # cannot load while a thread waits on standard input.
    lines, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def send(message: Json) -> None:
        print(json.dumps(message), file=answers, flush=True)

    class ToWindow(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send({"fault": record.getMessage()})

    LOG.addHandler(ToWindow())
    requests: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_listen, args=(lines, requests), daemon=True).start()
    while True:
        request = json.loads(requests.get())
        if "prepare" in request:
            with suppress(Exception):  # the request that needs it will meet the fault again
                prepare(request["prepare"])
            continue
        try:
            send(answer(request, lambda fraction, text: send({"progress": fraction, "text": text})))
        except Exception as error:
            send({"error": explain(error)})


def _give_way() -> None:
    """Before any thread starts, since on Linux each thread has a priority of its own."""
    if sys.platform == "win32":
        from ctypes import c_void_p, windll

        windll.kernel32.SetPriorityClass(c_void_p(-1), _BELOW_NORMAL_PRIORITY_CLASS)  # -1: itself
    else:
        os.nice(_NICENESS)


def _listen(lines: TextIO, requests: SimpleQueue[str]) -> None:
    for line in lines:
        requests.put(line)
    os._exit(0)  # the window is gone, and nobody is left to take the result
