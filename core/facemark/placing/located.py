"""What the networks found on a scan, with an atlas laid on each of its bones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from facemark.formats.atlases import shipped_atlas
from facemark.geometry.alignment import Similarity, fit_robustly
from facemark.geometry.atlas import Atlas, Departures, Samples
from facemark.geometry.damage import Damage, find_damage
from facemark.geometry.sampling import Cloud
from facemark.placing.judgement import found
from facemark.placing.locating import Estimate
from facemark.placing.model import Model
from facemark.placing.sampled_scan import SampledScan
from facemark.threads import in_parallel, once

_FEWEST_LANDMARKS = 3  # of a bone, to lay its atlas on it
_LIKE_SIZES = (0.6, 1.6)  # of the atlas; otherwise a lab has taught the protocol another species
_SHARP_FLOOR_MM = 4.0  # a landmark that may be further off than this is no guide for the atlas
_WIDE_SEARCH_MM = 30.0  # nor is an extreme that may lie anywhere within this
_OUT_OF_JOINT_MM = 15.0  # a condyle glides less far when the mouth opens


@dataclass(frozen=True, eq=False)
class BoneFit:
    """An atlas on one bone of a scan, along the scan's own axes, in millimetres."""

    atlas: Atlas
    surface: Cloud
    departures: Departures
    samples: Samples
    is_mesh: bool

    @cached_property
    def damage(self) -> Damage:
        return find_damage(self.atlas, self.surface.points, self.departures, self.is_mesh)

    @cached_property
    def pose(self) -> Similarity:
        """From the atlas's upright frame."""
        some = slice(len(self.surface) // 50)
        return fit_robustly(self.atlas.surface.points[some], self.surface.points[some])

    def is_out_of_joint(self, main: "BoneFit") -> bool:
        """Whether none of this bone's landmarks lies where the main bone would have it."""
        landmarks = self.atlas.landmarks
        offsets = np.linalg.norm(self.pose(landmarks) - main.pose(landmarks), axis=1)
        return bool(offsets.min() > _OUT_OF_JOINT_MM)


class Located:
    """An estimate on some of a scan's samples. An atlas is fitted when it is first asked for."""

    def __init__(self, sampled: SampledScan, estimate: Estimate, model: Model) -> None:
        self.sampled, self.estimate, self.model = sampled, estimate, model
        self._fits: dict[str, Callable[[], BoneFit | None]] = {
            atlas.bone: once(partial(fit_atlas, atlas, estimate, model, sampled.sampler.is_mesh))
            for atlas in atlases_of(model)
        }

    @property
    def fits(self) -> list[BoneFit]:
        """One for each bone that is on the scan, the main bone first."""
        return [fit for fit in in_parallel(lambda each: each(), self._fits.values()) if fit]

    def facings(self) -> np.ndarray:
        """The way (L, 3) that each landmark of a jointed bone faces; zero for all the others."""
        normals: dict[str, np.ndarray] = {}
        for bone, fitted in self._fits.items():
            if bone and (fit := fitted()):
                own = fit.surface.normals[fit.atlas.landmark_rows]
                normals.update(zip(fit.atlas.codes, own, strict=True))
        return np.array([normals.get(code, np.zeros(3)) for code in self.model.protocol.codes])


def atlases_of(model: Model) -> Sequence[Atlas]:
    return shipped_atlas(model.protocol.atlas) if model.protocol.atlas else ()


def fit_atlas(atlas: Atlas, estimate: Estimate, model: Model, is_mesh: bool) -> BoneFit | None:
    """None if the bone is not on the scan."""
    protocol, view, size_mm = model.protocol, estimate.view, model.shape.size_mm
    sliding = [rule.code for rule in protocol.rules if rule.reach_mm > _WIDE_SEARCH_MM]
    sliding += [e.code for e in protocol.landmarks if e.uncertainty_floor_mm > _SHARP_FLOOR_MM]
    row_of = {code: row for row, code in enumerate(protocol.codes)}
    rows = [row_of.get(code, -1) for code in atlas.codes]  # -1 is the blank row appended below
    present = np.append(found(estimate, model), False)[rows]
    marks = view.pose.inverse()(estimate.fusion.positions) * size_mm
    marks = np.vstack([marks, np.full(3, np.nan)])[rows]
    if present.sum() < _FEWEST_LANDMARKS:
        return None
    if not _LIKE_SIZES[0] < fit_robustly(atlas.landmarks, marks).scale < _LIKE_SIZES[1]:
        return None
    samples = Samples(view.pyramid.levels[0], view.pyramid.tree(0), size_mm)
    surface = atlas.fitted(marks, present & ~np.isin(atlas.codes, sliding), samples)
    return BoneFit(atlas, surface, atlas.departures(surface, samples), samples, is_mesh)
