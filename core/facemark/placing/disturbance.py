"""Which points lie on, or rest on, bone that is lost, broken or out of place."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from facemark.anatomy.protocol import Protocol
from facemark.anatomy.rule import Rule, Search
from facemark.geometry.atlas import FURTHEST
from facemark.geometry.damage import extent
from facemark.geometry.sampling import unit
from facemark.placing.located import BoneFit

# Lengths are in millimetres.
_BESIDE = 5.0
_BESIDE_CUT = 10.0  # the networks' view of a point reaches across a cut this near
_SMALL_FRAGMENT = 30.0  # a blow that broke one bone may have shifted another this near
_LARGEST_FRAGMENT = 70.0  # no point of a midface lies further from where it broke off
_RIVAL_DEPTH = 2.0  # lost bone that came this close to an extreme may have outdone it
_FEWEST_RIVALS = 20  # atlas points: a smaller hole hides only a fraction of a millimetre
_CROWN, _CROWN_RADIUS, _NO_CROWN = (6.0, 10.0), 8.0, 2.8  # beyond an alveolar margin
_UPRIGHT_CUT = 0.7  # the cosine of a cut's tilt, up to which it takes off a cap
_SEARCHES_FAR = (Search.EXTREME, Search.BREADTH, Search.FARTHEST)


def disturbances(
    fits: Sequence[BoneFit], protocol: Protocol, positions: np.ndarray
) -> tuple[dict[str, str], list[str]]:
    """Why points (L, 3) in millimetres are doubtful, by code; and notes on the whole specimen."""
    marks = {
        code: point
        for code, point in zip(protocol.codes, positions, strict=True)
        if np.isfinite(point).all()
    }
    reasons: dict[str, str] = {}
    notes: list[str] = []

    def doubt(codes: Sequence[str], reason: str, note: str = "") -> None:
        reasons.update({code: reason for code in codes if code not in reasons})
        if note and note not in notes:
            notes.append(note)

    for fit in fits:
        bone = fit.atlas.bone
        on_bone = {e.code for e in protocol.landmarks if e.bone == bone}
        own = {code: point for code, point in marks.items() if code in on_bone}
        rules = [r for r in protocol.rules if r.code in own and r.search in _SEARCHES_FAR]
        points, damage = fit.surface.points, fit.damage
        # A bone of which only a corner was scanned has no pose to speak of.
        if bone and damage.lost.mean() < 0.5 and fit.is_out_of_joint(fits[0]):
            doubt(list(own), *loose(bone))
        if damage.cut is not None:
            is_cap = not bone and abs(damage.cut[:3] @ fit.pose.rotation[:, 2]) > _UPRIGHT_CUT
            what = "the saw cut of the vault" if is_cap else "a break right across the bone"
            doubt(
                _beyond_cut(damage.cut, own, rules),
                f"at or beyond {what}",
                f"Points at or beyond {what} are doubtful: the two sides may have shifted.",
            )
        if damage.displaced.any():
            steps = points[damage.displaced]
            reach = np.clip(extent(steps), _SMALL_FRAGMENT, _LARGEST_FRAGMENT)
            doubt(
                _near(own, steps, reach) + _near(marks, steps, _SMALL_FRAGMENT),
                "near high steps, as on a displaced fragment",
                "The surface has high steps, as from a displaced fragment, very thick slices or a "
                "subject who moved. Points near them are doubtful.",
            )
        doubt(_without_teeth(fit, protocol, own), "no tooth here, so the ridge may be resorbed")
        doubt(_near(own, points[damage.lost], _BESIDE), "bone is missing beside it")
        doubt(_near(own, points[damage.cracked], _BESIDE), "beside a step or crack")
        outdone = [rule.code for rule in rules if _may_be_outdone(rule, own[rule.code], fit)]
        doubt(outdone, "it may have lain on bone that is lost")
    for rule in protocol.rules:
        for code in rule.points:
            if code in reasons and rule.code in marks:
                doubt([rule.code], f"it rests on {code}, which is doubtful")
    return reasons, notes


def loose(bone: str) -> tuple[str, str]:
    """The reason and the note for a bone that is out of its place."""
    return (
        f"the {bone} lies loose",
        f"The {bone} lies loose, and was placed where it lies. A measurement between it and the "
        "rest means nothing.",
    )


def _near(marks: dict[str, np.ndarray], points: np.ndarray, reach: float) -> list[str]:
    distances = cdist(np.reshape(list(marks.values()), (-1, 3)), points).min(1, initial=np.inf)
    return [code for code, distance in zip(marks, distances, strict=True) if distance < reach]


def _beyond_cut(cut: np.ndarray, marks: dict[str, np.ndarray], rules: list[Rule]) -> list[str]:
    """The side with fewer points is the one that moved. An extreme may have lain on either."""
    heights = np.reshape(list(marks.values()), (-1, 3)) @ cut[:3] - cut[3]
    heights *= 1 if np.sum(heights > 0) < np.sum(heights < 0) else -1
    reaches = {rule.code: rule.reach_mm for rule in rules}
    return [
        code
        for code, height in zip(marks, heights, strict=True)
        if height > -max(_BESIDE_CUT, reaches.get(code, 0))
    ]


def _may_be_outdone(rule: Rule, point: np.ndarray, fit: BoneFit) -> bool:
    upright = fit.pose.inverse()
    lost = upright(fit.surface.points[fit.damage.lost])
    offsets = lost - upright(point[None])
    rivals = np.linalg.norm(offsets, axis=1) < rule.reach_mm
    rivals &= offsets @ unit(np.array(rule.direction, float)) > -_RIVAL_DEPTH
    if rule.midline:
        rivals &= np.abs(offsets[:, 0]) < _BESIDE
    return bool((rivals & rule.allows_heights(lost[:, 2])).sum() >= _FEWEST_RIVALS)


def _without_teeth(fit: BoneFit, protocol: Protocol, marks: dict[str, np.ndarray]) -> list[str]:
    """The atlas's crown is set on each point unbent, so that it cannot sink to the ridge."""
    atlas, toothless = fit.atlas, []
    for landmark in protocol.landmarks:
        if landmark.tooth is None or landmark.code not in marks or landmark.code not in atlas.codes:
            continue
        way = unit(np.array(landmark.tooth, float))
        margin = atlas.landmarks[atlas.codes.index(landmark.code)]
        heights = atlas.surface.points @ way - margin @ way
        level = (_CROWN[0] < heights) & (heights < _CROWN[1])
        offsets, heights = atlas.surface.points.compress(level, 0) - margin, heights[level]
        is_crown = np.linalg.norm(offsets - heights[:, None] * way, axis=1) < _CROWN_RADIUS
        crown = marks[landmark.code] + fit.pose.turn(offsets[is_crown])
        if len(crown) and np.median(fit.samples.query(crown, FURTHEST)[0]) > _NO_CROWN:
            toothless.append(landmark.code)
    return toothless
