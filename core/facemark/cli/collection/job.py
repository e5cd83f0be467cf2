"""The work on one scan, which is the same in a child process and on a cluster."""

import multiprocessing
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Layer
from facemark.api import load_model, place
from facemark.cli.collection.process import Process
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
    layer: Layer  # the model's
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
    settings, landmarks = job.settings, None
    try:
        scan, model = _scan_and_model(job)
        landmarks = place(scan, model, units=settings.unit, method=settings.method)
        landmarks = replace(landmarks, specimen=job.specimen)
        if job.picture:
            from facemark.study.report_views import write_picture

            write_picture(scan.surface, landmarks, job.picture)
    except Exception as error:
        return Outcome(landmarks, cause_of(error))
    return Outcome(landmarks)


def _scan_and_model(job: Job) -> tuple[Scan, "Model"]:
    """Importing torch takes as long as reading a CT, so a process does the two at once."""
    is_loaded = _model.cache_info().currsize > 0
    if is_loaded or multiprocessing.current_process().daemon:  # a daemon may have no children
        return _read(job), _model(job.settings)
    with closing(Process()) as reader:
        reader.begin(_read, job)
        model = _model(job.settings)
        return reader.result(), model


def _read(job: Job) -> Scan:
    """Only what placing needs: the voxels take ten times the memory of their surface."""
    scan = read_scan(job.scan, layer=job.settings.layer, series=job.settings.series)
    return replace(scan, volume=None, debris=None)


@lru_cache(maxsize=1)
def _model(settings: Settings) -> "Model":
    model = load_model(settings.model, device=settings.device)
    if model.checksum != settings.model_checksum:
        raise FacemarkError("The model file is not the one that the run started with.")
    return model
