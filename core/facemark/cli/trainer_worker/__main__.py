"""Serves the trainer tab at low priority. A request names its "task"."""

import os
import sys

from facemark.cli.child import Json, serve
from facemark.progress import Progress

_NICENESS = 10
_BELOW_NORMAL_PRIORITY_CLASS = 0x4000


def answer(request: Json, progress: Progress) -> Json:
    """Each task imports only what it needs: a check starts without torch."""
    if request["task"] == "check":
        from facemark.cli.trainer_worker.checking import check_request

        return check_request(request, progress)
    from facemark.cli.trainer_worker.teaching import teach, verify

    return {"teach": teach, "verify": verify}[request["task"]](request, progress)


def give_way() -> None:
    """Before any thread starts, since on Linux each thread has a priority of its own."""
    if sys.platform == "win32":
        from ctypes import c_void_p, windll

        windll.kernel32.SetPriorityClass(c_void_p(-1), _BELOW_NORMAL_PRIORITY_CLASS)  # -1: itself
    else:
        os.nice(_NICENESS)


if __name__ == "__main__":
    give_way()
    serve(answer)
