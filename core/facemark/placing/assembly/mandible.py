"""Seating a loose mandible, from the landmarks that were found on each part where it lies."""

import numpy as np

from facemark.anatomy.assembly import Seat
from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import fit_robustly, fixes_a_frame
from facemark.geometry.jaw.bones import JointedBone
from facemark.geometry.jaw.seating import CODES
from facemark.geometry.jaw.verdict import seat_jaw
from facemark.placing.judgement import found
from facemark.placing.located import Located
from facemark.placing.model import Model
from facemark.placing.shape_model import round_covariances

_BONE = "mandible"
_SURE = 0.9  # the networks are less sure of a condyle that is only a stump
_DEVIATION = 0.012  # in sizes, of a landmark that was seen: under a millimetre


def is_mandible(located: Located) -> bool:
    """Whether most of what was seen on a part is the jaw."""
    seen = located.estimate.evidence * found(located.estimate, located.model)
    return bool(seen[_on_jaw(located.model)].sum() > seen.sum() / 2)


def seat_mandible(cranium: Located, jaw: Located) -> tuple[Seat, float, float]:
    """The jaw's seat, the median space in its joints, and their length, in millimetres."""
    if not CODES.issubset(jaw.model.protocol.codes):
        return Seat(doubt="the model lacks the landmarks by which a jaw is seated"), np.nan, 0
    on_jaw = _on_jaw(jaw.model)
    upper, lower = _marked(cranium, ~on_jaw), _marked(jaw, on_jaw)
    if upper is None or lower is None:
        bone = "cranium" if upper is None else "jaw"
        return Seat(doubt=f"too little of the {bone} is there to seat the jaw"), np.nan, 0
    return seat_jaw(upper, lower)


def _on_jaw(model: Model) -> np.ndarray:
    return np.array([landmark.bone == _BONE for landmark in model.protocol.landmarks])


def _marked(located: Located, own: np.ndarray) -> JointedBone | None:
    """The bone whose landmarks are in the mask `own` (L,). The shape model supplies the unseen."""
    sampled, estimate, model = located.sampled, located.estimate, located.model
    sampler, mm = sampled.sampler, model.shape.size_mm / sampled.size
    is_seen = own & found(estimate, model) & (estimate.detections.presence > _SURE)
    marks = sampled.to_scan(estimate.view.pose.inverse()(estimate.fusion.positions)) * mm
    marks[~is_seen] = np.nan
    if not fixes_a_frame(marks):
        return None
    onto_mean = fit_robustly(marks, model.shape.mean)
    noise = round_covariances(_DEVIATION / np.sqrt(estimate.evidence.clip(min=1e-3)))
    expected = onto_mean.inverse()(model.shape.fuse(onto_mean(marks), noise).positions)
    codes = model.protocol.codes
    whole = dict(zip(codes, np.where(is_seen[:, None], marks, expected), strict=True))
    surface = Surface((sampler.vertices + sampler.origin) * mm, sampler.triangles)
    return JointedBone(surface, whole, frozenset(np.compress(is_seen, codes).tolist()))
