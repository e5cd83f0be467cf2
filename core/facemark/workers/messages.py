"""What passes between Facemark and its child processes: a task, then messages until it ends.

Both ends are the same program and the pipes are private, so the messages are simply pickled.
"""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """A task, still packed so that the child imports its modules on its main thread."""

    task: bytes
    arrays: list[pickle.PickleBuffer]  # apart, so that a scan is not copied to be sent

    @classmethod
    def of(cls, task: object) -> "Request":
        arrays: list[pickle.PickleBuffer] = []
        return cls(pickle.dumps(task, 5, buffer_callback=arrays.append), arrays)

    def unpack(self) -> Any:
        return pickle.loads(self.task, buffers=self.arrays)


@dataclass(frozen=True)
class Progressed:
    fraction: float
    text: str


@dataclass(frozen=True)
class Interim:
    """A result on the way, such as a training run's latest losses."""

    value: Any


@dataclass(frozen=True)
class Returned:
    value: Any


@dataclass(frozen=True)
class Raised:
    error: Exception


@dataclass(frozen=True)
class Channel:
    """A task's line to its parent. It is a `Progress`."""

    pipe: IO[bytes]

    def __call__(self, fraction: float, text: str) -> None:
        send(Progressed(fraction, text), self.pipe)

    def interim(self, value: object) -> None:
        send(Interim(value), self.pipe)


# A module's function, a `partial` of one, or a dataclass that can be called.
Task = Callable[[Channel], T]


def send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, protocol=5)  # which writes arrays without copying them
    pipe.flush()
