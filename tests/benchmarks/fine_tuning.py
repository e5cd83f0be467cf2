"""Whether the skull model follows a lab that places five landmarks 4 mm away.

python -m tests.benchmarks.fine_tuning FOLDERS [MINUTES]

FOLDERS holds the skull recipe's train, test and test-jaws.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.anatomy.protocol import FRANKFORT
from facemark.app.training.from_folder import read_folder
from facemark.geometry.orientation import orientation
from facemark.geometry.sampling import Sampler
from facemark.placing.card import Card
from facemark.placing.model_file import load_model
from facemark.placing.options import Method
from facemark.placing.sampled_scan import SampledScan
from facemark.training.dataset import Dataset, example_of
from facemark.training.evaluation import try_example
from facemark.training.trainer import Settings, train

# In Frankfort millimetres, before the point is put back on the bone.
SHIFTS = {
    "g": (0, 0, 4),
    "mso_L": (4, 0, 0),
    "mso_R": (-4, 0, 0),
    "ra_L": (0, -4, 0),
    "ra_R": (0, -4, 0),
}


def shifted(example):
    scan, labels = example.read()
    if upright := orientation(labels, FRANKFORT):
        rows = [labels.codes.index(code) for code in SHIFTS]
        moved = labels.positions[rows] + upright.inverse().turn(np.array([*SHIFTS.values()]))
        sampled, there = SampledScan(Sampler(scan.surface), 70), np.isfinite(moved[:, 0])
        moved[there] = sampled.to_scan(sampled.projected(sampled.from_scan(moved[there])))
        positions = labels.positions.copy()
        positions[rows] = moved
        labels = replace(labels, positions=positions)
    return example_of(scan, labels)


def main(folders, minutes="5"):
    base = load_model("skull")

    def usable(name):
        examples = read_folder(Path(folders) / name, base.protocol)
        return [example for example in examples if orientation(example.labels, FRANKFORT)]

    def completeness(example):
        return np.isfinite(example.labels.positions).sum()

    teachers = sorted(usable("train"), key=completeness)[-8:]
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(float(minutes), Card("shifted"), base="skull", held_out=0)
        tuned = train(
            Dataset(tuple(map(shifted, teachers))), Path(folder) / "shifted.safetensors", settings
        )
    five, tests = (
        np.isin(base.protocol.codes, [*SHIFTS]),
        [*map(shifted, usable("test") + usable("test-jaws"))],
    )
    for name, model in (("before", base), ("after", tuned)):
        errors = np.array([try_example(each, model, Method.FULL, None).errors_mm for each in tests])
        print(
            f"{name}, on {len(tests)} skulls: the five {np.nanmean(errors[:, five]):.2f} mm, "
            f"the others {np.nanmean(errors[:, ~five]):.3f} mm"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
