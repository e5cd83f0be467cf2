"""Where the networks run."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

from facemark.errors import FacemarkError
from facemark.placing.options import Device
from facemark.threads import in_parallel

A = TypeVar("A")
B = TypeVar("B")

CPU = torch.device("cpu")
FELL_BACK = "The GPU ran out of memory, so the processor took over."


def torch_device(choice: str) -> torch.device:
    available = {
        Device.CUDA: torch.cuda.is_available(),
        Device.MPS: torch.backends.mps.is_available(),
        Device.CPU: True,
    }
    device = Device(choice)
    if device is Device.AUTO:
        device = Device.CUDA if available[Device.CUDA] else Device.CPU
    if not available[device]:
        raise FacemarkError(f"This computer has no {device} device that PyTorch can use.")
    return torch.device(device.value)


def is_full_gpu(error: RuntimeError) -> bool:
    """Only some of the ways for a GPU to run out have an exception class of their own."""
    return "out of memory" in str(error) or "ALLOC_FAILED" in str(error)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold torch and BLAS to one thread for each operation.

    These operations are small, and a thread that spins while it waits for the next takes the core
    from a step that could run beside them.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(threads)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@one_thread()
def inferred(function: Callable[[A], B], items: Iterable[A], device: torch.device) -> list[B]:
    """`in_parallel` for work with tensors, which a GPU takes in turn.

    A helper thread keeps for good the count of threads that torch had at its first operation.
    """
    function = torch.inference_mode()(function)  # the mode is each thread's own
    return in_parallel(function, items) if device == CPU else list(map(function, items))


def block_size(device: torch.device) -> int:
    """How many patches a network takes at once: what a processor's cache holds, or a GPU's fill."""
    return 100 if device == CPU else 8192
