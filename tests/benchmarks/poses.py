"""How often the pose is wrong when a scan is turned at random.

python -m tests.benchmarks.poses TEST_FOLDER MODEL [TRIALS]
"""

import sys
from contextlib import nullcontext
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch

from facemark.app.training.from_folder import read_folder
from facemark.geometry.alignment import fit_robustly
from facemark.geometry.pyramid import Pyramid
from facemark.placing.locating import locate
from facemark.placing.model_file import load_model
from facemark.placing.pose import likely_poses
from facemark.placing.view import SPACING
from facemark.training.specimens import read_specimens
from tests.shapes import random_motion

WRONG_DEGREES = 20


@torch.inference_mode()
def main(folder, model_file, trials="1000"):
    model, rng = load_model(model_file), np.random.default_rng(0)
    examples = read_folder(Path(folder), model.protocol)
    codes, size = model.protocol.codes, model.shape.size_mm
    specimens = read_specimens(examples, codes, size, np.inf, nullcontext)[0]
    errors = []
    for specimen in islice(cycle(specimens), int(trials)):
        motion = random_motion(rng, shift=1)
        pyramid = Pyramid(specimen.cloud.moved(motion), SPACING)
        poses = likely_poses(pyramid, model.networks)
        if len(poses) > 1:  # the later stages choose between rivals
            poses = [locate(pyramid, model).view.pose]
        truth = fit_robustly(motion(specimen.labels), model.shape.mean)
        errors.append(poses[0].degrees_from(truth) if poses else 180)
    wrong = sum(error > WRONG_DEGREES for error in errors)
    print(f"{wrong} of {len(errors)} poses are over {WRONG_DEGREES} degrees off")
    print(f"median {np.median(errors):.1f} degrees, worst {max(errors):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
