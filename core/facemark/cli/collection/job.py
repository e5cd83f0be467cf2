"""The work on one scan, which is the same in a child process and on a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.space import Unit
from facemark.cli.failures import cause_of
from facemark.cli.landmark_inputs import names_apart
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import file_stems
from facemark.formats.scans.table import read_scan, specimen_name
from facemark.placing.options import Device, Method

if TYPE_CHECKING:
    from facemark.placing.model import Model


@dataclass(frozen=True)
class Settings:
    model: str  # a shipped model's name, or an absolute path
    model_checksum: str
    method: Method
    unit: Unit | None
    series: str | None
    device: Device


@dataclass(frozen=True)
class Job:
    scan: Path  # absolute, since a cluster's workers have their own working folders
    specimen: str
    settings: Settings
    picture: Path | None = None


@dataclass(frozen=True)
class Outcome:
    """Landmarks, or the cause of the failure; both if only the picture failed."""

    landmarks: LandmarkSet | None = None
    failure: str = ""


def jobs_for(scans: Sequence[Path], settings: Settings, pictures: Path | None) -> list[Job]:
    """Names go by the order of the inputs, so they do not depend on which scans fail."""
    names = names_apart([(scan, specimen_name(scan)) for scan in scans])
    stems = file_stems(names)
    return [
        Job(scan.absolute(), name, settings, pictures and pictures.absolute() / f"{stem}.png")
        for scan, name, stem in zip(scans, names, stems, strict=True)
    ]


def do(job: Job) -> Outcome:
    from facemark.placing.pipeline import place

    settings, landmarks = job.settings, None
    try:
        model = _model(settings)
        scan = read_scan(job.scan, layer=model.protocol.layer, series=settings.series)
        placement = place(scan, model, settings.method, settings.unit)
        landmarks = replace(
            placement.landmarks,
            specimen=job.specimen,
            model=f"{model.card.name} {model.checksum[:12]} {settings.method}",
            notes=(*scan.notes, *placement.notes),
        )
        if job.picture:
            from facemark.study.report_views import write_picture

            write_picture(scan.surface, landmarks, job.picture)
    except Exception as error:
        return Outcome(landmarks, cause_of(error))
    return Outcome(landmarks)


@lru_cache(maxsize=1)
def _model(settings: Settings) -> "Model":
    from facemark.placing.model_file import load_model

    model = load_model(settings.model, settings.device)
    if model.checksum != settings.model_checksum:
        raise FacemarkError("The model file is not the one that the run started with.")
    return model
