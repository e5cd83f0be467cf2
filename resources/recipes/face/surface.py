"""ICT-FaceKit's own linear model, cut down to a model's landmarks and guides on the face."""

import numpy as np

from facemark.geometry.alignment import fit_similarity
from facemark.geometry.sampling import farthest_points
from facemark.placing.model import Model
from facemark.placing.surface_model import SurfaceModel
from recipes.face.heads import HeadModel
from recipes.face.labels import SHARED, Labeller

_GUIDES = 900
_EXPRESSION_SPREAD = 0.2
_NUDGE = 0.01  # too small a change to part the lips
_SLACK_HEADS = 100


def surface_model(heads: HeadModel, model: Model) -> SurfaceModel:
    labeller, neutral, count = Labeller(heads), heads.neutral, len(model.protocol.codes)
    face = np.unique(heads.triangles("face"))
    guides = face[farthest_points(neutral[face], _GUIDES)]

    def points(at_rest: np.ndarray, moved: np.ndarray) -> np.ndarray:
        marks = labeller.label(at_rest, moved)
        return np.vstack([[marks[SHARED.get(c, c)] for c in model.protocol.codes], moved[guides]])

    mean = points(neutral, neutral)
    changes = np.concatenate([heads.identities, _EXPRESSION_SPREAD * heads.expressions])
    modes = np.array([points(neutral, neutral + _NUDGE * each) - mean for each in changes]) / _NUDGE
    # An extreme point, such as the tip of the nose, is another vertex on each face.
    rng = np.random.default_rng(0)
    faces = (heads.identity(rng) for _ in range(_SLACK_HEADS))
    strays = np.array([(points(each, each) - points(neutral, each))[:count] for each in faces])
    slack = np.sqrt(np.nanmean(strays**2, (0, 2)))
    pose = fit_similarity(mean[:count], model.shape.mean)
    return SurfaceModel(pose(mean), pose.turn(modes) * pose.scale, slack * pose.scale)
