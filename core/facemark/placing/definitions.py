"""A protocol's rules finish what the networks began."""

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
class Ruled:
    """In the model's frame."""

    positions: np.ndarray  # (L, 3)
    leeway: np.ndarray  # (L,) how far an extreme point could slide; NaN for the others
    gains: np.ndarray  # (L,) by how much an extreme point outdoes its estimate
    undecided: np.ndarray  # (L,) where a rule gave up, and the estimate stands


def upright_frame(positions: np.ndarray, protocol: Protocol) -> Similarity | None:
    """From estimates (L, 3). The shape model's guess for an absent one will orient a fragment."""
    count = len(positions)
    guesses = LandmarkSet(
        "", protocol.codes, positions, (Status.PREDICTED,) * count, np.zeros(count)
    )
    return orientation(guesses, protocol.plane)


def finish(
    view: PosedScan, positions: np.ndarray, present: np.ndarray, protocol: Protocol, size_mm: float
) -> Ruled:
    """Apply the rules to estimates (L, 3), of which the mask `present` (L,) are on the scan.

    The absent ones hold the shape model's guess, which is no end point for a rule.
    """
    count = len(positions)
    leeway_mm, gains_mm, undecided = np.full(count, np.nan), np.zeros(count), np.zeros(count, bool)
    to_mm = Similarity.of(scale=float(size_mm / view.pose.scale))
    if not protocol.rules or (upright := upright_frame(to_mm(positions), protocol)) is None:
        return Ruled(positions, leeway_mm, gains_mm, undecided)
    into = to_mm.then(upright)
    marks = np.where(present[:, None], into(positions), np.nan)
    pyramid, from_samples = view.pyramid, view.pose.then(into)

    def patches(centre: np.ndarray, radius: float) -> Cloud:
        middle = from_samples.inverse()(centre[None])[0]
        return pyramid.around(middle, radius / size_mm).moved(from_samples)

    named = dict(zip(protocol.codes, marks.copy(), strict=True))
    for code, ruling in apply_rules(protocol.rules, named, patches).items():
        row = protocol.codes.index(code)
        if ruling:
            marks[row], leeway_mm[row], gains_mm[row] = ruling
        else:
            undecided[row] = True
    positions = np.where(present[:, None], into.inverse()(marks), positions)
    return Ruled(positions, leeway_mm / to_mm.scale, gains_mm / to_mm.scale, undecided)
