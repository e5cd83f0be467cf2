"""The work on one scan, which is the same in a child process and on a cluster."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.anatomy.surface import Layer
from facemark.app.landmarking import place_on
from facemark.errors import FacemarkError
from facemark.faults import cause_of
from facemark.formats.landmarks.table import file_stems
from facemark.formats.scans.table import read_scan
from facemark.placing.options import Device, Method
from facemark.progress import Progress, silent
from facemark.workers.worker import Worker

if TYPE_CHECKING:
    from facemark.placing.model import Model


@dataclass(frozen=True)
class JobSettings:
    model: str  # a shipped model's name, or an absolute path
    model_checksum: str
    layer: Layer  # the model's
    method: Method
    unit: Unit | None
    series: str | None
    device: Device
    voxel_size: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Job:
    scan: Path  # absolute, since a cluster's workers have their own working folders
    specimen: str
    settings: JobSettings
    picture: Path | None = None


@dataclass(frozen=True)
class JobResult:
    """Landmarks, or the cause of the failure; both if only the picture failed."""

    landmarks: LandmarkSet | None = None
    failure: str = ""


def jobs_for(
    scans: list[Path], names: list[str], settings: JobSettings, pictures: Path | None
) -> list[Job]:
    return [
        Job(scan.absolute(), name, settings, pictures and pictures.absolute() / f"{stem}.png")
        for scan, name, stem in zip(scans, names, file_stems(names), strict=True)
    ]


def run_job(job: Job, progress: Progress = silent) -> JobResult:
    settings, landmarks = job.settings, None
    try:
        scan, model = _scan_and_model(job)
        landmarks = place_on(scan, model, settings.method, settings.unit)
        landmarks = replace(landmarks, specimen=job.specimen)
        if job.picture:
            from facemark.reports.views import write_picture

            write_picture(scan.surface, landmarks, job.picture, model.protocol.plane)
    except Exception as error:
        return JobResult(landmarks, cause_of(error))
    return JobResult(landmarks)


def _scan_and_model(job: Job) -> tuple[Scan, "Model"]:
    """Importing torch takes as long as reading a CT, so a process does the two at once."""
    if _model.cache_info().currsize:
        return _read(job), _model(job.settings)
    with ThreadPoolExecutor(1) as waiter, closing(Worker()) as reader:
        scan = waiter.submit(reader.call, partial(_read, job))
        model = _model(job.settings)
        return scan.result(), model


def _read(job: Job, progress: Progress = silent) -> Scan:
    how = job.settings
    scan = read_scan(job.scan, layer=how.layer, series=how.series, voxel_size=how.voxel_size)
    return replace(scan, debris=None)


@lru_cache(maxsize=1)
def _model(settings: JobSettings) -> "Model":
    from facemark.placing.model_file import load_model

    model = load_model(settings.model, settings.device)
    if model.checksum != settings.model_checksum:
        raise FacemarkError("The model file is not the one that the run started with.")
    return model
