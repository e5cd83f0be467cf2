"""What else the cranial landmarks are called, and which one a short name means.

Craniometry and cephalometry use the same letters for different points: B is bregma in one and
supramentale in the other.
"""

from collections.abc import Mapping
from itertools import product

import numpy as np

# All names here are in lower case, without spaces or hyphens.
SYNONYMS = {
    "gl": "glabella", "gb": "glabella", "na": "nasion", "ans": "acanthion",
    "anteriornasalspine": "acanthion", "apoint": "subspinale", "pointa": "subspinale",
    "bpoint": "supramentale", "pointb": "supramentale", "pog": "pogonion", "br": "bregma",
    "mastoid": "mastoidale", "ek": "ectoconchion", "ektoconchion": "ectoconchion",
    "ektokonchion": "ectoconchion", "opisthokranion": "opisthocranion",
}  # fmt: skip
# For each name of two meanings: that in craniometry, and that in cephalometry and radiology.
HOMONYMS = {
    "a": ("acanthion", "subspinale"),
    "b": ("bregma", "supramentale"),
    "op": ("opisthocranion", "opisthion"),
    "o": ("opisthion", "orbitale"),
}
_CEPHALOMETRIC = {"ans", "pns", "s", "sella", "pog", "apoint", "pointa", "bpoint", "pointb", "ar"}
_CEPHALOMETRIC |= {"u1", "l1", "ptm", "anteriornasalspine", "posteriornasalspine"}
_CRANIOMETRIC = {"lambda", "euryon", "asterion", "frontotemporale", "dacryon", "ectoconchion"}
_CRANIOMETRIC |= {"alveolon", "radiculare", "frontomalaretemporale", "vertex", "opisthocranion"}

# Where each lies on an average adult, in mm in the Frankfort frame; the left one of a pair.
USUAL_POSITIONS = {
    "glabella": (0, -94, 38), "nasion": (0, -91, 29), "midnasal": (0, -95, 19),
    "rhinion": (0, -102, 12), "acanthion": (0, -92, -21), "subspinale": (0, -91, -27),
    "midphiltrum": (0, -93, -33), "prosthion": (0, -94, -38), "alveolon": (0, -42, -31),
    "basion": (0, 0, -22), "opisthion": (0, 39, -25), "opisthocranion": (0, 90, 41),
    "lambda": (0, 86, 57), "bregma": (0, -19, 116), "vertex": (0, -11, 117),
    "infradentale": (0, -91, -56), "supramentale": (0, -88, -66), "pogonion": (0, -90, -81),
    "gnathion": (0, -88, -86), "menton": (0, -84, -88), "euryon": (68, 25, 35),
    "frontotemporale": (48, -70, 41), "frontomalaretemporale": (53, -65, 25),
    "dacryon": (10, -82, 23), "ectoconchion": (49, -69, 15), "orbitale": (36, -77, 0),
    "zygoorbitale": (27, -80, 1), "zygomaxillare": (46, -66, -18), "zygion": (63, -28, -1),
    "alare": (12, -87, -15), "alarcurvaturesite": (17, -82, -15), "radiculare": (60, -1, 2),
    "inferiornasalborder": (7, -87, -23), "porion": (57, 0, 0), "mastoidale": (52, 11, -27),
    "asterion": (56, 49, 6), "lateralforamenmagnum": (16, 18, -23), "gonion": (46, -19, -60),
    "condylionlaterale": (57, -15, -9), "condylionsuperius": (48, -11, -1),
    "mentale": (23, -76, -73), "supracanine": (19, -86, -36), "infracanine": (15, -86, -57),
    "midramus": (47, -29, -41), "upperectomolare": (30, -55, -33),
}  # fmt: skip
_ELSEWHERE_MM = 30.0  # beyond the differences between people, children included
_UNDECIDED_MM = 6.0  # about what the distances between two landmarks vary by among adults


def tradition(labels: set[str], names: set[str]) -> int | None:
    """The place in `HOMONYMS` that a list's other labels, and the names they mean, speak for."""
    craniometric, cephalometric = bool(names & _CRANIOMETRIC), bool(labels & _CEPHALOMETRIC)
    return None if craniometric == cephalometric else int(cephalometric)


def usual_position(name: str, side: str = "") -> np.ndarray:
    """In mm (3,); NaN for an unknown name. `side` is "l", "r" or empty."""
    x, y, z = USUAL_POSITIONS.get(name, (np.nan,) * 3)
    return np.array([{"l": x, "r": -x}.get(side, 0), y, z], float)


def lie_elsewhere(points: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Whether each of the points (N, 3) is far from its usual place (N, 3) among the rest."""
    known = np.isfinite(points + usual).all(axis=1)
    elsewhere = np.zeros(len(points), bool)
    if known.sum() > 4:  # among fewer, one stray point would put the others in doubt too
        elsewhere[known] = np.median(_misfits(points[known], usual[known]), axis=1) > _ELSEWHERE_MM
    return elsewhere


def meanings_that_fit(
    points: np.ndarray, usual: np.ndarray, meanings: Mapping[int, list[str]]
) -> dict[int, list[str]]:
    """Of the meanings of some rows of the points (N, 3), those that their positions allow.

    `usual` (N, 3) has the usual places of the other rows. Neither frame nor unit matters.
    """
    present = np.isfinite(points).all(axis=1)
    rows = [row for row in meanings if present[row] and meanings[row]]
    others = [
        row for row in np.flatnonzero(present & np.isfinite(usual[:, 1])) if row not in meanings
    ]
    if not rows or len(rows) + len(others) < 3:
        return dict(meanings)
    least = {row: dict.fromkeys(meanings[row], np.inf) for row in rows}
    for names in product(*(meanings[row] for row in rows)):
        places = np.vstack([*map(usual_position, names), usual[others]])
        misfits = _misfits(points[rows + others], places).mean(axis=1)
        for row, name, misfit in zip(rows, names, misfits, strict=False):
            least[row][name] = min(least[row][name], misfit)
    fitting = dict(meanings)
    for row, misfits_by_name in least.items():
        limit = min(min(misfits_by_name.values()) + _UNDECIDED_MM, _ELSEWHERE_MM)
        fitting[row] = [name for name, misfit in misfits_by_name.items() if misfit <= limit]
    return fitting


def _misfits(points: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """How far (N, N - 1) each point's distances to the others are from the usual, at like size."""
    others = ~np.eye(len(points), dtype=bool)
    found, expected = (
        np.linalg.norm(each[:, None] - each, axis=2)[others] for each in (points, usual)
    )
    order = np.argsort(ratios := expected / found.clip(min=1e-12))
    weights = np.cumsum(expected[order])  # long distances say most about the size
    size = ratios[order][np.searchsorted(weights, weights[-1] / 2)]
    return abs(found * size - expected).reshape(len(points), -1)
