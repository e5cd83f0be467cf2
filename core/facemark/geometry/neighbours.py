"""Which points lie near each other, and which far apart."""

import numpy as np
from scipy.spatial import KDTree

_LEAF = 32  # SciPy's own 10 takes longer to build, and no less to search
_FARTHEST_FEW = 128  # the quickest for a few thousand points
_AXIS_BITS, _ROW_BITS = 12, 28
# Each number with two zeros between its bits, so that three of them interleave.
_SPREAD = sum(
    (np.arange(2**_AXIS_BITS, dtype=np.uint64) >> n & 1) << 3 * n for n in range(_AXIS_BITS)
)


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


def z_order(points: np.ndarray, cell: float) -> np.ndarray:
    """The rows (N,) of points (N, 3) along Morton's curve through cubes of about `cell`."""
    columns = points.T.copy()
    columns -= columns.min(1, keepdims=True, initial=np.inf)
    columns /= max(cell, float(columns.max(initial=0)) / (len(_SPREAD) - 1))
    keys = np.arange(len(points), dtype=np.uint64)  # sorting is far quicker than `argsort`
    for axis, steps in enumerate(columns):
        keys |= (_SPREAD << _ROW_BITS + axis).take(steps.astype(np.intp))
    keys.sort()
    return (keys & 2**_ROW_BITS - 1).astype(np.intp)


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
