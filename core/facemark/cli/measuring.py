"""Measuring a file's specimen, whose names and unit are not yet known to be right."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import in_protocol_codes
from facemark.anatomy.protocol import Measurement, Protocol
from facemark.anatomy.space import Unit
from facemark.errors import FacemarkError
from facemark.geometry.measurements import Reading, measure, size_against_reference

PLAUSIBLE_SIZES = (0.35, 2.0)  # as a share of the reference means


def measure_specimen(
    landmarks: LandmarkSet,
    protocol: Protocol,
    own: Sequence[Measurement],
    unit: Unit | None,
    *,
    by_order: bool,
) -> tuple[list[Reading], list[str]]:
    """The protocol's readings, if the points are its points, then the user's own; and notes."""
    name, labels = landmarks.specimen, landmarks.codes
    landmarks, notes = in_protocol_codes(landmarks, protocol, by_order=by_order)
    code_of = dict(zip(labels, landmarks.codes, strict=True))
    own = [replace(each, points=tuple(code_of.get(p, p) for p in each.points)) for each in own]
    known = {*landmarks.codes, *protocol.codes}
    if unknown := [code for each in own for code in each.points if code not in known]:
        raise FacemarkError(f"{name} has no landmark {unknown[0]}.")

    # Other protocols share codes (g, n, zy), but a chord on the skin is no cranial measurement.
    shared = len(set(landmarks.codes) & set(protocol.codes))
    standard = protocol.measurements if shared > len(labels) / 2 or (by_order and shared) else ()
    if not standard and not own:
        raise FacemarkError(
            f"Only {shared} of the {len(labels)} points of {name} belong to the {protocol.name} "
            f"protocol; if they are its points, give --protocol {protocol.name}."
        )

    if unit and landmarks.unit not in (None, unit):
        notes.append(f"The file says {landmarks.unit}, but --units says {unit}, which was used.")
    mm_per_unit = (unit or landmarks.unit or Unit.MM).millimetres
    readings = measure(landmarks, [*standard, *own], mm_per_unit)
    size = size_against_reference(readings)
    if not unit:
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
