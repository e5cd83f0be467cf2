"""Edits that need the scan as well as the study."""

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.geometry.calipers import take_contacts
from facemark.geometry.construction import follow
from facemark.study.annotations import Maker
from facemark.study.case import Case
from facemark.study.edits import Edit
from facemark.study.log import MAIN


def move_point(
    case: Case,
    code: str,
    position: np.ndarray,
    surface: Surface,
    observer: str = MAIN,
    *,
    nudged: bool = False,
) -> Edit | None:
    """Constructed points that rest on it follow in the same edit, unless a person placed them."""
    sheet, landmarks, following = case.sheet(observer), case.landmarks(observer), {}
    contacts = {}
    if code in landmarks.codes and np.isfinite(position).all():
        landmarks.positions[landmarks.codes.index(code)] = position
        automatic = (Maker.MODEL, Maker.CONSTRUCTION)
        fixed = [c for c, point in sheet.points.items() if point.origin.maker not in automatic]
        following = follow(case.protocol, landmarks, surface, [code], fixed)
        contacts = take_contacts(case.protocol, landmarks, surface, resting_on=code)
    return sheet.place(code, position, nudged=nudged, following=following, contacts=contacts)
