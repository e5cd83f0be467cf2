"""Telling specimens apart, and recognising a protocol's landmarks under other spellings."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from facemark.anatomy import cranial_names
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.surface import Layer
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
    if not (codes and (first := AUTOMATIC_LABEL.fullmatch(codes[0])) and int(first[2]) <= 1):
        return False
    labels = enumerate(map(AUTOMATIC_LABEL.fullmatch, codes), start=int(first[2]))
    return all(label and (label[1], int(label[2])) == (first[1], n) for n, label in labels)


@lru_cache(4096)
def _spelling(label: str) -> tuple[str, ...]:
    """What `po_L`, `PO l` and `left po` have in common."""
    words = re.findall(r"[^\W_]+'*", label.casefold())
    if len(words) > 1 and words[0] in SIDES:
        words.append(words.pop(0))
    if len(words) > 1 and words[-1] in SIDES:
        return "".join(words[:-1]), SIDES[words[-1]]
    return ("".join(words),)


class _Vocabulary:
    """The spellings of a protocol's landmarks."""

    def __init__(self, landmarks: tuple[Landmark, ...], layer: Layer) -> None:
        # By code: the full name as `_spelling` has it, with the code's side.
        self.names = {
            each.code: _spelling(each.name)[:1] + _spelling(each.code)[1:] for each in landmarks
        }
        candidates: dict[tuple[str, ...], set[str]] = {}
        for code, name in self.names.items():
            for spelling in (_spelling(code), name):
                candidates.setdefault(spelling, set()).add(code)
        self.codes = {
            key: each.pop() for key, each in candidates.items() if len(each) == 1 and key[0]
        }
        cranial = self.names if layer is Layer.BONE else {}
        self.usual = {code: cranial_names.usual_position(*name) for code, name in cranial.items()}

    def code(self, label: str) -> str | None:
        return label if label in self.names else self.codes.get(_spelling(label))

    def synonym(self, label: str) -> str | None:
        stem, *side = _spelling(label)
        return self.codes.get((cranial_names.SYNONYMS.get(stem, ""), *side)) if self.usual else None

    def meanings(self, label: str) -> tuple[str, ...]:
        """The two names that a label may stand for, if this protocol would take it for either."""
        stem, *side = _spelling(label)
        names = () if side or not self.usual else cranial_names.HOMONYMS.get(stem, ())
        code = self.code(label)
        is_meant = self.names[code][0] in names if code else any((n,) in self.codes for n in names)
        return names if is_meant else ()


_vocabulary = lru_cache(8)(_Vocabulary)


def in_protocol_codes(
    landmarks: LandmarkSet, protocol: Protocol, *, by_order: bool = False
) -> tuple[LandmarkSet, list[str]]:
    """The set with the protocol's code for each label that means one, and what was renamed.

    With `by_order`, merely numbered points are taken in order if there are as many as it has.
    """
    labels, known = landmarks.codes, set(protocol.codes)
    if known == set(labels):
        return landmarks, []
    fixed = landmarks.without_curves().codes or labels
    if by_order and len(fixed) == len(known) and is_numbered(fixed) and not known >= set(fixed):
        note = f"The points have no names, and were taken in the order of {protocol.name}."
        in_order = dict(zip(fixed, protocol.codes, strict=True))
        return landmarks.renamed([in_order.get(label, label) for label in labels]), [note]

    found, unsettled = _recognise(landmarks, _vocabulary(protocol.landmarks, protocol.layer))
    codes = [code or label for code, label in zip(found, labels, strict=True)]
    if twice := [code for code, count in Counter(codes).items() if count > 1]:
        raise FacemarkError(f"{landmarks.specimen} has more than one point for {twice[0]}.")
    renamed = [f"{old} to {new}" for old, new in zip(labels, codes, strict=True) if old != new]
    notes = _listed("Renamed", renamed)
    notes += _listed("Not matched, since the name may mean another landmark", unsettled)
    return landmarks.renamed(codes), notes


