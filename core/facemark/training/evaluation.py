"""Trying a model on a labelled specimen, as a user would run it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from facemark.anatomy.scan import Scan
from facemark.errors import FacemarkError
from facemark.geometry.alignment import Similarity
from facemark.geometry.joining import moved_volume
from facemark.placing.model import Model
from facemark.placing.options import Method
from facemark.placing.pipeline import place
from facemark.training.dataset import Example
from facemark.training.scoring import Outcome, outcome_of


def try_example(
    example: Example,
    model: Model,
    method: Method = Method.FULL,
    rng: np.random.Generator | None = None,
) -> Outcome:
    """With `rng`, the scan is first put in a random pose."""
    scan, labels = example.read()
    truth = labels.observed(model.protocol.codes)
    if np.isnan(truth).all():
        raise FacemarkError(f"{example.name} has none of the model's landmarks.")
    if rng is not None:
        shift = np.ptp(scan.surface.vertices, axis=0).max() * rng.standard_normal(3)
        motion = Similarity.of(Rotation.random(rng=rng).as_matrix(), shift=shift)
        scan, truth = _moved(scan, motion), motion(truth)
    found = place(scan, model, method).landmarks
    return outcome_of(example.name, model.protocol, found.positions, truth, found.uncertainties_mm)


def refused(example: Example, model: Model) -> Outcome:
    """A scan that the model refuses counts against it: none of its points was found."""
    truth = example.labels.observed(model.protocol.codes)
    nothing = np.full_like(truth, np.nan)
    return outcome_of(example.name, model.protocol, nothing, truth, nothing[:, 0])


def _moved(scan: Scan, motion: Similarity) -> Scan:
    """With its voxels, which placing may look at."""
    volume = scan.volume and moved_volume(scan.volume, motion.matrix)
    surface = replace(scan.surface, vertices=motion(scan.surface.vertices))
    return replace(scan, surface=surface, volume=volume, debris=None)
