"""Serves the trainer tab. A request names its "task"."""

from facemark.cli.child import Json, serve
from facemark.progress import Progress


def answer(request: Json, progress: Progress) -> Json:
    """Each task imports only what it needs: a check starts without torch."""
    if request["task"] == "check":
        from facemark.cli.trainer_worker.checking import check_request

        return check_request(request, progress)
    from facemark.cli.trainer_worker.teaching import teach, verify

    return {"teach": teach, "verify": verify}[request["task"]](request, progress)


if __name__ == "__main__":
    serve(answer)
