"""The skull model on turned, mirrored and broken copies of labelled crania.

python -m tests.benchmarks.skull_damage TEST_FOLDER [MODEL]
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import FRANKFORT
from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.app.training.from_folder import read_folder
from facemark.errors import FacemarkError
from facemark.geometry.alignment import fit_robustly
from facemark.geometry.orientation import orientation
from facemark.placing.model_file import load_model
from facemark.placing.pipeline import place
from tests.shapes import random_motion

# How deep a point lies in each fragment, in Frankfort millimetres. The cuts are left open.
FRAGMENTS = {
    "face alone": lambda p: -35 - p[:, 1],
    "base alone": lambda p: np.minimum(20 - p[:, 2], p[:, 1] + 55),
    "35 mm slab": lambda p: 17.5 - np.abs(p[:, 2] - 5),
}


def main(folder, model_name="skull"):
    model, rng = load_model(model_name), np.random.default_rng(0)
    codes = model.protocol.codes
    other_side = [codes.index(c[:-1] + "LR"[c[-1] == "L"] if "_" in c else c) for c in codes]
    errors, placed_share, right = (defaultdict(list) for _ in range(3))

    def placed(vertices, triangles):
        motion = random_motion(rng)
        try:
            result = place(Scan("copy", Surface(motion(vertices), triangles)), model)
        except FacemarkError:
            return np.full((len(codes), 3), np.nan)
        return motion.inverse()(result.landmarks.positions)

    for example in read_folder(Path(folder), model.protocol):
        scan, labels = example.read()
        vertices, triangles, truth = (
            scan.surface.vertices,
            scan.surface.triangles,
            labels.observed(codes),
        )
        first, flip = placed(vertices, triangles), [-1, 1, 1]
        errors["another pose"].append(placed(vertices, triangles) - first)
        mirrored = placed(vertices * flip, triangles[:, ::-1])[other_side] * flip
        errors["mirrored"].append(mirrored - first)

        # Cut-off crania may lack the Frankfort points, so the mean shape fills them in.
        pose = fit_robustly(truth, model.shape.mean)
        whole = pose.inverse()(model.shape.completed(pose(truth)))
        upright = orientation(
            LandmarkSet("", codes, whole, (Status.MANUAL,) * len(codes), 0 * whole[:, 0]), FRANKFORT
        )
        for name, depth in FRAGMENTS.items():
            result = placed(vertices, triangles[(depth(upright(vertices)) > 0)[triangles].all(1)])
            on_it, found = depth(upright(truth)) > 0, np.isfinite(result[:, 0])
            errors[name].append((result - truth)[on_it])
            placed_share[name].extend(found[on_it])
            right[name].extend(found == on_it)

    for name, differences in errors.items():
        line = f"{name:14}{np.nanmean(np.linalg.norm(np.concatenate(differences), axis=1)):.2f} mm"
        if name in FRAGMENTS:
            line += f", {np.mean(placed_share[name]):.1%} placed, {np.mean(right[name]):.1%} right"
        print(line)


if __name__ == "__main__":
    main(*sys.argv[1:])
