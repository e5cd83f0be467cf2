"""From a scan in any pose and unit to its landmarks, in the scan's own coordinates."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.scan import Scan
from facemark.anatomy.space import Unit
from facemark.errors import UnfamiliarScanError
from facemark.geometry.calipers import take_contacts
from facemark.geometry.sampling import Sampler
from facemark.geometry.triangle_grid import TriangleGrid
from facemark.placing.devices import is_full_gpu, one_thread
from facemark.placing.finishing import Points, doubting_damage, finished
from facemark.placing.located import Located, atlases_of
from facemark.placing.locating import Estimate
from facemark.placing.model import Model
from facemark.placing.options import Method
from facemark.placing.recognition import identify
from facemark.placing.sampled_scan import HEAD_AND_SHOULDERS_AREA, SampledScan
from facemark.placing.separation import separate
from facemark.placing.sutures.stage import SutureEvidence, suture_evidence
from facemark.threads import meanwhile, together

_USUAL_SCALES = (0.82, 1.3)  # of the model's size; beyond them a specimen is immature or misscaled


@dataclass(frozen=True, eq=False)
class Placement:
    landmarks: LandmarkSet
    heat_points: np.ndarray  # (N, 3) in the scan's coordinates
    heat: np.ndarray  # (N, L)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.landmarks.notes


def place(
    scan: Scan, model: Model, method: Method = Method.FULL, unit: Unit | None = None
) -> Placement:
    """Place the model's landmarks, or refuse a scan that is not what the model knows.

    `unit` counts only where the scan does not state one; without either, it is worked out.
    """
    try:
        return _place(scan, model, method, scan.unit or unit)
    except RuntimeError as error:
        if not is_full_gpu(error):
            raise
    return _place(scan, model.fallen_back(), method, scan.unit or unit)


def prepare_model(model: Model) -> None:
    """Have a spare core work out what does not depend on the scan. This returns at once."""
    for atlas in atlases_of(model):
        meanwhile(atlas.prepare)


@one_thread()
def _place(scan: Scan, model: Model, method: Method, stated: Unit | None) -> Placement:
    protocol, sampler = model.protocol, Sampler(scan.surface)
    prepare_model(model)
    grid = meanwhile(lambda: TriangleGrid(sampler.centred) if protocol.sutures else None)
    unit, sampled, estimate = recognise(scan, model, stated, sampler)

    def sutures_on(located: Located) -> SutureEvidence:
        if method is not Method.FULL:
            return SutureEvidence.none(located.estimate)
        return suture_evidence(scan, grid(), located.sampled, located.estimate, model)

    def alone(located: Located) -> Points:
        return doubting_damage(finished(scan, located, method, sutures_on(located)), located)

    def contacts_at(points: Points) -> dict[str, Contacts]:
        landmarks = _landmarks(points, scan, protocol, unit)
        return take_contacts(protocol, landmarks, scan.surface, grid=grid())

    def in_one_piece() -> tuple[Points, dict[str, Contacts]]:
        points = finished(scan, first, method, sutures)
        return points, contacts_at(points)

    first, is_body = Located(sampled, estimate, model), scan.volume is not None
    sutures = sutures_on(first)
    # The search for other bones seldom finds one, so the last stages do not wait for it.
    whole, parts = together(in_one_piece, partial(separate, first, is_body))
    points, contacts = whole
    points = doubting_damage(points, first) if parts.main is first else alone(parts.main)
    for bone, located in parts.loose.items():
        rows = np.array([landmark.bone == bone for landmark in protocol.landmarks])
        points = points.with_loose(bone, rows, alone(located))
        contacts = contacts_at(points)

    points = replace(points, notes=(*model.notes, *points.notes))
    if parts.has_second:
        x, y, z = np.nanmean(points.positions, 0)
        points = points.all_doubted(
            "the scan holds a second specimen",
            f"The scan holds two or more specimens, and only the one around ({x:.4g}, {y:.4g}, "
            f"{z:.4g}) was placed. Check that it is the right one, or save each as its own scan.",
        )
    if stated is None and unit is not Unit.MM:
        note = (
            f"The scan states no unit, and was taken to be in {unit} from its size alone. Lengths "
            "are doubtful until you state the unit or a known distance."
        )
        points = replace(points, notes=(*points.notes, note))
    heat, back = parts.main.estimate.heat, parts.main.estimate.view.pose.inverse()
    if is_odd_size := not _USUAL_SCALES[0] < back.scale < _USUAL_SCALES[1]:
        points = points.all_doubted(
            "the specimen's size is unusual",
            f"The specimen is {back.scale:.0%} of the size that the model knows: it may be "
            "immature or wrongly scaled, so check every point.",
        )
    landmarks = replace(
        scan.doubting_gaps(_landmarks(points, scan, protocol, unit)),
        contacts=contacts,
        unit_guessed=stated is None and (unit is not Unit.MM or is_odd_size),
    )
    return Placement(landmarks, sampled.to_scan(back(heat.points)), heat.values)


def _landmarks(points: Points, scan: Scan, protocol: Protocol, unit: Unit) -> LandmarkSet:
    codes, present = protocol.codes, np.isfinite(points.positions[:, 0])
    doubtful = present & (points.reasons != "")
    statuses = np.select([~present, doubtful], [Status.MISSING, Status.DOUBTFUL], Status.PREDICTED)
    return LandmarkSet(
        scan.name,
        codes,
        points.positions,
        tuple(map(Status, statuses)),
        np.where(present, points.uncertainties_mm, np.nan),
        scan.frame,
        unit,
        notes=points.notes,
        reasons={codes[row]: points.reasons[row] for row in np.flatnonzero(doubtful)},
    )


def recognise(
    scan: Scan, model: Model, stated: Unit | None, sampler: Sampler | None = None
) -> tuple[Unit, SampledScan, Estimate]:
    """The first unit in which the networks know the scan, and what they found.

    `sampler` is the scan's, if it has one.
    """
    sampler = sampler or Sampler(scan.surface)
    cause = f"its size does not fit in {stated or 'mm, cm or m'}"
    for unit in [stated] if stated else list(Unit):
        sampled = SampledScan(sampler, model.shape.size_mm / unit.millimetres)
        # Any foreign object is vast in some unit, and searching all of that would be slow.
        far_fetched = unit not in (stated, Unit.MM) and sampled.area > HEAD_AND_SHOULDERS_AREA
        if sampled.plausible and not far_fetched:
            if known := identify(sampled, model):
                return unit, *known
            cause = "too few landmarks could be found on it"
    raise UnfamiliarScanError(
        f"{scan.name} is not what the {model.card.name} model knows: {cause}."
    )
