"""Finding the closed position of a jaw: condyles in their fossae, and teeth just in contact.

The work is done in an upright frame whose x axis is the hinge. Five numbers place the condyles.
The sixth, the opening, follows from them: the jaw closes until the teeth touch.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from facemark.geometry.alignment import Similarity, fit_rigidly
from facemark.geometry.jaw.bite import LOWER, UPPER, Bite, bite_of
from facemark.geometry.jaw.bones import JointedBone
from facemark.geometry.jaw.joint import Joint, joint_of
from facemark.geometry.orientation import orientation_of

CONDYLES = ("cs_L", "cs_R")
_ON_JAW, _ON_CRANIUM = (*CONDYLES, *LOWER), (*CONDYLES, *UPPER)
CODES = frozenset(
    {*_ON_JAW, *_ON_CRANIUM, "po_L", "po_R", "or_L", "or_R", "a", "me", "go_L", "go_R"}
)
HINGE_DEPTH = 5.0  # below the top of a condyle
# From each point on the cranium to its fellow on a closed jaw, and the spread of that.
_OFFSETS = np.array(
    [[0, 0, -1], [0, 0, -1], [0, 3, -19], [-4, 0, -22], [4, 0, -22], [2, -1, -21], [-2, -1, -21]]
)
_SPREADS = np.array([[2.5, 1.3, 1.5]] * 2 + [[1.5, 4, 4]] + [[2.5, 4, 4]] * 4)
_UNSEEN = 2.0  # times the spread, for a point that is only expected
# The heights of both alveolar processes together, `a` to `pr` and `id` to `me`. Toothless ridges
# that fall short of this have shrunk, and the jaw is left open by as much.
_LEAST_RIDGES = 45.0
_OVERCLOSED = 8.0  # arches that meet this far past their usual place meet with no opposing teeth
_ODD_SOCKET = 3.5  # a condyle seldom lies so far from where the temporal bone suggests
_INTERLOCKING = 4.0  # what it is worth, in chi-squared, that the teeth meet over e times the area
_SOME_AREA, _BROAD_AREA = 5.0, 40.0  # square millimetres
_ROUNDS, _TRIALS, _KEPT = 8, 200, 25
_FIRST_SPREAD = 2.5
_HALF_BREADTH = 50.0  # of a jaw, so that a turn is tried as far as a shift


@dataclass(frozen=True, eq=False)
class Occlusion:
    """A jaw's place, and what speaks for it."""

    motion: Similarity  # from the jaw as it was given to the cranium as that was
    joint_spaces: dict[str, np.ndarray]  # (N,) over each condyle that met its fossa, by side
    is_obstructed: bool  # something keeps a condyle from its place, and was disregarded
    bite_area: float  # square millimetres over which teeth meet; 0 if room was left for them
    offsets: np.ndarray  # (7, 3) of both condyles and of LOWER from their usual places, upright
    is_seen: np.ndarray  # (7,) whether both bones show that pair of landmarks


def close_jaw(cranium: JointedBone, jaw: JointedBone) -> Occlusion:
    """Both bones may lie in any pose. Their marks must include `CODES`."""
    upright = _upright(cranium)
    cranium = cranium.moved(upright)
    pairs = zip(_ON_JAW, _ON_CRANIUM, strict=True)
    is_seen = np.array([own in jaw.seen and other in cranium.seen for own, other in pairs])
    is_seen[:2] = [f"cs_{side}" in jaw.seen and f"po_{side}" in cranium.seen for side in "LR"]
    targets = cranium[_ON_CRANIUM] + _OFFSETS
    spreads = _SPREADS * np.where(is_seen, 1, _UNSEEN)[:, None]
    rough = fit_rigidly(jaw[_ON_JAW], targets, 1 / spreads[:, 1] ** 2)
    jaw = jaw.moved(rough)
    joints = {side: joint for side in "LR" if (joint := joint_of(cranium, jaw, side))}

    fit = _Fit(jaw[_ON_JAW], targets, spreads, joints, bite_of(cranium, jaw))
    motion, area = _settled(fit, room := _shrinkage(cranium, jaw))
    astray = np.linalg.norm((motion(fit.marks) - targets)[:2, 1:], axis=1)
    is_obstructed = any(astray["LR".index(side)] > _ODD_SOCKET for side in joints)
    if is_obstructed:  # the bone around the fossae is then a better guide than what lies in them
        motion, area = _settled(replace(fit, joints={}), room)
    return Occlusion(
        rough.then(motion).then(upright.inverse()),
        {side: joint.spaces(motion) for side, joint in joints.items()},
        is_obstructed,
        area,
        motion(fit.marks) - targets,
        is_seen,
    )


