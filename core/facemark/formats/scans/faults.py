"""What the readers refuse, and the limits above which they do."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from facemark.anatomy.volume import Volume

MOST_VOXELS = 2**31  # 8,192 slices of 512 x 512
MOST_SLICE_PIXELS = 8192**2
MOST_TRIANGLES = 50_000_000
MOST_VERTICES = 3 * MOST_TRIANGLES  # STL repeats each corner
MOST_BYTES = 16 * 2**30  # of one file, or of all that a ZIP unpacks to
MOST_FILES = 100_000
MOST_TEXTURE_PIXELS = 4 * 16_384**2  # of all the images of one mesh
_VOXEL_MM = (1e-4, 100.0)

CUT_SHORT = "is cut short"
CUT_OR_DAMAGED = "is cut short, damaged or not what its ending says"
DAMAGED_HEADER = "has a damaged header"
NOT_A_VOLUME = "is not one three-dimensional volume of grey values"

_stderr_lock = threading.RLock()


class UnreadableError(Exception):
    """The cause, worded to follow the scan's name: "is cut short"."""


class UnsizedError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("states no voxel size; give it in millimetres with --voxel-size")


def check_limit(claimed: int, limit: int, things: str) -> None:
    if claimed > limit:
        raise UnreadableError(f"claims {claimed:,} {things}, above the limit of {limit:,}")


def check_voxels(*shape: int, layers: int = 1) -> None:
    """The shape ends in rows and columns."""
    check_limit(math.prod(shape) * layers, MOST_VOXELS, "voxels")
    check_limit(math.prod(shape[-2:]), MOST_SLICE_PIXELS, "pixels in a slice")


def check_mesh(vertices: int, triangles: int) -> None:
    if min(vertices, triangles) < 0:
        raise UnreadableError(DAMAGED_HEADER)
    check_limit(triangles, MOST_TRIANGLES, "triangles")
    check_limit(vertices, MOST_VERTICES, "vertices")


def check_geometry(volume: Volume) -> None:
    """Refuse voxels that are flat, or of a size or at a place that no scanner gives."""
    steps = np.array([volume.row_step, volume.column_step])
    sizes = np.linalg.norm(steps, axis=1)
    if not (
        (abs(volume.origins) < 1e5).all()
        and np.linalg.norm(np.cross(*steps)) > 0.5 * sizes.prod()
        and ((volume.spacing > _VOXEL_MM[0]) & (volume.spacing < _VOXEL_MM[1])).all()
    ):
        raise UnreadableError("states an impossible size or position for its voxels")


@contextmanager
def quiet() -> Iterator[None]:
    """Drop what a C library prints: it may quote a header, and our own sentence says enough."""
    with _stderr_lock, ExitStack() as stack:
        with suppress(OSError):  # a windowed program has no standard error
            saved = os.dup(2)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, 2)
            os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield
