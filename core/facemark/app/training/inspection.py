"""Setting one specimen's labels against its own scan."""

from dataclasses import dataclass, replace

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Landmark, Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit, unit_of
from facemark.anatomy.surface import Layer
from facemark.app.training.folder import LabelledScan
from facemark.errors import FacemarkError
from facemark.geometry.alignment import rms_radius
from facemark.geometry.fitting import Fit, fit_to_scan
from facemark.study.source import Source, VoxelSize
from facemark.training.dataset import Example, labels_of, landmark_set
from facemark.training.problems import Problem
from facemark.training.units import UnitEvidence

_VERTICES_FOR_A_RADIUS = 10_000


@dataclass(frozen=True)
class Inspection:
    evidence: UnitEvidence[Source]  # with the example, whose unit is still to be settled
    off_surface: tuple[str, ...]  # codes
    problems: tuple[Problem, ...] = ()


def inspect_pair(
    pair: LabelledScan, protocol: Protocol | None, unit: Unit | None, voxel_size: VoxelSize | None
) -> tuple[Inspection, Scan]:
    """`unit` and `voxel_size` are a person's word for a scan that states none."""
    layer = protocol.layer if protocol else Layer.BONE
    scan, source = Source(pair.path, layer, voxel_size=voxel_size).read()
    labels = pair.labels
    fit = _fit(labels, scan, protocol)
    growth = _growth(labels, fit.landmarks)
    stated = [scan.unit.millimetres] if scan.unit else []
    if scan.from_voxels or unit:
        stated = stated or [(unit or Unit.MM).millimetres]
    elif labels.scale:
        stated = [labels.scale / growth]
    elif labels.unit:
        stated.append(labels.unit.millimetres / growth)
    example = Example(pair.name, source, labels_of(fit.landmarks), None, _from_model(labels))
    certain = bool(scan.from_voxels or unit or labels.scale)
    evidence = UnitEvidence(example, _radius(scan), tuple(stated), 1 / growth, certain)
    text = "Its landmark file is in another frame or unit than the scan, and was converted."
    problems = [Problem(text, pair.name)] if _moved(labels, fit.landmarks) else []
    if count := len(example.from_model):
        text = f"{count} of its labels lie just where a model put them, and cannot test a model."
        problems.append(Problem(text, pair.name))
    return Inspection(evidence, fit.off_surface, tuple(problems)), scan


def inspect_case(example: Example[Source], protocol: Protocol | None) -> Inspection:
    """For a case of a study, whose points are in its scan's coordinates."""
    scan, source = example.source.read()
    labels = landmark_set(example.name, example.points)
    fit = _fit(labels, scan, protocol)
    if _moved(labels, fit.landmarks):
        raise FacemarkError("Its points fit the scan only in another frame or unit.")
    scale = example.mm_per_unit
    evidence = UnitEvidence(
        replace(example, source=source),
        _radius(scan),
        stated=(scale,) if scale else (),
        certain=bool(scale) and (scan.from_voxels or not unit_of(scale)),
    )
    return Inspection(evidence, fit.off_surface)


def _fit(labels: LandmarkSet, scan: Scan, protocol: Protocol | None) -> Fit:
    """Of all the labels, also those that the protocol lacks."""
    defined = {landmark.code: landmark for landmark in protocol.landmarks} if protocol else {}
    landmarks = tuple(defined.get(code, Landmark(code)) for code in labels.codes)
    return fit_to_scan(labels, scan, Protocol("", landmarks))


def _moved(labels: LandmarkSet, fitted: LandmarkSet) -> bool:
    return not np.allclose(labels.positions, fitted.positions, equal_nan=True)


def _growth(labels: LandmarkSet, fitted: LandmarkSet) -> float:
    """By how much the labels were multiplied to lie on the scan."""
    before, after = (np.nansum(np.abs(each.positions)) for each in (labels, fitted))
    return float(f"{after / before:.9g}") if before else 1.0


def _radius(scan: Scan) -> float:
    vertices = scan.surface.vertices
    return rms_radius(vertices[:: 1 + len(vertices) // _VERTICES_FOR_A_RADIUS])


def _from_model(labels: LandmarkSet) -> frozenset[str]:
    """Of confirmed points, only a model's have an uncertainty."""
    rows = zip(labels.codes, labels.statuses, labels.uncertainties_mm, strict=True)
    return frozenset(
        code
        for code, status, uncertainty in rows
        if status in (Status.PREDICTED, Status.DOUBTFUL)
        or (status is Status.CONFIRMED and np.isfinite(uncertainty))
    )