@dataclass(frozen=True, eq=False)
class _Fit:
    marks: np.ndarray  # (7, 3) on the jaw
    targets: np.ndarray  # (7, 3)
    spreads: np.ndarray  # (7, 3)
    joints: dict[str, Joint]
    bite: Bite | None
    room: float | None = None  # left for lost teeth, beyond the usual; None if the teeth decide

    def closed(self, trials: np.ndarray) -> tuple[Similarity, np.ndarray]:
        """For trials (K, 5): the motions, and the areas (K,) over which teeth then meet."""
        turns = np.column_stack([np.zeros(len(trials)), trials[:, 3:] / _HALF_BREADTH])
        rotations = Rotation.from_rotvec(turns).as_matrix()
        motions = Similarity(rotations, np.ones(len(trials)), trials[:, :3])
        too_high = (motions(self.marks) - self.targets)[:, 2:, 2].mean(1)
        lever = -self.marks[2:, 1].mean()
        openings = (too_high + (-_OVERCLOSED if self.room is None else self.room)) / lever
        areas = np.zeros(len(trials))
        if self.bite:
            touch, areas = self.bite.closed(motions)
            areas = areas * (touch > openings) * (self.room is None)
            openings = np.maximum(openings, touch)
        hinged = Rotation.from_rotvec(np.outer(openings, [1, 0, 0])).as_matrix()
        shifts = (hinged @ motions.shift[..., None])[..., 0]
        return Similarity(hinged @ rotations, motions.scale, shifts), areas

    def is_a_bite(self, trial: np.ndarray) -> bool:
        """Worn teeth close too far, but over broad facets. Stumps and lone teeth just touch."""
        motions, (area,) = self.closed(trial)
        too_high = (motions(self.marks) - self.targets)[0, 2:, 2].mean()
        return bool(area > (_SOME_AREA if too_high < _OVERCLOSED / 2 else _BROAD_AREA))

    def misfits(self, trials: np.ndarray) -> np.ndarray:
        """(K,) on the scale of chi-squared."""
        motions, areas = self.closed(trials)
        offsets = motions(self.marks) - self.targets
        offsets[:, 2:, 2] -= offsets[:, 2:, 2].mean(1, keepdims=True)  # crowns are high or worn
        misfits = ((offsets / self.spreads) ** 2).sum((1, 2))
        misfits += sum(joint.misfits(motions) for joint in self.joints.values())
        return misfits - _INTERLOCKING * np.log1p(areas / _SOME_AREA)


def _settled(fit: _Fit, room: float) -> tuple[Similarity, float]:
    """The best motion and its area of bite; with `room` for teeth if they do not hold the jaw."""
    best = _least(fit.misfits) if fit.bite else None
    if best is None or not fit.is_a_bite(best):
        fit = replace(fit, room=room)
        best = _least(fit.misfits)
    motions, (area,) = fit.closed(best)
    return motions[0], float(area)


def _least(misfits: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The best trial (1, 5), by the cross-entropy method: cusps leave no gradient to follow."""
    rng = np.random.default_rng(0)
    best, mean, covariance = np.zeros((1, 5)), np.zeros(5), _FIRST_SPREAD**2 * np.eye(5)
    for _ in range(_ROUNDS):
        trials = np.vstack([best, rng.multivariate_normal(mean, covariance, _TRIALS)])
        kept = trials[np.argsort(misfits(trials))[:_KEPT]]
        # About the old mean, so that the search stays wide along the way that it is moving.
        covariance = (kept - mean).T @ (kept - mean) / _KEPT
        best, mean = kept[:1], kept.mean(0)
    return best


def _upright(cranium: JointedBone) -> Similarity:
    left, right, *orbits = cranium[("po_L", "po_R", "or_L", "or_R")]
    level = orientation_of(left, right, np.mean(orbits, 0))
    return level.then(Similarity.of(shift=[0, 0, HINGE_DEPTH] - level(cranium[CONDYLES]).mean(0)))


def _shrinkage(cranium: JointedBone, jaw: JointedBone) -> float:
    ends = (cranium[("a", "pr")], jaw[("id", "me")])
    return max(_LEAST_RIDGES - sum(float(np.linalg.norm(a - b)) for a, b in ends), 0)
