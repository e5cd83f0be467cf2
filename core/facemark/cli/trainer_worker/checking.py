"""Reading every scan of a study or a folder, to find what is wrong before training starts."""

import json
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.names import distinct_names
from facemark.anatomy.protocol import Landmark, Protocol, decode_protocol
from facemark.app.training.folder import read_labels
from facemark.cli.child import Json
from facemark.cli.failures import Failures
from facemark.errors import FacemarkError
from facemark.faults import explain
from facemark.formats.scans.table import specimen_name
from facemark.geometry.alignment import rms_radius
from facemark.geometry.fitting import fit_to_scan
from facemark.progress import Progress
from facemark.study.edits import points_of
from facemark.study.source import Source
from facemark.study.trainer.checks import check
from facemark.study.trainer.dataset import Dataset, Labelled
from facemark.study.trainer.problems import Problem


class _Findings(Failures):
    def __init__(self) -> None:
        super().__init__(explain)
        self.problems: list[Problem] = []
        self.specimens: list[Labelled] = []
        self.off_surface: dict[str, tuple[str, ...]] = {}

    def add(self, name: str, cause: str) -> None:
        self.problems.append(Problem(f"{cause} It is left out.", name))

    def take(self, specimen: Labelled, off_surface: tuple[str, ...]) -> None:
        self.specimens.append(specimen)
        self.off_surface[specimen.name] = off_surface


def check_request(request: Json, progress: Progress) -> Json:
    """Takes {"dataset"} or {"folder", "protocol"}; gives the readable specimens, and problems."""
    findings = _Findings()
    if "folder" in request:
        known = request["protocol"] and decode_protocol(request["protocol"])
        protocol = _read_folder(Path(request["folder"]), known, findings, progress)
    else:
        protocol = _read_study(Dataset.from_json(request["dataset"]), findings, progress)
    dataset, problems = check(Dataset(protocol, tuple(findings.specimens)), findings.off_surface)
    listed = sorted([*findings.problems, *problems], key=lambda problem: problem.specimen)
    return {"dataset": dataset.to_json(), "problems": [asdict(each) for each in listed]}


def _read_study(dataset: Dataset, findings: _Findings, progress: Progress) -> Protocol:
    for done, specimen in enumerate(dataset.specimens):
        progress(done / len(dataset.specimens), f"Checking {specimen.name}")
        with findings.of(specimen.name):
            alone = replace(dataset, specimens=(specimen,))
            findings.take(specimen, _off_surface(json.dumps(alone.to_json())))
    return dataset.protocol


@lru_cache(maxsize=2000)
def _off_surface(one_specimen: str) -> tuple[str, ...]:
    """Remembered, so that checking again after a correction reads only that case's scan."""
    dataset = Dataset.from_json(json.loads(one_specimen))
    (specimen,) = dataset.specimens
    labels = specimen.landmarks_mm(dataset.protocol.codes)
    scan = specimen.in_millimetres(specimen.source.read()[0])
    fit = fit_to_scan(labels, scan, dataset.protocol)
    if _moved(labels, fit.landmarks):
        raise FacemarkError("Its points fit the scan only in another frame or unit.")
    return fit.off_surface


def _read_folder(
    folder: Path, known: Protocol | None, findings: _Findings, progress: Progress
) -> Protocol:
    pairs, problems = read_labels(folder, known)
    found = {pair.path: pair.labels for pair in pairs}
    findings.problems += [Problem(each.text, each.specimen) for each in problems]
    protocol = known or Protocol("", ())
    named = dict.fromkeys(code for labels in found.values() for code in labels.codes)
    further = [Landmark(code) for code in named if code not in protocol.codes]
    protocol = replace(protocol, landmarks=(*protocol.landmarks, *further))

    names = distinct_names([specimen_name(path) for path in found])
    for done, (name, (path, labels)) in enumerate(zip(names, found.items(), strict=True)):
        progress(done / len(found), f"Checking {name}")
        with findings.of(name):
            scan, source = Source(path.absolute(), protocol.layer).read()
            labels = labels.select(protocol.codes)
            fit = fit_to_scan(labels, scan, protocol)
            if _moved(labels, fit.landmarks):
                text = "Its file is in another frame or unit than the scan, and was converted."
                findings.problems.append(Problem(text, name))
            placed = points_of(fit.landmarks).items()
            points = {c: p.position for c, p in placed if p.position and p.status != "estimated"}
            scale = scan.unit.millimetres if scan.unit else _scale(labels, fit.landmarks)
            findings.take(Labelled(name, source, points, scale), fit.off_surface)
    return protocol


def _moved(labels: LandmarkSet, fitted: LandmarkSet) -> bool:
    return not np.allclose(labels.positions, fitted.positions, equal_nan=True)


def _scale(labels: LandmarkSet, fitted: LandmarkSet) -> float | None:
    """Millimetres to a unit of the scan, where only the landmark file states a unit."""
    before, after = rms_radius(labels.positions), rms_radius(fitted.positions)
    return labels.unit.millimetres * (before / after if after else 1) if labels.unit else None
