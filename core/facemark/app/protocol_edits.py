"""Keeping a protocol true while a person changes its landmarks."""

from collections.abc import Sequence
from dataclasses import replace

from facemark.anatomy.protocol import Landmark, Measurement, Protocol
from facemark.study.annotations import definition_key


def edited(
    old: Protocol, landmarks: Sequence[Landmark], measurements: Sequence[Measurement]
) -> Protocol:
    """Rules and sutures find a point by its definition, so they go when that changes."""
    changed = redefined(old, landmarks)
    return replace(
        old,
        measurements=tuple(measurements),
        rules=tuple(rule for rule in old.rules if rule.code not in changed),
        sutures=tuple(point for point in old.sutures if point.code not in changed),
    ).with_landmarks(landmarks)


def redefined(old: Protocol, landmarks: Sequence[Landmark]) -> list[str]:
    """The codes that both have, but in other words."""
    keys = {landmark.code: definition_key(landmark) for landmark in old.landmarks}
    return [e.code for e in landmarks if e.code in keys and keys[e.code] != definition_key(e)]


def with_code(measurements: Sequence[Measurement], old: str, new: str) -> list[Measurement]:
    """Measurements keep a landmark whose code has changed."""
    return [
        replace(each, points=tuple(new if code == old else code for code in each.points))
        for each in measurements
    ]
