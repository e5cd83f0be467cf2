"""How Facemark sets up its processes, and starts a second one."""

import os
import sys

# -P keeps the working folder, which may be a folder of evidence, off the import path.
RUN_MODULE = ["-P", "-m"]


def rest_idle_threads() -> None:
    """Call it before NumPy is imported. It holds for child processes too.

    OpenBLAS's threads would spin for a while after each product, on cores that have other work.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # the least, in 2**n cycles


def release_memory() -> None:
    """After large work. Linux's allocator would keep hundreds of freed megabytes for itself."""
    if sys.platform == "linux":
        from ctypes import CDLL

        CDLL(None).malloc_trim(0)


def module_command(module: str) -> list[str]:
    """The command that runs one of our modules as `__main__`. Arguments may follow it.

    In the bundle `sys.executable` is Facemark itself, whose launcher knows these flags too.
    """
    return [sys.executable, *RUN_MODULE, module]
