"""Auto-placing a case. The slow part takes and gives plain data, so any process can do it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from msgspec import structs

from facemark.anatomy.flips import MIRROR_X
from facemark.anatomy.landmarks import Status
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.app.cases import setup_of, up_to_date
from facemark.app.landmarking import kept_model
from facemark.app.scan_cache import ScanCache
from facemark.build import build_name
from facemark.errors import FacemarkError, UnfamiliarScanError
from facemark.geometry.cropping import doubting_edges
from facemark.placing.library import describe_model, model_path, shipped_models
from facemark.placing.options import Device
from facemark.progress import Progress, silent, stage
from facemark.study.annotations import definition_key, points_of
from facemark.study.case import Case
from facemark.study.intake import take_predictions
from facemark.study.part import Part
from facemark.study.prediction import Prediction, model_title, pack_heat
from facemark.study.source import ScanFacts, Source
from facemark.study.study import Study

if TYPE_CHECKING:
    from facemark.placing.model import Model


@dataclass(frozen=True)
class PlacingRequest:
    source: Source
    model: str
    scale: float | None  # millimetres to a unit of the scan, where a person has set that
    other_models: tuple[str, ...] = ()  # to try in turn if `model` does not know the scan

    @classmethod
    def of(cls, case: Case, part: Part, other_models: Iterable[str] = ()) -> "PlacingRequest":
        others = () if case.stored_codes else (each for each in other_models if each != case.model)
        return cls(part.source, case.model, part.state.scale, tuple(others))


@dataclass(frozen=True)
class PlacingResult:
    request: PlacingRequest
    model: str  # the one that knew the scan
    facts: ScanFacts
    prediction: Prediction
    heat: bytes

    def answers(self, request: PlacingRequest) -> bool:
        """Whether asking now would give this again."""
        return (
            request == self.request
            and describe_model(self.model).checksum == self.prediction.model_checksum
        )


def predict(
    request: PlacingRequest,
    progress: Progress = silent,
    *,
    scans: ScanCache | None = None,
    read: Scan | None = None,
) -> PlacingResult:
    """`read` is the request's scan, where the caller has it."""
    progress(0, "Loading the model")
    prepare(request.model)
    source, reading = request.source, stage(progress, 0.2, 0.7)
    if read is None:
        cached = scans.recall(source, reading) if scans else None
        read, source = (cached.scan, cached.source) if cached else source.read(reading)
    progress(0.7, "Placing landmarks")
    try:
        return _place(request, request.model, read, source)
    except UnfamiliarScanError:
        for other in request.other_models if read.volume is None else ():
            progress(0.8, "Trying another model")
            with suppress(FacemarkError):
                return _place(request, other, read, source)
        raise


def _place(request: PlacingRequest, name: str, scan: Scan, source: Source) -> PlacingResult:
    from facemark.placing.pipeline import place

    model, facts, scale = prepare(name), ScanFacts.of(scan, source), request.scale or 1
    if scale != 1:
        surface = replace(scan.surface, vertices=scan.surface.vertices * scale)
        scan = replace(scan, surface=surface, volume=None, volume_within=None)
    placement = place(replace(scan, unit=Unit.MM) if request.scale else scan, model)
    into_file = (MIRROR_X if source.mirrored else 1) / scale
    landmarks = replace(
        placement.landmarks,
        positions=placement.landmarks.positions * into_file,
        model=model_title(model.card.name, model.checksum),
    )
    landmarks = doubting_edges(landmarks, source.crops)
    keys = {landmark.code: definition_key(landmark) for landmark in model.protocol.landmarks}
    prediction = Prediction(
        model.card.name,
        model.checksum,
        build_name(),
        {c: structs.replace(p, definition=keys[c]) for c, p in points_of(landmarks).items()},
        notes=tuple(note for note in placement.notes if note not in facts.notes),
        unit=None if request.scale else landmarks.unit,
        card=model.card.text(),
        unit_guessed=landmarks.unit_guessed,
        mirrored=source.mirrored,
        contacts=landmarks.contacts,
    )
    heat = pack_heat(placement.heat_points / scale, placement.heat)
    return PlacingResult(request, name, facts, prediction, heat)


def take_result(case: Case, part: Part, result: PlacingResult) -> None:
    """Refuses a result for a scan that has since been changed, or is now read in another way."""
    asked, now = result.request, PlacingRequest.of(case, part)
    if part.facts.checksum not in (None, asked.source.checksum, result.facts.checksum):
        raise FacemarkError(f"{part.path.name} changed while it was being placed.")
    if (asked.source.options, asked.scale) != (now.source.options, now.scale):
        raise FacemarkError(f"{case.name} was changed while it was being placed; place it again.")
    is_other = result.model != asked.model and not case.stored_codes
    case.use(setup_of(result.model) if is_other else up_to_date(case.setup))
    if set(result.prediction.points).isdisjoint(case.protocol.codes):
        raise FacemarkError(f"The model no longer places the landmarks of {case.name}.")
    part.learn(result.facts)
    take_predictions(case.sheet(), {part: (result.prediction, result.heat)})


def waiting_cases(study: Study) -> list[Case]:
    """Those that no model has seen, or that lack a point which their model places."""

    @cache
    def codes_of(model: str) -> set[str]:
        with suppress(FacemarkError):
            return set(describe_model(model).protocol.codes)
        return set()

    def is_waiting(case: Case) -> bool:
        sheet, codes = case.sheet(), case.protocol.codes
        if not any(part.prediction for part in case.parts):
            return not all(map(sheet.is_settled, codes)) or not case.mm_per_unit
        return not codes_of(case.model).isdisjoint(set(codes) - set(sheet.points))

    return [case for case in study.cases if case.model and is_waiting(case)]


def summary_of(case: Case) -> str:
    """Such as "70 placed, 9 of them doubtful, 8 not found"."""
    points = case.points().values()
    statuses = [point.status for point in points if not point.is_settled]
    counts = {
        "placed": len(statuses) - statuses.count(Status.MISSING),
        "of them doubtful": statuses.count(Status.DOUBTFUL),
        "not found": statuses.count(Status.MISSING),
        "of yours kept": len(points) - len(statuses),
    }
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def is_model(name_or_path: str) -> bool:
    """If not, the landmarks are placed by hand."""
    return name_or_path in shipped_models() or os.path.isfile(name_or_path)  # noqa: PTH113, never raises


def warm_up(name_or_path: str, progress: Progress = silent) -> None:
    """A task for a worker. A fault is left for the request that needs the model."""
    with suppress(FacemarkError):
        prepare(name_or_path)


def prepare(name_or_path: str) -> "Model":
    """All that can be done before the scan is known."""
    build_name()  # it reads all of Facemark, once
    path = model_path(name_or_path).resolve()
    return kept_model(path, Device.AUTO, describe_model(path).checksum)
