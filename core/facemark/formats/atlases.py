"""The atlases that ship with Facemark: one NumPy archive each, with arrays for each bone."""

from collections.abc import Sequence
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np

from facemark.errors import FacemarkError
from facemark.files import atomic_write
from facemark.geometry.atlas import Atlas, Departures
from facemark.geometry.sampling import Cloud, unit
from facemark_resources import FOLDER

ATLASES = FOLDER / "atlases"


@cache
def shipped_atlas(name: str) -> tuple[Atlas, ...]:
    paths = {path.stem: path for path in ATLASES.glob("*.npz")}
    if name not in paths:
        raise FacemarkError(f"There is no atlas {name}; Facemark has {', '.join(paths)}.")
    with np.load(paths[name]) as file:
        atlases = []
        for bone in file["bones"].tolist():
            points, normals, usual = np.split(file[f"{bone}.surface"].astype(np.float32), 3, 1)
            codes, landmarks = tuple(file[f"{bone}.codes"].tolist()), file[f"{bone}.landmarks"]
            surface = Cloud(points.copy(), unit(normals))
            atlases.append(Atlas(bone, surface, codes, landmarks, Departures(*usual.T.copy())))
    return tuple(atlases)


def write_atlas(atlases: Sequence[Atlas], path: Path) -> None:
    arrays: dict = {"bones": [each.bone for each in atlases]}
    for each in atlases:
        columns = np.column_stack([*astuple(each.surface), *astuple(each.usual)])
        arrays[f"{each.bone}.surface"] = columns.astype(np.float16)
        arrays |= {f"{each.bone}.codes": each.codes, f"{each.bone}.landmarks": each.landmarks}
    with atomic_write(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)
