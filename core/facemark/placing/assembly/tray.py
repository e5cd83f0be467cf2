"""The parts as they lie in the tray: as fragments to fit, and as anatomy that the networks know.

A fragment's lengths are in sample spacings, from the middle of its scan.
"""

from collections.abc import Sequence

import numpy as np

from facemark.anatomy.motions import scaling
from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity, fit_rigidly
from facemark.geometry.fragments.fragment import Fragment
from facemark.geometry.fragments.seam import Poses, moved_group
from facemark.geometry.joining import joined, moved_surface
from facemark.placing.assembly.group import Group, identified
from facemark.placing.model import Model
from facemark.placing.sampled_scan import SampledScan
from facemark.placing.view import SPACING
from facemark.threads import in_parallel

_ONE_SIDED = 0.1  # the length of the mean normal, which is near 0 on a wall with two faces


class Tray:
    def __init__(self, surfaces: Sequence[Surface], sampled: Sequence[SampledScan], model: Model):
        self._surfaces, self._sampled, self._model = surfaces, sampled, model
        self.mm = model.shape.size_mm * SPACING  # in one unit of a fragment
        self._units = [model.shape.size_mm / each.size for each in sampled]  # in mm, of each scan
        self.fragments = in_parallel(lambda each: Fragment(each.pyramid, SPACING), self._sampled)
        self._groups: dict[frozenset[int], Group] = {}

    def inside_out(self, numbers: Sequence[int]) -> dict[int, Fragment]:
        """Those of these parts that are open shells, facing the other way."""
        sides = {n: np.linalg.norm(self._sampled[n].cloud.normals.mean(0)) for n in numbers}
        shells = [n for n in numbers if sides[n] > _ONE_SIDED]
        return {n: Fragment(self._sampled[n].inside_out().pyramid, SPACING) for n in shells}

    def in_millimetres(self, number: int, pose: Similarity) -> np.ndarray:
        """(4, 4) from a scan's millimetres to those of the frame in which it has that pose."""
        motion = self._as_fragment(number).then(pose).then(Similarity.of(scale=self.mm))
        return Similarity.of(motion.rotation, shift=motion.shift).matrix

    def as_one(self, groups: Sequence[Poses]) -> list[Group]:
        new = [group for group in groups if frozenset(group) not in self._groups]
        self._groups |= zip(map(frozenset, new), in_parallel(self._as_one, new), strict=True)
        return [self._groups[frozenset(group)] for group in groups]

    def hints(self, group: Poses, main: Poses) -> list[Poses]:
        """Where a group may lie in the frame of another: as it was scanned, and by its anatomy."""
        own, anchor = min(group), min(main)
        scanned = self._as_fragment(own).inverse().then(self._as_fragment(anchor))
        motions = [group[own].inverse().then(scanned).then(main[anchor])]
        points = np.vstack([pose(self.fragments[n].outline.points) for n, pose in group.items()])
        fixed, moving = self.as_one([main, group])
        for there in fixed.poses[:1]:
            for here in moving.poses:
                target = there.inverse()(here(points * self.mm)) / self.mm
                motions.append(fit_rigidly(points, target))
        return [moved_group(group, motion) for motion in motions]

    def _as_fragment(self, number: int) -> Similarity:
        """From a scan's millimetres."""
        origin = self._sampled[number].sampler.origin * self._units[number]
        return Similarity.of(scale=1 / self.mm, shift=-origin / self.mm)

    def _as_one(self, group: Poses) -> Group:
        matrices = (self.in_millimetres(n, group[n]) @ scaling(self._units[n]) for n in group)
        surfaces = map(moved_surface, (self._surfaces[n] for n in group), matrices)
        return identified(joined(list(surfaces)), self._model)
