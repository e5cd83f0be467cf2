"""The child process that places landmarks for the window.

It takes {"source", "model", "scale", "cache"}, and gives {"facts", "prediction", "heat"}.
"""

import base64
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.space import Unit
from facemark.cli.child import Json, serve
from facemark.placing.library import describe_model
from facemark.progress import Progress, stage
from facemark.study.case import ScanFacts
from facemark.study.edits import points_of
from facemark.study.prediction import Prediction, pack_heat
from facemark.study.scan_cache import ScanCache
from facemark.study.source import Source

if TYPE_CHECKING:
    from facemark.placing.model import Model


def answer(request: Json, progress: Progress) -> Json:
    progress(0, "Loading the model")
    model = prepare(request["model"])
    from facemark.placing.pipeline import place

    source, reading = Source.from_json(request["source"]), stage(progress, 0.2, 0.7)
    kept = ScanCache(Path(request["cache"])).recall(source, reading, voxels=False)
    scan, source = (kept.scan, kept.source) if kept else source.read(reading)
    facts = ScanFacts.of(scan, source)

    progress(0.7, "Placing landmarks")
    if scale := request["scale"]:
        surface = replace(scan.surface, vertices=scan.surface.vertices * scale)
        scan = replace(scan, surface=surface, unit=Unit.MM)
    placement = place(scan, model)
    landmarks = placement.landmarks
    unit, scale = (None, scale) if scale else (landmarks.unit, 1)
    prediction = Prediction(
        model.card.name,
        model.checksum,
        version("facemark"),
        points_of(replace(landmarks, positions=landmarks.positions / scale)),
        placement.notes,
        unit,
        model.card.text(),
    )
    heat = base64.b64encode(pack_heat(placement.heat_points / scale, placement.heat)).decode()
    return {"facts": facts.to_text(), "prediction": prediction.to_json(), "heat": heat}


def prepare(name_or_path: str) -> "Model":
    """All that can be done before the scan is known."""
    import facemark.placing.pipeline  # noqa: F401

    return _model(name_or_path, describe_model(name_or_path).checksum)


@lru_cache(maxsize=1)
def _model(name_or_path: str, checksum: str) -> "Model":
    """The checksum is part of the key, so that a replaced file is loaded afresh."""
    from facemark.placing.model_file import load_model

    return load_model(name_or_path)


if __name__ == "__main__":
    serve(answer, prepare)
