"""Telling specimens apart, and recognising a protocol's landmarks under other spellings."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Protocol
from facemark.errors import FacemarkError

SIDES = {"l": "l", "left": "l", "r": "r", "right": "r"}
AUTOMATIC_LABEL = re.compile(r"(.*?)(\d{1,9})")  # 1, F-1, S000: a number, not a name


def distinct_names(names: Sequence[str], fold: Callable[[str], str] = str.casefold) -> list[str]:
    """Number the repeats (a, a-2, a-3). Names are the same if `fold` makes them so."""
    taken = set(map(fold, names))
    last_number: dict[str, int] = {}
    distinct = []
    for name in names:
        key = fold(name)
        number = last_number.get(key, 0) + 1
        while number > 1 and f"{key}-{number}" in taken:
            number += 1
        last_number[key] = number
        distinct.append(name if number == 1 else f"{name}-{number}")
    return distinct


def partner(code: str) -> str | None:
    """The same landmark on the other side: `po_R` for `po_L`."""
    side = {"_L": "_R", "_R": "_L"}.get(code[-2:])
    return side and code[:-2] + side


def is_numbered(codes: Sequence[str]) -> bool:
    """Whether the labels only count the points, so that order is all that they say."""
    labels = [match for code in codes if (match := AUTOMATIC_LABEL.fullmatch(code))]
    numbers = [int(label[2]) for label in labels]
    return (
        len(labels) == len(codes)
        and len({label[1] for label in labels}) == 1
        and numbers[0] <= 1
        and numbers == list(range(numbers[0], numbers[0] + len(codes)))
    )


def _spelling(label: str) -> tuple[str, ...]:
    """What `po_L`, `PO l` and `left po` have in common."""
    words = re.findall(r"[^\W_]+'*", label.casefold())
    if len(words) > 1 and words[0] in SIDES:
        words.append(words.pop(0))
    if len(words) > 1 and words[-1] in SIDES:
        return "".join(words[:-1]), SIDES[words[-1]]
    return ("".join(words),)


def _codes_by_spelling(protocol: Protocol) -> dict[tuple[str, ...], str]:
    candidates: dict[tuple[str, ...], set[str]] = {}
    for landmark in protocol.landmarks:
        code = _spelling(landmark.code)
        for spelling in (code, _spelling(landmark.name)[:1] + code[1:]):
            candidates.setdefault(spelling, set()).add(landmark.code)
    return {key: codes.pop() for key, codes in candidates.items() if len(codes) == 1 and key[0]}


def in_protocol_codes(
    landmarks: LandmarkSet, protocol: Protocol, *, by_order: bool = False
) -> tuple[LandmarkSet, list[str]]:
    """The set with the protocol's code for each label that means one, and what was renamed.

    With `by_order`, merely numbered points are taken in order if there are as many as it has.
    """
    labels, known = landmarks.codes, set(protocol.codes)
    if known.issuperset(labels):
        return landmarks, []
    if by_order and len(labels) == len(known) and is_numbered(labels):
        note = f"The points have no names, and were taken in the order of {protocol.name}."
        return replace(landmarks, codes=protocol.codes), [note]

    spellings = _codes_by_spelling(protocol)
    codes = tuple(
        label if label in known else spellings.get(_spelling(label), label) for label in labels
    )
    if twice := [code for code, count in Counter(codes).items() if count > 1]:
        raise FacemarkError(f"{landmarks.specimen} has more than one point for {twice[0]}.")
    renamed = [f"{old} to {new}" for old, new in zip(labels, codes, strict=True) if old != new]
    return replace(landmarks, codes=codes), _listed("Renamed", renamed)


def match_protocol(
    landmarks: LandmarkSet, protocol: Protocol, *, by_order: bool = False
) -> tuple[LandmarkSet, list[str]]:
    """Exactly the protocol's landmarks in its order, and what was renamed, left out or absent."""
    landmarks, notes = in_protocol_codes(landmarks, protocol, by_order=by_order)
    present, known = set(landmarks.codes), set(protocol.codes)
    if known.isdisjoint(present):
        raise FacemarkError(
            f"None of the {len(present)} points of {landmarks.specimen} is named like one of the "
            f"{len(known)} in the {protocol.name} protocol."
        )
    extra = [code for code in landmarks.codes if code not in known]
    absent = [code for code in protocol.codes if code not in present]
    notes += _listed("Not in the protocol, and left out", extra)
    notes += _listed("Not in the file", absent)
    return landmarks.select(protocol.codes), notes


def _listed(title: str, items: Sequence[str]) -> list[str]:
    return [f"{title}: {', '.join(items)}."] if items else []
