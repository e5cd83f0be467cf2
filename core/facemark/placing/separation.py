"""Telling a specimen from what else the model knows in its scan: a loose bone, or another skull."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from facemark.geometry.atlas import SPACING as ATLAS_SPACING
from facemark.geometry.damage import clusters, extent
from facemark.geometry.neighbours import within
from facemark.geometry.pyramid import THINNING
from facemark.placing.judgement import found
from facemark.placing.located import BoneFit, Located, atlases_of
from facemark.placing.locating import locate
from facemark.placing.model import Model
from facemark.placing.recognition import recognised
from facemark.placing.sampled_scan import SampledScan
from facemark.placing.view import SPACING

_COARSE = 2  # the pyramid's level that is searched for other bones: 6 mm apart on a skull
_APART_MM, _LINK_MM = 10.0, 12.0
_TOUCHING_MM = 2.5  # samples this near an atlas are its bone's
_LEAST_SHARE = 0.25  # of a bone's area, for a piece to be worth a search
_WHOLE = 0.05  # of a bone may be lost, and it still counts as placed
_CLEAR = 0.65  # if its landmarks are seen this clearly, against those of the model's own specimens
_LONGEST_PIECE = 1.6  # in lengths of a cranium: longer bone in a body is spine and shoulders


@dataclass(frozen=True, eq=False)
class Separation:
    main: Located
    loose: dict[str, Located]  # by bone: where each that lies apart was found
    has_second: bool = False  # whether the scan holds another specimen as well


def separate(first: Located, is_body: bool) -> Separation:
    """Search the surface that `first` leaves unexplained. `is_body` is true of a CT."""
    if not first.fits:
        return Separation(first, {})
    anchor = _clearest(first)
    placed = [fit for fit in first.fits if fit is anchor or _is_well_placed(first, fit)]
    pieces = _unexplained(first, placed, is_body)
    if len(pieces) == 0:
        return Separation(first, {})

    size_mm, sampled = first.model.shape.size_mm, first.sampled
    outer = sampled.pyramid.levels[0].points * size_mm
    is_other = within(outer, pieces, _APART_MM + _LINK_MM)
    is_other[is_other] = ~within(outer[is_other], _matched(placed), _TOUCHING_MM)
    other = _search(sampled.part(sampled.pyramid.rows[is_other]), first.model)
    if other is None or not other.fits:
        return Separation(first, {})
    rival = _clearest(other)
    bone = rival.atlas.bone
    if bone in (fit.atlas.bone for fit in placed):
        return Separation(first, {}, has_second=True)
    is_loose = rival.is_out_of_joint(anchor) if bone else anchor.is_out_of_joint(rival)
    if _evidence(other, bone) <= _evidence(first, bone) or not is_loose:
        return Separation(first, {})

    # Each bone is placed again by itself, so that neither hides or distorts the other.
    tree = KDTree(np.vstack([_matched([rival]), _matched(placed)]))
    is_rival = tree.query(sampled.cloud.points * size_mm, eps=0.5)[1] < len(_matched([rival]))
    own = _search(sampled.part(np.flatnonzero(~is_rival)), first.model) or first
    other = _search(sampled.part(np.flatnonzero(is_rival)), first.model) or other
    return Separation(own, {bone: other}) if bone else Separation(other, {anchor.atlas.bone: own})


def _evidence(located: Located, bone: str) -> float:
    """About how many of a bone's landmarks were clearly seen; none if its atlas does not fit."""
    if all(fit.atlas.bone != bone for fit in located.fits):
        return 0.0
    estimate, model = located.estimate, located.model
    own = [landmark.bone == bone for landmark in model.protocol.landmarks]
    return float(estimate.evidence[found(estimate, model) & own].sum())


def _clearest(located: Located) -> BoneFit:
    return max(located.fits, key=lambda fit: _evidence(located, fit.atlas.bone))


def _is_well_placed(located: Located, fit: BoneFit) -> bool:
    usual = len(fit.atlas.codes) * located.model.familiarity
    is_clear = _evidence(located, fit.atlas.bone) > _CLEAR * usual
    return bool(is_clear and fit.damage.lost.mean() < _WHOLE)


def _unexplained(first: Located, placed: list[BoneFit], is_body: bool) -> np.ndarray:
    """Coarse samples (N, 3), in millimetres, of each piece that could be a bone."""
    size_mm, (main, *others) = first.model.shape.size_mm, atlases_of(first.model)
    wanted = [main, *(each for each in others if all(each is not fit.atlas for fit in placed))]
    least_area = _LEAST_SHARE * ATLAS_SPACING**2 * min(len(each.surface) for each in wanted)
    fewest = int(least_area / (THINNING**_COARSE * (SPACING * size_mm) ** 2))
    points = first.sampled.pyramid.levels[_COARSE].points * size_mm
    apart = ~within(points, _matched(placed)[::3], _APART_MM)
    pieces = [points[rows] for rows in clusters(points, apart, _LINK_MM, fewest)]
    longest = _LONGEST_PIECE * extent(main.surface.points) if is_body else np.inf
    return np.vstack([points[:0], *(piece for piece in pieces if extent(piece) < longest)])


def _matched(fits: list[BoneFit]) -> np.ndarray:
    return np.vstack([fit.surface.points[~fit.damage.lost] for fit in fits])


def _search(sampled: SampledScan, model: Model) -> Located | None:
    estimate = locate(sampled.pyramid, model)
    is_known = estimate is not None and recognised(estimate, model)
    return Located(sampled, estimate, model) if estimate and is_known else None
