"""What the readers refuse, and the limits above which they do."""

import math

MOST_VOXELS = 2**31  # 8,192 slices of 512 x 512
MOST_TRIANGLES = 50_000_000
MOST_VERTICES = 3 * MOST_TRIANGLES  # STL repeats each corner
MOST_BYTES = 16 * 2**30  # of one file, or of all that a ZIP unpacks to
MOST_FILES = 100_000
MOST_TEXTURE_PIXELS = 16_384**2

CUT_SHORT = "is cut short"


class UnreadableError(Exception):
    """The cause, worded to follow the scan's name: "is cut short"."""


def check_limit(claimed: float, limit: int, things: str) -> None:
    if claimed > limit:
        raise UnreadableError(f"claims {claimed:,} {things}, above the limit of {limit:,}")


def check_voxels(*shape: int) -> None:
    check_limit(math.prod(shape), MOST_VOXELS, "voxels")


def check_mesh(vertices: int, triangles: int) -> None:
    if min(vertices, triangles) < 0:
        raise UnreadableError("has a damaged header")
    check_limit(vertices, MOST_VERTICES, "vertices")
    check_limit(triangles, MOST_TRIANGLES, "triangles")
