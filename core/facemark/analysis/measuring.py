"""Measuring a file's specimen, whose names and unit are not yet known to be right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import isnan

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import in_protocol_codes
from facemark.anatomy.protocol import Measurement, Protocol
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Layer
from facemark.errors import FacemarkError
from facemark.geometry.measurements import Reading, measure_all, size_against_reference
from facemark.threads import blocks

PLAUSIBLE_SIZES = (0.35, 2.0)  # as a share of the reference means
# Faces share codes with skulls (g, n, zy), but a chord on the skin is no cranial measurement.
SKIN_ONLY = {"prn", "pronasale", "sto", "stomion", "ch", "cheilion", "en", "ex", "cph", "ls", "li"}
_SPECIMENS_AT_ONCE = 250


@dataclass(frozen=True, eq=False)
class ReadySpecimen:
    """A specimen in the protocol's codes, with what is to be measured on it."""

    landmarks: LandmarkSet
    measurements: Sequence[Measurement]
    notes: list[str]  # its own, and what was assumed of its names and unit
    protocol: Protocol
    is_sized: bool  # a person has given its unit or scale

    def checked_notes(self, readings: list[Reading]) -> list[str]:
        """Refuses readings that show the unit to be wrong, or leave it unknown."""
        name, unit = self.landmarks.specimen, self.landmarks.unit
        if self.is_sized:
            return self.notes
        size = size_against_reference(readings)
        if not isnan(size) and not PLAUSIBLE_SIZES[0] < size < PLAUSIBLE_SIZES[1]:
            raise FacemarkError(
                f"In {unit or Unit.MM}, {name} would be {size:.2g} times the size of "
                f"a human {self.protocol.name}; give its unit with --units."
            )
        if unit:
            return self.notes
        if isnan(size) and any(each.text and not each.is_angle for each in readings):
            raise FacemarkError(f"{name} has no unit; give it with --units.")
        return [*self.notes, "The file states no unit; the size is right for millimetres."]


def measure_specimen(
    landmarks: LandmarkSet,
    protocol: Protocol,
    own: Sequence[Measurement],
    unit: Unit | None,
    *,
    by_order: bool,
) -> tuple[list[Reading], list[str]]:
    """The readings and notes of one specimen."""
    specimen = made_ready(landmarks, protocol, own, unit, by_order=by_order)
    (readings,) = readings_of([specimen])
    return readings, specimen.checked_notes(readings)


def readings_of(specimens: Sequence[ReadySpecimen]) -> Iterator[list[Reading]]:
    """Each specimen's, taken a few at a time so that a collection's need not all be held."""
    for some in blocks(len(specimens), _SPECIMENS_AT_ONCE):
        yield from measure_all(
            [(s.landmarks, s.measurements, s.landmarks.mm_per_unit or 1) for s in specimens[some]]
        )


def made_ready(
    landmarks: LandmarkSet,
    protocol: Protocol,
    own: Sequence[Measurement],
    unit: Unit | None,
    *,
    by_order: bool,
) -> ReadySpecimen:
    """For the protocol's measurements, if the points are its points, then the user's own."""
    name, labels = landmarks.specimen, landmarks.codes
    landmarks, notes = in_protocol_codes(landmarks, protocol, by_order=by_order)
    if own:
        code_of = dict(zip(labels, landmarks.codes, strict=True))
        own = [_on_points(each, tuple(code_of.get(p, p) for p in each.points)) for each in own]
        known = {*landmarks.codes, *protocol.codes}
        if unknown := [code for each in own for code in each.points if code not in known]:
            raise FacemarkError(f"{name} has no landmark {unknown[0]}.")

    doubt = _why_not(
        landmarks.without_curves().codes, protocol.codes, protocol.layer, protocol.name
    )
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
    is_sized = bool(unit or landmarks.scale)
    return ReadySpecimen(landmarks, [*standard, *own], notes, protocol, is_sized)


@lru_cache(1024)
def _on_points(measurement: Measurement, points: tuple[str, ...]) -> Measurement:
    """The same object each time, so that specimens are measured together."""
    return replace(measurement, points=points)


@lru_cache(16)
def _why_not(codes: tuple[str, ...], known: tuple[str, ...], layer: Layer, name: str) -> str:
    """Why these seem not to be a protocol's `known` points; empty if they seem to be."""
    skin = [code for code in codes if code.casefold().split("_")[0] in SKIN_ONLY]
    if skin and layer is Layer.BONE:
        return f"has points on the skin, such as {skin[0]}"
    shared = len(set(codes) & set(known))
    if shared <= min(len(codes) / 2, len(known) / 3):
        return f"has only {shared} of {len(codes)} points named as in the {name} protocol"
    return ""
