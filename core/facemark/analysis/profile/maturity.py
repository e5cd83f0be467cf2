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
# Shares of adults that are as childlike. Of Howells' 2,524, none is refused, and 9 are doubted.
_REFUSED, _DOUBTED = 1e-5, 2e-3
_SMALL = 0.92  # of the adult mean, for most of the face, so that one mistyped value refuses nobody
_YOUNG = re.compile(
    r"immature|juvenile|(sub|non)[- ]?adult|child|infan|adolescent|\bteen|foet|fet[ua]|natal|gestat"
)
_IN_A_YEAR = {"m": 12, "w": 52, "d": 365}
# A number or a range, and the unit that both its ends share. Months after years add nothing.
_AGE = re.compile(
    r"(\d+(?:\.\d+)?)(?:\s*(?:[-\u2013]|to)\s*(\d+(?:\.\d+)?))?[+\s]*"
    r"(?:y[a-z]*\s*(?:and\s*)?\d+\s*m|(months?|mos?|mths?|weeks?|wks?|days?)\b)?"
)


class ImmatureError(FacemarkError):
    pass


def may_be_immature(cranium: MeasurementSet) -> bool:
    """Raises ImmatureError where its stated age or its proportions leave no doubt.

    An adolescent's proportions pass for an adult's.
    """
    if _is_young(age := cranium.field_named("age")):
        raise ImmatureError(
            f"{cranium.specimen} is immature by its age, {age}, and the reference holds adults."
        )
    values = {code: cranium.sound_value(code) for code in (*_FACE, *_VAULT)}
    if all(map(isnan, values.values())):  # as every point of a very small skull is doubtful
        values = {code: each.value for code, each in cranium.values.items() if code in values}
    values = {code: value for code, value in values.items() if not isnan(value)}
    if (share := _share_as_childlike(values)) < _REFUSED:
        raise ImmatureError(
            f"{cranium.specimen} seems immature: its face and base are too small for an adult's, "
            "if it was measured in millimetres."
        )
    return share < _DOUBTED and not _is_adult(age)


def _is_adult(age: str) -> bool:
    years = _years_in(age)
    return min(years) >= ADULT_YEARS if years else "adult" in age.casefold()


def _is_young(age: str) -> bool:
    """Such as "12", "10-14", "<18", "18-24 months" or "juvenile"; not "16-25" nor "15+"."""
    age = age.casefold()
    if _YOUNG.search(age):
        return True
    if not (years := _years_in(age)) or re.search(r"[+>≥]|\bover|least|older|more", age):
        return False
    is_under = re.search(r"<|under|less|younger", age)
    return max(years) <= ADULT_YEARS if is_under else max(years) < ADULT_YEARS


def _years_in(age: str) -> list[float]:
    return [
        float(end) / _IN_A_YEAR.get(unit[:1], 1)
        for *ends, unit in _AGE.findall(age.casefold().replace(",", "."))
        for end in filter(None, ends)
    ]


def _share_as_childlike(values: dict[str, float]) -> float:
    """Of adults, by the face's size, its ratio to the vault, or the size of both: the least."""
    face = np.array([code in _FACE for code in values], bool)
    if not face.any():
        return 1.0
    groups, measured = _adults(tuple(values)), np.array(list(values.values()))
    usual = np.average(groups.means, axis=0, weights=groups.counts)
    if np.median((measured / usual)[face]) > _SMALL:
        return 1.0
    of_face, of_vault = (part / max(part.sum(), 1) / usual for part in (face, ~face))
    weights = np.array([of_face, of_face - of_vault, of_face + 2 * of_vault])
    spreads = np.sqrt((weights @ groups.scatter * weights).sum(1) / groups.freedom)
    smaller = ndtr((measured - groups.means) @ weights.T / spreads)
    return float(np.average(smaller, axis=0, weights=groups.counts).min())


@cache
def _adults(codes: tuple[str, ...]) -> Groups:
    return Groups.of(*howells().crania(codes))
