"""Stage 6: a protocol's rules finish what the networks began."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol
from facemark.geometry.alignment import Similarity
from facemark.geometry.orientation import orientation
from facemark.geometry.rules import apply_rules
from facemark.geometry.sampling import Cloud
from facemark.placing.view import PosedScan


@dataclass(frozen=True, eq=False)
class Finished:
    """In the model's frame."""

    positions: np.ndarray  # (L, 3)
    leeway: np.ndarray  # (L,) how far an extreme point could slide; NaN for the others
    gains: np.ndarray  # (L,) by how much an extreme point outdoes its estimate
    undecided: np.ndarray  # (L,) where a rule gave up, and the estimate stands


def finish(
    view: PosedScan, positions: np.ndarray, present: np.ndarray, protocol: Protocol, size_mm: float
) -> Finished:
    """Apply the rules to estimates (L, 3), of which the mask `present` (L,) are on the scan.

    The absent ones hold the shape model's guess, which is good enough to orient a fragment but is
    no end point for a rule.
    """
    count = len(positions)
    leeway_mm, gains_mm, undecided = np.full(count, np.nan), np.zeros(count), np.zeros(count, bool)
    to_mm = Similarity.of(scale=float(size_mm / view.pose.scale))
    guesses = LandmarkSet(
        "", protocol.codes, to_mm(positions), (Status.PREDICTED,) * count, np.zeros(count)
    )
    if not protocol.rules or (upright := orientation(guesses, protocol.plane)) is None:
        return Finished(positions, leeway_mm, gains_mm, undecided)
    into = to_mm.then(upright)
    marks = np.where(present[:, None], into(positions), np.nan)
    pyramid, from_samples = view.pyramid, view.pose.then(into)

    def patches(centre: np.ndarray, radius: float) -> Cloud:
        middle = from_samples.inverse()(centre[None])[0]
        near = pyramid.trees[0].query_ball_point(middle, radius / size_mm)
        return pyramid.levels[0][np.array(near, int)].moved(from_samples)

    named = dict(zip(protocol.codes, marks.copy(), strict=True))
    for code, ruling in apply_rules(protocol.rules, named, patches).items():
        row = protocol.codes.index(code)
        if ruling:
            marks[row], leeway_mm[row], gains_mm[row] = ruling
        else:
            undecided[row] = True
    positions = np.where(present[:, None], into.inverse()(marks), positions)
    return Finished(positions, leeway_mm / to_mm.scale, gains_mm / to_mm.scale, undecided)
