"""Which specimens are kept out of training, to judge the model and calibrate its uncertainty."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from facemark.training.dataset import Example, count_specimens

# Below the first of these counts, each specimen teaches more than it could tell as a test.
_STEPS = (8, 10, 12)
_SHARE, _MOST = 1 / 8, 16  # more would add little to the calibration, and each takes a second


def usual_count(specimens: int) -> int:
    """None below 8 specimens, 1 from 8, 2 from 10, 3 from 12, and then an eighth."""
    least = sum(specimens >= step for step in _STEPS)
    return least and min(_MOST, max(least, round(_SHARE * specimens)))


def held_out(examples: Sequence[Example], count: int | None = None, seed: int = 0) -> list[str]:
    """The names of the examples of up to `count` specimens, by default the usual number.

    They are drawn by name, so a growing study keeps much the same ones out. Every landmark keeps
    a teacher, and neither a specimen nor a scan is on both sides.
    """
    wanted = usual_count(count_specimens(examples)) if count is None else count
    teachers = Counter(code for example in examples for code in example.placed)
    chosen: list[Example] = []
    for group in _inseparable(sorted(examples, key=lambda each: _lot(each.specimen, seed))):
        taught = Counter(code for example in group for code in example.placed)
        is_spare = all(teachers[code] > labels for code, labels in taught.items())
        if taught and is_spare and count_specimens([*chosen, *group]) <= wanted:
            teachers -= taught
            chosen += group
    return [example.name for example in chosen]


def _inseparable(examples: Sequence[Example]) -> list[list[Example]]:
    """The groups that share a specimen or a scan, in the order of their first examples."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and the window starts without

    linked, by_scan = DisjointSet(each.specimen for each in examples), dict[str, str]()
    for each in examples:
        if checksum := each.source.checksum:
            linked.merge(each.specimen, by_scan.setdefault(checksum, each.specimen))
    groups = defaultdict(list)
    for each in examples:
        groups[linked[each.specimen]].append(each)
    return list(groups.values())


def _lot(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()
