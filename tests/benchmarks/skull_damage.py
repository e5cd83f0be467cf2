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
from facemark.geometry.sampling import Sampler
from facemark.placing.model_file import load_model
from facemark.placing.pipeline import place
from facemark.placing.sampled_scan import SampledScan
from tests.shapes import random_motion


def around(code, radius):
    return lambda p, marks: radius - np.linalg.norm(p - marks[code], axis=1)


# How deep points lie in each fragment, in Frankfort millimetres. The cuts are left open.
FRAGMENTS = {
    "face alone": lambda p, _: -35 - p[:, 1],
    "base alone": lambda p, _: np.minimum(20 - p[:, 2], p[:, 1] + 55),
    "35 mm slab": lambda p, _: 17.5 - np.abs(p[:, 2] - 5),
}
# Of these, only the outer surface is kept, as a surface scanner would give it.
SHELLS = {
    "midface": around("rhi", 50),
    "nose": around("rhi", 30),
    "maxilla": around("ac_L", 30),
    "orbit": around("ec_R", 38),
    "temporal": around("po_L", 45),
    "occipital": around("o", 45),
    "skullcap": lambda p, m: (
        p[:, 2] - np.interp(p[:, 1], [m["g"][1], m["l"][1]], [m["g"][2] + 15, m["l"][2] - 30])
    ),
}


def outer_triangles(surface):
    """Those whose first corner lies on the surface that is in view from outside."""
    sampled = SampledScan(Sampler(surface), 70)
    tree, vertices = sampled.pyramid.tree(0), sampled.from_scan(surface.vertices)
    near = np.isfinite(tree.query(vertices, distance_upper_bound=1.2 / 70)[0])
    return surface.triangles[near[surface.triangles[:, 0]]]


def main(folder, model_name="skull"):
    model, rng = load_model(model_name), np.random.default_rng(0)
    codes = model.protocol.codes
    other_side = [codes.index(c[:-1] + "LR"[c[-1] == "L"] if "_" in c else c) for c in codes]
    errors, placed_share, right, refused = (defaultdict(list) for _ in range(4))

    def placed(vertices, triangles):
        motion = random_motion(rng)
        part = Surface(vertices, triangles).part(np.ones(len(triangles), bool))
        try:
            result = place(Scan("copy", Surface(motion(part.vertices), part.triangles)), model)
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
        marks, outer = dict(zip(codes, upright(whole), strict=True)), outer_triangles(scan.surface)
        for name, depth in (FRAGMENTS | SHELLS).items():
            on_it = depth(upright(truth), marks) > 0
            if on_it.sum() < 3:
                continue
            part = outer if name in SHELLS else triangles
            result = placed(vertices, part[(depth(upright(vertices), marks) > 0)[part].all(1)])
            found = np.isfinite(result[:, 0])
            refused[name].append(not found.any())
            errors[name].append((result - truth)[on_it])
            placed_share[name].extend(found[on_it])
            right[name].extend(found == on_it)

    for name, differences in errors.items():
        line = f"{name:14}{np.nanmean(np.linalg.norm(np.concatenate(differences), axis=1)):.2f} mm"
        if name in refused:
            line += f", {sum(refused[name])} of {len(refused[name])} refused"
            line += f", {np.mean(placed_share[name]):.1%} placed, {np.mean(right[name]):.1%} right"
        print(line)


if __name__ == "__main__":
    main(*sys.argv[1:])
