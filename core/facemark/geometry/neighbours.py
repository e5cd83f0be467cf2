"""Which points lie near each other, and which far apart."""

import numpy as np
from scipy.spatial import KDTree

from facemark.threads import blocks

_LEAF = 32  # SciPy's own 10 takes longer to build, and no less to search
_FARTHEST_FEW = 128  # the quickest for a few thousand points
_BLOCK = 32_768
# Each number of ten bits with two zeros between them, so that three interleave.
_SPREAD = ((np.arange(1024)[:, None] >> np.arange(10) & 1) @ 8 ** np.arange(10)).astype(np.int32)


def quick_tree(points: np.ndarray) -> KDTree:
    """A tree of points (N, D) that is quick to build, for searches that are few or near."""
    return KDTree(points, _LEAF, balanced_tree=False, compact_nodes=False)


def within(points: np.ndarray, others: np.ndarray, reach: float) -> np.ndarray:
    """A mask (N,) of the points (N, 3) that lie within `reach` of any of the others (M, 3)."""
    tree = KDTree(others, balanced_tree=False)
    return np.isfinite(tree.query(points, distance_upper_bound=reach)[0])


def pairs_within(points: np.ndarray, reach: float) -> np.ndarray:
    """The rows (2, P) of each two points (N, 3) that lie within `reach` of each other."""
    return KDTree(points, balanced_tree=False).query_pairs(reach, output_type="ndarray").T


def z_order(points: np.ndarray, cell: float = 0.0, used: np.ndarray | None = None) -> np.ndarray:
    """The rows (N,) int32 of points (N, 3) along Morton's curve through cubes of at least `cell`.

    With `used` (N,), they are the rows of `points[used]`.
    """
    codes = np.empty(len(points), np.int32)
    if not len(points):
        return codes
    low, high = np.array([(axis.min(), axis.max()) for axis in points.T]).T
    cell = max(cell, float((high - low).max()) / (len(_SPREAD) - 1)) or 1
    for rows in blocks(len(points), _BLOCK):
        x, y, z = _SPREAD.take(((points[rows].T.copy() - low[:, None]) / cell).astype(np.intp))
        codes[rows] = x | y << 1 | z << 2
    # The code goes above the row, since sorting is far quicker than `argsort`.
    keys = np.arange(len(points if used is None else used))
    for rows in blocks(len(keys), _BLOCK):
        keys[rows] |= (codes[rows] if used is None else codes.take(used[rows])).astype(int) << 32
    keys.sort()
    return keys.astype(np.int32)


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices (count,) of a farthest point sample of points (N, 3); repeated if N is too few.

    It starts from a corner below all the points. Each round picks among the farthest few for as
    long as none of the others could be farther, and only then measures all the points again.
    """
    if len(points) <= count:
        return np.arange(count) % len(points)
    points = points - (points.min(0) - np.ptp(points, axis=0).max()).astype(float)
    gaps = np.einsum("ij,ij->i", points, points)
    # Lifted so that one product gives squared distances.
    left = np.column_stack([-2 * points, gaps, np.ones(len(points))])
    right = np.vstack([points.T, np.ones(len(points)), gaps])
    rows: list[int] = []
    while (done := len(rows)) < count:
        few = min(_FARTHEST_FEW, len(points) - 1)
        order = np.argpartition(gaps, -few - 1)
        best, rest = order[-few:], gaps[order[-few - 1]]
        near, between = gaps[best], left[best] @ right[:, best]
        while len(rows) < count and near[pick := near.argmax()] >= rest:
            rows.append(best[pick])
            np.minimum(near, between[pick], out=near)
        np.minimum(gaps, (left[rows[done:]] @ right).min(axis=0), out=gaps)
    return np.array(rows)
