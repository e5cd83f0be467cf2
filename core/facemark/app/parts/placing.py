"""Auto-placing a case of several parts: on each joined bone, and on each loose part alone."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.space import Unit, unit_of
from facemark.app.cases import up_to_date
from facemark.app.parts.assembling import PartsRequest
from facemark.app.parts.specimen import PartScan, PartSource, Specimen, read_layout
from facemark.app.placing import PlacingRequest, PlacingResult, predict, prepare, take_result
from facemark.app.scan_cache import ScanCache
from facemark.errors import FacemarkError, UnfamiliarScanError
from facemark.geometry.cropping import doubting_edges
from facemark.placing.library import shipped_models
from facemark.progress import Progress, silent
from facemark.study.annotations import Point, Review
from facemark.study.case import Case
from facemark.study.intake import take_predictions
from facemark.study.prediction import Prediction, pack_heat, unpack_heat
from facemark.study.source import ScanFacts, Source

_TWICE = "it was also found on another part"
Found = dict[int, tuple[Prediction, bytes]]  # with its heat, for each part that the model knew


@dataclass(frozen=True)
class PartsPlaced:
    request: PartsRequest
    facts: list[ScanFacts]
    found: Found

    def take(self, case: Case) -> None:
        self.request.accept(case, self.facts)
        case.use(up_to_date(case.setup))
        found = {part: self.found[part.number] for part in case.parts if part.number in self.found}
        if all(set(each.points).isdisjoint(case.protocol.codes) for each, _ in found.values()):
            raise FacemarkError(f"The model no longer places the landmarks of {case.name}.")
        take_predictions(case.sheet(), found)


def place_case(case: Case) -> None:
    """Of one part or of several, in this process."""
    request, part = PartsRequest.of(case), case.first_part
    if case.parts[1:]:
        predict_parts(request).take(case)
    else:
        take_result(case, part, predict(PlacingRequest.of(case, part, shipped_models())))


def predict_parts(
    request: PartsRequest, progress: Progress = silent, *, cache: ScanCache | None = None
) -> PartsPlaced:
    progress(0, "Reading the parts")
    specimen, facts = read_layout(request.layout, cache)
    layout, bones = {each.number: each for each in request.layout}, specimen.bones()
    found: Found = {}
    for done, bone in enumerate(each.in_own_coordinates() for each in bones):
        progress(0.3 + 0.7 * done / len(bones), "Placing landmarks")
        first = layout[bone.parts[0].number]
        as_read = PlacingRequest(Source(first.source.path), request.model, first.scale)
        try:
            found |= _shared_out(predict(as_read, read=bone.for_placing()), bone, layout)
        except UnfamiliarScanError:
            if not found and done == len(bones) - 1:
                raise
    is_jaw = {part.number: part.is_jaw for part in specimen.parts if not part.is_loose}
    if set(is_jaw.values()) == {True, False}:
        found = _each_on_its_bone(found, is_jaw, prepare(request.model).protocol.jaw_codes)
    return PartsPlaced(request, facts, _without_rivals(found))


def _shared_out(
    result: PlacingResult, bone: Specimen, layout: Mapping[int, PartSource]
) -> Iterator[tuple[int, tuple[Prediction, bytes]]]:
    """For each part a prediction in the coordinates of its file, with the others' points absent."""
    whole, (places, heat) = result.prediction, unpack_heat(result.heat)
    landmarks = bone.shared_out(_as_set(whole.points))
    for part in bone.parts:
        source = layout[part.number].source
        in_file = part.own(landmarks.positions) * source.handedness
        own = doubting_edges(replace(landmarks, positions=in_file), source.crops)
        points = {}
        for (code, point), position in zip(whole.points.items(), in_file.tolist(), strict=True):
            if not point.position or landmarks.parts.get(code, 0) != part.number:
                points[code] = _absent(point)
            else:
                point = structs.replace(point, position=tuple(position))
                points[code] = point.doubted(own.reasons[code]) if code in own.reasons else point
        prediction = structs.replace(
            whole,
            points=points,
            unit=_unit_of(part, layout[part.number], whole.unit),
            mirrored=source.mirrored,
            contacts=whole.contacts if part is bone.parts[0] else {},
        )
        yield part.number, (prediction, pack_heat(part.own(places), heat))


def _unit_of(part: PartScan, known: PartSource, of_the_bone: Unit | None) -> Unit | None:
    if of_the_bone and np.isclose(part.factor, 1):
        return of_the_bone
    return unit_of(known.known_mm_per_unit)


def _each_on_its_bone(found: Found, is_jaw: Mapping[int, bool], jaw_codes: Set[str]) -> Found:
    """Shown a cranium alone, a model may take a fossa for the condyle, and the other way round."""
    kept = dict(found)
    for number in found.keys() & is_jaw:
        prediction, heat = found[number]
        points = {
            code: point if (code in jaw_codes) == is_jaw[number] else _absent(point)
            for code, point in prediction.points.items()
        }
        kept[number] = structs.replace(prediction, points=points), heat
    return kept


def _without_rivals(found: Found) -> Found:
    """A landmark that was found on two parts stays on the surer one, and is doubtful."""
    points = {number: dict(prediction.points) for number, (prediction, _) in found.items()}
    for code in next(iter(points.values())):
        rivals: Sequence[dict[str, Point]] = sorted(
            (own for own in points.values() if own[code].position),
            key=lambda own: (own[code].review is Review.DOUBTFUL, own[code].uncertainty_mm or 0),
        )
        for own in rivals if rivals[1:] else ():
            own[code] = own[code].doubted(_TWICE) if own is rivals[0] else _absent(own[code])
    return {n: (structs.replace(each, points=points[n]), heat) for n, (each, heat) in found.items()}


def _as_set(points: Mapping[str, Point]) -> LandmarkSet:
    positions = np.array([each.position or (np.nan,) * 3 for each in points.values()])
    statuses = tuple(each.status for each in points.values())
    return LandmarkSet("", tuple(points), positions, statuses, np.full(len(points), np.nan))


def _absent(point: Point) -> Point:
    return Point(point.origin, Review.PENDING, definition=point.definition)
