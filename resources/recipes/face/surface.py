"""Learning a face model's surface model: the principal components of many made heads."""

import numpy as np

from facemark.geometry.alignment import fit_similarity
from facemark.geometry.neighbours import farthest_points
from facemark.placing.model import Model
from facemark.placing.surface_model import SurfaceModel
from recipes.face.features import variation
from recipes.face.heads import HeadModel
from recipes.face.labels import SHARED, Labeller

_HEADS, _GUIDES, _MODES = 1000, 900, 180


def surface_model(heads: HeadModel, model: Model) -> SurfaceModel:
    labeller, codes = Labeller(heads), [SHARED.get(code, code) for code in model.protocol.codes]
    face = np.unique(heads.triangles("face"))
    guides = face[farthest_points(heads.neutral[face], _GUIDES)]
    rng, shapes = np.random.default_rng(1000), []  # no folder of heads has this seed
    for _ in range(_HEADS):
        at_rest = heads.identity(rng) + variation(heads.neutral, rng)
        moved = at_rest + heads.expression(rng)
        marks = labeller.label(at_rest, moved, widest_lips_mm=np.inf)
        shapes.append(np.vstack([[marks[code] for code in codes], moved[guides]]))

    mean = np.mean(shapes, 0)
    deviations = (shapes - mean).reshape(_HEADS, -1) / np.sqrt(_HEADS)
    spreads, axes = np.linalg.svd(deviations, full_matrices=False)[1:]
    modes, rest = np.split((spreads[:, None] * axes).reshape(-1, *mean.shape), [_MODES])
    slack = np.sqrt((rest[:, : len(codes)] ** 2).sum(0).mean(1))
    pose = fit_similarity(mean[: len(codes)], model.shape.mean)
    return SurfaceModel(pose(mean), pose.turn(modes) * pose.scale, slack * pose.scale)
