"""Refusing a child's skull, which adult standards would call a woman's with great confidence."""

import re
from functools import cache
from math import isnan

import numpy as np
from scipy.special import ndtr

from facemark.analysis.profile.discriminant import Groups
from facemark.analysis.profile.reference import howells
from facemark.anatomy.measured import MeasurementSet
from facemark.errors import FacemarkError

ADULT_YEARS = 18
# The vault has nearly its full size at seven years. The face and the base grow until adulthood.
_VAULT = ("GOL", "XCB", "FRC", "PAC", "OCC")
_FACE = ("ZYB", "BNL", "BPL", "UFHT", "NLH", "MAB", "AUB", "ZMB", "EKB")
_RARE = 1e-5  # the share of adults that each test may refuse; at 1e-4, some of Howells' were
_SMALL = 0.92  # of the adult mean, for most of the face, so that one mistyped value refuses nobody
_YOUNG = re.compile(
    r"immature|juvenile|sub-?adult|non-?adult|child|infan|adolescent|teen|foet|fet[ua]|natal|neonat"
)
_AGE = re.compile(r"(\d+(?:[.,]\d+)?)\s*(month|mo\b|week|wk|day)?")


class ImmatureError(FacemarkError):
    pass


def refuse_immature(cranium: MeasurementSet) -> None:
    """By its stated age, or by its proportions. An adolescent's may well pass for an adult's."""
    if _is_young(age := cranium.field_named("age")):
        raise ImmatureError(
            f"{cranium.specimen} is immature by its age, {age}, and the reference holds adults."
        )
    values = {code: cranium.sound_value(code) for code in (*_FACE, *_VAULT)}
    if all(map(isnan, values.values())):  # as every point of a very small skull is doubtful
        values = {code: each.value for code, each in cranium.values.items() if code in values}
    values = {code: value for code, value in values.items() if not isnan(value)}
    if _is_childlike(values):
        raise ImmatureError(
            f"{cranium.specimen} seems immature: its face and base are too small for an adult's, "
            "if it was measured in millimetres."
        )


def _is_young(age: str) -> bool:
    """Such as "12", "10-14", "<18", "9 months" or "juvenile"; not "16-25" nor "15+"."""
    age = age.casefold()
    if not (found := _AGE.findall(age)):
        return bool(_YOUNG.search(age))
    years = [0 if unit else float(number.replace(",", ".")) for number, unit in found]
    if re.search(r"[+>≥]|over|least|older|more", age):
        return False
    is_under = re.search(r"<|under|less|younger", age)
    return max(years) <= ADULT_YEARS if is_under else max(years) < ADULT_YEARS


def _is_childlike(values: dict[str, float]) -> bool:
    face = np.array([code in _FACE for code in values], bool)
    if not face.any():
        return False
    groups, measured = _adults(tuple(values)), np.array(list(values.values()))
    usual = np.average(groups.means, axis=0, weights=groups.counts)
    if np.median((measured / usual)[face]) > _SMALL:
        return False
    of_face, of_vault = (part / max(part.sum(), 1) / usual for part in (face, ~face))
    for weights in (of_face, of_face - of_vault, of_face + 2 * of_vault):  # size, ratio, all over
        spread = np.sqrt(weights @ groups.scatter @ weights / groups.freedom)
        smaller = ndtr((measured - groups.means) @ weights / spread)
        if np.average(smaller, weights=groups.counts) < _RARE:
            return True
    return False


@cache
def _adults(codes: tuple[str, ...]) -> Groups:
    return Groups.of(*howells().crania(codes))