def _recognise(landmarks: LandmarkSet, words: _Vocabulary) -> tuple[list[str | None], list[str]]:
    """The code that each label means, if any, and the labels whose meaning stays open."""
    labels = landmarks.codes
    homonyms = {row: pair for row, label in enumerate(labels) if (pair := words.meanings(label))}
    codes = [None if row in homonyms else words.code(label) for row, label in enumerate(labels)]
    for row, label in enumerate(labels):
        if not codes[row] and (code := words.synonym(label)) not in codes:
            codes[row] = code
    usual = np.array([words.usual.get(code or "", [np.nan] * 3) for code in codes]).reshape(-1, 3)

    # Other fields use the same letters: Ms is a molar to an orthodontist, not mastoidale.
    unsettled = []
    abbreviated = [
        row
        for row, code in enumerate(codes)
        if code and labels[row] != code and _spelling(labels[row]) != words.names[code]
    ]
    if abbreviated:
        elsewhere = cranial_names.lie_elsewhere(landmarks.positions, usual)
        for row in filter(elsewhere.__getitem__, abbreviated):
            codes[row], usual[row] = None, np.nan
            unsettled.append(labels[row])

    taken = {words.names[code][0] for code in codes if code}
    meanings = {
        row: [name for name in names if name not in taken] for row, names in homonyms.items()
    }
    fitting = cranial_names.meanings_that_fit(landmarks.positions, usual, meanings)
    tradition = cranial_names.tradition({_spelling(label)[0] for label in labels}, taken)
    if tradition is None:  # where one of these letters is settled, the others follow it
        settled = {homonyms[row].index(each[0]) for row, each in fitting.items() if len(each) == 1}
        tradition = settled.pop() if len(settled) == 1 else None
    for row, names in fitting.items():
        is_code = labels[row] in words.names
        if len(names) == 2 and tradition is not None:
            names = [names[tradition]]
        if len(names) == 1 and (code := words.codes.get((names[0],))):
            codes[row] = code
        elif len(names) == 1 and is_code:  # it must not pass for the landmark of that code
            codes[row] = names[0]
        elif not is_code and len(names) != 1:
            unsettled.append(labels[row])
    return codes, unsettled


def in_point_codes(
    landmarks: LandmarkSet, protocol: Protocol, *, by_order: bool = False
) -> tuple[LandmarkSet, list[str]]:
    """As `in_protocol_codes`, and with the semilandmarks of each curve of like name and count."""
    landmarks, notes = in_protocol_codes(landmarks, protocol, by_order=by_order)
    code_of: dict[str, str] = {}
    for name, run in landmarks.curves.items():
        if (own := protocol.curve_points.get(name)) and len(own.codes) == len(run.codes):
            code_of.update(zip(run.codes, own.codes, strict=True))
    return landmarks.renamed([code_of.get(label, label) for label in landmarks.codes]), notes


def match_protocol(
    landmarks: LandmarkSet, protocol: Protocol, *, by_order: bool = False
) -> tuple[LandmarkSet, list[str]]:
    """Exactly the protocol's landmarks in its order, and what was renamed, left out or absent."""
    landmarks, notes = in_point_codes(landmarks, protocol, by_order=by_order)
    present, known = set(landmarks.codes), set(protocol.point_codes)
    if known.isdisjoint(present):
        raise FacemarkError(
            f"None of the {len(present)} points of {landmarks.specimen} is named like one of the "
            f"{len(known)} in the {protocol.name} protocol."
        )
    extra = [code for code in landmarks.codes if code not in known]
    absent = [code for code in protocol.codes if code not in present]
    notes += _listed("Not in the protocol, and left out", extra)
    notes += _listed("Not in the file", absent)
    return landmarks.select(protocol.point_codes).with_curves(protocol.curve_points), notes


def _listed(title: str, items: Sequence[str]) -> list[str]:
    return [f"{title}: {', '.join(items)}."] if items else []
