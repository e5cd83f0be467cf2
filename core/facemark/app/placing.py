"""Auto-placing a case. The slow part takes and gives plain data, so any process can do it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from msgspec import structs

from facemark.anatomy.landmarks import Status
from facemark.anatomy.space import MIRROR_X, Unit
from facemark.app.scan_cache import ScanCache
from facemark.errors import FacemarkError
from facemark.placing.library import describe_model
from facemark.placing.options import Method
from facemark.progress import Progress, silent, stage
from facemark.study.annotations import definition_key, points_of
from facemark.study.case import Case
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

    @classmethod
    def of(cls, case: Case, part: Part) -> "PlacingRequest":
        return cls(part.source, case.model, part.state.scale)


@dataclass(frozen=True)
class PlacingResult:
    request: PlacingRequest
    facts: ScanFacts
    prediction: Prediction
    heat: bytes


def predict(
    request: PlacingRequest,
    progress: Progress = silent,
    *,
    scans: ScanCache | None = None,
    model: "Model | None" = None,
    method: Method = Method.FULL,
) -> PlacingResult:
    """`model` is the request's, where the caller has it loaded."""
    progress(0, "Loading the model")
    model = model or prepare(request.model)
    from facemark.placing.pipeline import place

    reading = stage(progress, 0.2, 0.7)
    cached = scans.recall(request.source, reading) if scans else None
    scan, source = (cached.scan, cached.source) if cached else request.source.read(reading)
    facts, scale = ScanFacts.of(scan, source), request.scale or 1

    progress(0.7, "Placing landmarks")
    if scale != 1:
        surface = replace(scan.surface, vertices=scan.surface.vertices * scale)
        scan = replace(scan, surface=surface, volume=None)
    placement = place(replace(scan, unit=Unit.MM) if request.scale else scan, model, method)
    into_file = (MIRROR_X if source.mirrored else 1) / scale
    landmarks = replace(
        placement.landmarks,
        positions=placement.landmarks.positions * into_file,
        model=model_title(model.card.name, model.checksum),
    )
    keys = {landmark.code: definition_key(landmark) for landmark in model.protocol.landmarks}
    prediction = Prediction(
        model.card.name,
        model.checksum,
        version("facemark"),
        {c: structs.replace(p, definition=keys[c]) for c, p in points_of(landmarks).items()},
        tuple(note for note in placement.notes if note not in facts.notes),
        None if request.scale else landmarks.unit,
        model.card.text(),
        landmarks.unit_guessed,
        source.mirrored,
    )
    heat = pack_heat(placement.heat_points / scale, placement.heat)
    return PlacingResult(request, facts, prediction, heat)


def take_result(case: Case, part: Part, result: PlacingResult) -> None:
    """Refuses a result for a scan that has since been changed, or is now read in another way."""
    asked, now = result.request, PlacingRequest.of(case, part)
    if part.facts.checksum not in (None, asked.source.checksum, result.facts.checksum):
        raise FacemarkError(f"{part.path.name} changed while it was being placed.")
    if (asked.source.options, asked.scale) != (now.source.options, now.scale):
        raise FacemarkError(f"{case.name} was changed while it was being placed; place it again.")
    if set(result.prediction.points).isdisjoint(case.protocol.codes):
        raise FacemarkError(f"The model no longer places the landmarks of {case.name}.")
    part.learn(result.facts)
    case.take_prediction(result.prediction, result.heat, part)


def place_case(case: Case, model: "Model | None" = None, method: Method = Method.FULL) -> None:
    """In this process."""
    if not (model or case.model):
        raise FacemarkError(f"{case.name} is placed by hand: it has no model.")
    for part in case.parts:
        result = predict(PlacingRequest.of(case, part), model=model, method=method)
        take_result(case, part, result)


def waiting_cases(study: Study) -> list[Case]:
    """Those that no model has seen, or that lack a point which their model places."""

    @cache
    def codes_of(model: str) -> set[str]:
        with suppress(FacemarkError):
            return set(describe_model(model).protocol.codes)
        return set()

    def is_waiting(case: Case) -> bool:
        sheet, codes = case.sheet(), case.protocol.codes
        if not case.first_part.prediction:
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


def warm_up(name_or_path: str, progress: Progress = silent) -> None:
    """A task for a worker. A fault is left for the request that needs the model."""
    with suppress(FacemarkError):
        prepare(name_or_path)


def prepare(name_or_path: str) -> "Model":
    """All that can be done before the scan is known."""
    import facemark.placing.pipeline  # noqa: F401

    return _model(name_or_path, describe_model(name_or_path).checksum)


@lru_cache(maxsize=1)
def _model(name_or_path: str, checksum: str) -> "Model":
    """The checksum is part of the key, so that a replaced file is loaded afresh."""
    from facemark.placing.model_file import load_model

    return load_model(name_or_path)
