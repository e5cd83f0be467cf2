"""Labels of made-up heads, without scans."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.protocol import Landmark, Protocol
from facemark.training.dataset import Dataset, Example
from tests.shapes import random_motion

SPOTS = {"nose": (0, -95, 0), "top": (0, 0, 110), "nape": (0, 90, 20), "chin": (0, -80, -70)}
for code, (x, y, z) in {"ear": (65, 0, 0), "eye": (35, -80, 25), "jaw": (50, -10, -55)}.items():
    SPOTS |= {f"{code}_L": (x, y, z), f"{code}_R": (-x, y, z)}
HEAD = Protocol("head", tuple(map(Landmark, SPOTS)))


@dataclass(frozen=True)
class Unread:
    checksum: str | None = None


def heads(count=8, seed=0, first=lambda shape: shape, gaps=0.0):
    """In millimetres and in random poses; `first` spoils the first one."""
    rng, examples = np.random.default_rng(seed), []
    for number in range(count):
        shape = np.array(list(SPOTS.values())) * rng.normal(1, 0.03, 3)
        shape += rng.normal(0, 1.5, (10, 3))
        shape = random_motion(rng)(shape if number else first(shape))
        rows = zip(SPOTS, map(tuple, shape.tolist()), strict=True)
        points = {code: position if rng.random() >= gaps else None for code, position in rows}
        examples.append(Example(f"h{number}", Unread(), points))
    return Dataset(tuple(each for each in examples if each.placed), HEAD)
