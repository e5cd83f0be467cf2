"""Stage 6: a protocol's rules finish what the networks began."""

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol
from facemark.geometry.alignment import Similarity
from facemark.geometry.frankfort import frankfort
from facemark.geometry.rules import apply_rule
from facemark.placing.view import View


def finish(
    view: View, positions: np.ndarray, present: np.ndarray, protocol: Protocol, size_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Positions (L, 3) with the rules applied, and a mask (L,) of those that a rule gave up on.

    Positions are in the model's frame. Absent ones hold the shape model's guess, which is good
    enough to orient a fragment but is no end point for a rule.
    """
    count, undecided = len(positions), np.zeros(len(positions), bool)
    to_mm = Similarity.of(scale=float(size_mm / view.pose.scale))
    guesses = LandmarkSet(
        "", protocol.codes, to_mm(positions), (Status.PREDICTED,) * count, np.zeros(count)
    )
    if not protocol.rules or (upright := frankfort(guesses)) is None:
        return positions, undecided
    into = to_mm.then(upright)
    marks = np.where(present[:, None], into(positions), np.nan)
    pyramid, back = view.pyramid, view.pose.inverse()
    for rule in protocol.rules:
        row = protocol.codes.index(rule.code)
        if not present[row]:
            continue
        centre, radius = back(positions[row, None])[0], (rule.reach_mm + 6) / size_mm
        near = np.array(pyramid.trees[0].query_ball_point(centre, radius), int)
        surface = pyramid.levels[0][near].moved(view.pose.then(into))
        point = apply_rule(rule, dict(zip(protocol.codes, marks, strict=True)), surface)
        undecided[row] = point is None
        marks[row] = marks[row] if point is None else point
    return np.where(present[:, None], into.inverse()(marks), positions), undecided
