"""Measuring a file's specimen, whose names and unit are not yet known to be right."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import in_protocol_codes
from facemark.anatomy.protocol import Measurement, Protocol
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Layer
from facemark.errors import FacemarkError
from facemark.geometry.measurements import Reading, measure, size_against_reference

PLAUSIBLE_SIZES = (0.35, 2.0)  # as a share of the reference means
# Faces share codes with skulls (g, n, zy), but a chord on the skin is no cranial measurement.
SKIN_ONLY = {"prn", "pronasale", "sto", "stomion", "ch", "cheilion", "en", "ex", "cph", "ls", "li"}


def measure_specimen(
    landmarks: LandmarkSet,
    protocol: Protocol,
    own: Sequence[Measurement],
    unit: Unit | None,
    *,
    by_order: bool,
) -> tuple[list[Reading], list[str]]:
    """The protocol's readings, if the points are its points, then the user's own.

    The notes are the specimen's own, and what was assumed of its names and unit.
    """
    name, labels = landmarks.specimen, landmarks.codes
    landmarks, notes = in_protocol_codes(landmarks, protocol, by_order=by_order)
    code_of = dict(zip(labels, landmarks.codes, strict=True))
    own = [replace(each, points=tuple(code_of.get(p, p) for p in each.points)) for each in own]
    known = {*landmarks.codes, *protocol.codes}
    if unknown := [code for each in own for code in each.points if code not in known]:
        raise FacemarkError(f"{name} has no landmark {unknown[0]}.")

    doubt = _why_not(landmarks.without_curves().codes, protocol)
    insisted = by_order and not set(protocol.codes).isdisjoint(landmarks.codes)
    standard = protocol.measurements if insisted or not doubt else ()
    if not standard and not own:
        raise FacemarkError(
            f"{name} {doubt or 'has nothing to measure'}; give --protocol {protocol.name} if its "
            "points are that protocol's, or --distance for lengths of your own."
        )

    notes = [*landmarks.notes, *notes]
    if landmarks.scale:
        notes.append(f"A known distance set the scale to {landmarks.scale:.6g} mm a unit.")
        if unit:
            notes.append("That scale was used, and not --units.")
    elif unit:
        if landmarks.unit not in (None, unit):
            notes.append(
                f"The file says {landmarks.unit}, but --units says {unit}, which was used."
            )
        landmarks = replace(landmarks, unit=unit, unit_guessed=False)
    readings = measure(landmarks, [*standard, *own], landmarks.mm_per_unit or 1.0)
    if not unit and not landmarks.scale:
        size = size_against_reference(readings)
        if not isnan(size) and not PLAUSIBLE_SIZES[0] < size < PLAUSIBLE_SIZES[1]:
            raise FacemarkError(
                f"In {landmarks.unit or Unit.MM}, {name} would be {size:.2g} times the size of "
                f"a human {protocol.name}; give its unit with --units."
            )
        if not landmarks.unit:
            if isnan(size) and any(each.text and not each.is_angle for each in readings):
                raise FacemarkError(f"{name} has no unit; give it with --units.")
            notes.append("The file states no unit; the size is right for millimetres.")
    return readings, notes


def _why_not(codes: Sequence[str], protocol: Protocol) -> str:
    """Why these seem not to be the protocol's points; empty if they seem to be."""
    skin = [code for code in codes if code.casefold().split("_")[0] in SKIN_ONLY]
    if skin and protocol.layer is Layer.BONE:
        return f"has points on the skin, such as {skin[0]}"
    shared = len(set(codes) & set(protocol.codes))
    if shared <= min(len(codes) / 2, len(protocol.codes) / 3):
        return f"has only {shared} of {len(codes)} points named as in the {protocol.name} protocol"
    return ""
