"""The stages after the networks, which end with points on the scan's full surface."""

from dataclasses import dataclass, replace

import numpy as np

from facemark.anatomy.scan import Scan
from facemark.placing.disturbance import disturbances, loose
from facemark.placing.judgement import DOUBTFUL_RADIUS, HIDDEN, Verdict, judge
from facemark.placing.located import Located
from facemark.placing.options import Method
from facemark.placing.sutures.stage import SutureEvidence
from facemark.placing.vermilion import on_vermilion_border
from facemark.placing.view import SPACING

# In sizes. A plane that covers this much, so near to a point, is a cut: 4 cm2 on a skull.
_CUT_AREA, _CUT_RADIUS = 0.08, 0.3


@dataclass(frozen=True, eq=False)
class Points:
    """L landmarks on their way into a `LandmarkSet`."""

    positions: np.ndarray  # (L, 3) in the scan's coordinates; NaN where missing
    uncertainties_mm: np.ndarray  # (L,)
    reasons: np.ndarray  # (L,) why each is doubtful; empty where it is not
    notes: tuple[str, ...] = ()

    def all_doubted(self, reason: str, note: str) -> "Points":
        reasons = np.full_like(self.reasons, reason)
        return replace(self, reasons=reasons, notes=(*self.notes, note))

    def with_loose(self, bone: str, rows: np.ndarray, own: "Points") -> "Points":
        """With the landmarks in the mask `rows` (L,) where a loose bone's `own` search put them."""
        reason, note = loose(bone)
        return Points(
            np.where(rows[:, None], own.positions, self.positions),
            np.where(rows, own.uncertainties_mm, self.uncertainties_mm),
            np.where(rows, reason, self.reasons),
            tuple(dict.fromkeys([*self.notes, *own.notes, note])),
        )


def finished(scan: Scan, located: Located, method: Method, sutures: SutureEvidence) -> Points:
    """Rules, judgement, the lips' colour and the projection. Damage is not yet considered."""
    verdict = judge(located.estimate, located.model, method, sutures)
    if method is Method.FULL:
        verdict = on_vermilion_border(verdict, scan.surface, located)
    return on_surface(scan, located, verdict)


def on_surface(scan: Scan, located: Located, verdict: Verdict) -> Points:
    """Projected onto the full surface, and doubted where that is cut."""
    sampled, protocol = located.sampled, located.model.protocol
    positions, reasons = verdict.positions.copy(), np.array(verdict.reasons, object)
    present = np.isfinite(positions[:, 0])
    flat_areas = np.zeros(len(present))
    flat_areas[present] = sampled.pyramid.flat_areas(positions[present], _CUT_RADIUS, SPACING)
    reasons[flat_areas > _CUT_AREA] = "beside a flat cut"
    present &= ~_at_scan_end(flat_areas, scan)
    positions[~present] = np.nan
    rows = present & [landmark.on_surface for landmark in protocol.landmarks]
    if rows.any():
        positions[rows] = sampled.projected(positions[rows], located.facings()[rows])
    # The top of a condyle lies out of sight, and the nearest bone in view may be its socket.
    moves = np.linalg.norm(positions - verdict.positions, axis=1)
    reasons[(moves > DOUBTFUL_RADIUS) & (reasons == "")] = HIDDEN
    return Points(sampled.to_scan(positions), verdict.uncertainties_mm, reasons)


def doubting_damage(points: Points, located: Located) -> Points:
    protocol, reasons = located.model.protocol, points.reasons.copy()
    positions_mm = located.sampled.from_scan(points.positions) * located.model.shape.size_mm
    disturbed, notes = disturbances(located.fits, protocol, positions_mm)
    for code, reason in disturbed.items():
        reasons[protocol.codes.index(code)] = reason
    return replace(points, reasons=reasons, notes=(*points.notes, *notes))


def _at_scan_end(flat_areas: np.ndarray, scan: Scan) -> np.ndarray:
    """Nothing that grew is truly flat. In a volume such a face is where the scan ends."""
    least = _CUT_AREA if scan.layer else 2 * _CUT_AREA  # a mask's coarse voxels make terraces
    return (flat_areas > least) & scan.from_voxels
