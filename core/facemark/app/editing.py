"""Edits that need the scan as well as the study."""

import numpy as np

from facemark.anatomy.names import partner
from facemark.app.curves import following_curves
from facemark.app.parts.specimen import Specimen
from facemark.geometry.calipers import take_contacts
from facemark.geometry.construction import follow
from facemark.geometry.curves.tracing import Tracer
from facemark.geometry.mirror_estimate import mirrored
from facemark.study.annotations import AUTOMATIC
from facemark.study.case import Case
from facemark.study.edits import Edit
from facemark.study.log import MAIN


def move_point(
    case: Case,
    code: str,
    position: np.ndarray,
    specimen: Specimen,
    observer: str = MAIN,
    *,
    nudged: bool = False,
    seen: Specimen | None = None,
) -> Edit | None:
    """Its curves follow in the same edit, as do constructed points that no person has placed.

    Only the points of its own part count for those, so that they owe nothing to the assembly.
    It lands on one of the parts that are `seen`, but calipers and curves meet the others too.
    """
    seen = seen or specimen
    sheet, landmarks, following = case.sheet(observer), case.landmarks(observer), {}
    contacts, curves = {}, {}
    if code in landmarks.codes and np.isfinite(position).all():
        landmarks.positions[landmarks.codes.index(code)] = position
        fixed = [c for c, point in sheet.points.items() if point.origin.maker not in AUTOMATIC]
        part = seen.part_at(position)
        landmarks.parts[code] = part.number
        own = landmarks.on_parts([part.number])
        following = follow(case.protocol, own, part.surface, [code], fixed)
        scan = (Specimen((part,)) if part.is_loose else specimen.seated()).scan
        contacts = take_contacts(case.protocol, landmarks, scan.surface, resting_on=code)
        curves = following_curves(case, code, position, Tracer(scan.surface, scan.volume), observer)
    with case.locating(specimen.parts_at):
        return sheet.place(
            code,
            position,
            part=landmarks.parts.get(code),
            nudged=nudged,
            following=following,
            contacts=contacts,
            curves=curves,
        )


def estimate_from_partner(case: Case, code: str, observer: str = MAIN) -> Edit | None:
    """It has no bone of its own, so it moves with its partner's part."""
    landmarks = case.landmarks(observer)
    part = landmarks.parts.get(partner(code) or "", 0)
    return case.sheet(observer).estimate(code, mirrored(landmarks, code), part)
