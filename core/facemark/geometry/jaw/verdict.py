"""How far to trust the place that was found for a jaw."""

import numpy as np

from facemark.anatomy.assembly import Seat
from facemark.anatomy.motions import as_rows
from facemark.geometry.jaw.bones import JointedBone
from facemark.geometry.jaw.seating import CONDYLES, HINGE_DEPTH, Occlusion, close_jaw
from facemark.geometry.sampling import unit

# Radii that hold nine tenths of a jaw, from tests/benchmarks/jaws.py. They add as squares.
_SEATED = 2.8  # the joint's disc is gone, and its thickness can only be guessed
_ONE_JOINT, _NO_JOINT = 4.0, 7.0
_NO_TEETH, _NO_ARCH = 10.0, 16.0  # faces differ much in height, and the chin swings furthest
_MISMATCHED = 6.0
_FIRM_BITE = 20.0  # square millimetres: less may be one cusp that has slid into a gap
_ODD_BITE = 7.0  # teeth that meet this far from their usual height may not be opposites
# A jaw is not this cranium's if it is so much wider, narrower, longer or shorter.
_ODD_BREADTH, _ODD_LENGTH = 7.0, 7.0
_DEEPEST_OVERLAP = 1.0
_CONDYLE_WIDTH = 20.0
_SIDES = {"L": "left", "R": "right"}


def seat_jaw(cranium: JointedBone, jaw: JointedBone) -> tuple[Seat, float, float]:
    """The jaw's seat, the median space in its joints, and their length.

    Those two are NaN and 0 where no condyle met its fossa.
    """
    closure = close_jaw(cranium, jaw)
    if not closure.joint_spaces and closure.bite_area == 0:
        return Seat(doubt="neither a joint nor the teeth are left to hold the jaw"), np.nan, 0
    doubts = [*_mismatches(closure), *_lost_joints(closure), *_lost_teeth(closure)]
    radius = float(np.linalg.norm([_SEATED, *(radius for radius, _ in doubts)]))
    tops = jaw[CONDYLES]
    hinge = tops - HINGE_DEPTH * unit(tops.mean(0) - jaw[("go_L", "go_R")].mean(0))
    doubt = "; ".join(words for _, words in doubts)
    seat = Seat(as_rows(closure.motion.matrix), radius, doubt, tuple(hinge.ravel().tolist()))
    spaces = list(closure.joint_spaces.values())
    gap = max(float(np.median(np.concatenate(spaces))), 0) if spaces else np.nan
    return seat, gap, _CONDYLE_WIDTH * len(spaces)


def _mismatches(closure: Occlusion) -> list[tuple[float, str]]:
    offsets, is_seen = closure.offsets, closure.is_seen
    signs = []
    if is_seen[:2].all() and abs(wider := offsets[0, 0] - offsets[1, 0]) > _ODD_BREADTH:
        signs.append(f"is {abs(wider):.0f} mm too {'wide' if wider > 0 else 'narrow'}")
    if closure.joint_spaces and is_seen[2:].any():
        longer = offsets[:2, 1].mean() - offsets[2:][is_seen[2:], 1].mean()
        if abs(longer) > _ODD_LENGTH:
            signs.append(f"is {abs(longer):.0f} mm too {'long' if longer > 0 else 'short'}")
    if signs:
        return [(_MISMATCHED, f"the jaw {' and '.join(signs)}, so it may be from another skull")]
    overlaps = (spaces.min() < -_DEEPEST_OVERLAP for spaces in closure.joint_spaces.values())
    if closure.is_obstructed or any(overlaps):
        causes = "they may be partly filled, or the jaw may be from another skull"
        return [(_MISMATCHED, f"the condyles do not fit their fossae: {causes}")]
    return []


def _lost_joints(closure: Occlusion) -> list[tuple[float, str]]:
    lost = [name for side, name in _SIDES.items() if side not in closure.joint_spaces]
    if len(lost) == 2:
        return [(_NO_JOINT, "a condyle or its fossa is lost on both sides")]
    return [(_ONE_JOINT, f"the {name} condyle or its fossa is lost") for name in lost]


def _lost_teeth(closure: Occlusion) -> list[tuple[float, str]]:
    if closure.bite_area == 0 and not closure.is_seen[2:].any():
        return [(_NO_ARCH, "a dental arch is lost, so the jaw's opening is an estimate")]
    if closure.bite_area == 0:
        return [
            (
                _NO_TEETH,
                "the teeth do not hold the jaw, so room was left for teeth of the usual height",
            )
        ]
    if abs(closure.offsets[2:, 2].mean()) > _ODD_BITE:
        return [(_NO_TEETH, "the teeth meet at an unusual height")]
    if closure.bite_area < _FIRM_BITE:
        return [(_NO_TEETH, "few teeth meet")]
    return []
