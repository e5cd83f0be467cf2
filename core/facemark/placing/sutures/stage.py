"""The suture stage in the pipeline's own terms: rows of the protocol, in the model's frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facemark.anatomy.scan import Scan
from facemark.geometry.triangle_grid import TriangleGrid
from facemark.placing.definitions import upright_frame
from facemark.placing.locating import Estimate
from facemark.placing.model import Model
from facemark.placing.sampled_scan import SampledScan
from facemark.placing.sutures.reading import read_sutures

_NO_FRAME = "no reference plane to find its sutures by"
_FARTHEST_BONE = 0.12  # in sizes; an estimate further from the surface is missing anyway


@dataclass(frozen=True, eq=False)
class SutureEvidence:
    positions: np.ndarray  # (L, 3) the estimates, moved where sutures show a likelier place
    is_read: np.ndarray  # (L,) where they show it plainly
    uncertainties_mm: np.ndarray  # (L,) of a point that was read; for the others, the least
    reasons: np.ndarray  # (L,) why a suture point was not read; empty for all other points

    @classmethod
    def none(cls, estimate: Estimate) -> Self:
        count = len(positions := estimate.fusion.positions.copy())
        return cls(positions, np.zeros(count, bool), np.zeros(count), np.full(count, "", object))


def suture_evidence(
    scan: Scan,
    grid: TriangleGrid | None,
    sampled: SampledScan,
    estimate: Estimate,
    model: Model,
) -> SutureEvidence:
    protocol, mm_per_unit = model.protocol, model.shape.size_mm / sampled.size
    evidence, pose, codes = SutureEvidence.none(estimate), estimate.view.pose, protocol.codes
    if not protocol.sutures:
        return evidence
    on_scan = sampled.to_scan(pose.inverse()(evidence.positions))
    if (upright := upright_frame(on_scan, protocol)) is None:
        evidence.reasons[[codes.index(point.code) for point in protocol.sutures]] = _NO_FRAME
        return evidence
    near_bone = np.flatnonzero(estimate.view.gaps(evidence.positions) < _FARTHEST_BONE)
    estimates = {codes[row]: on_scan[row] for row in near_bone}
    readings = read_sutures(scan, protocol.sutures, estimates, upright.rotation, mm_per_unit, grid)
    for code, reading in readings.items():
        row = codes.index(code)
        evidence.is_read[row], evidence.reasons[row] = not reading.reason, reading.reason
        evidence.uncertainties_mm[row] = reading.uncertainty_mm
        if reading.position is not None:
            evidence.positions[row] = pose(sampled.from_scan(reading.position[None]))[0]
    return evidence
