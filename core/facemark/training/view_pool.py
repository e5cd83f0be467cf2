"""The changing stock of whole and damaged views that the networks learn from."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from facemark.geometry.pyramid import Pyramid
from facemark.placing.devices import CPU
from facemark.placing.shape_model import ShapeModel
from facemark.placing.view import SPACING, View
from facemark.training.cuts import random_cut
from facemark.training.specimens import Specimen

_DAMAGED_SHARE = 0.35
_DAMAGED_KEPT = 96
_RETHINNED = 4  # or the networks would learn each specimen's few coarse points by heart


@dataclass(frozen=True, eq=False)
class LabelledView:
    """A view and its answers, in the model's frame."""

    view: View
    truth: np.ndarray  # (L, 3), also where a cut took the bone; NaN where there is no label
    expected: np.ndarray  # (L, 3) the truth, and the shape model's guess where there is none
    presence: np.ndarray  # (L,) 1 on the view, 0 off it, NaN where that cannot be told


class ViewPool:
    def __init__(
        self, specimens: list[Specimen], shape: ShapeModel, device: torch.device = CPU
    ) -> None:
        """The samples stay on `device`, so that batches are made where they are used."""
        self.specimens, self.shape = specimens, shape
        self.batch_factor = 1 if device == CPU else 4  # a GPU idles between small steps
        self._whole = [_whole_view(specimen, shape, device) for specimen in specimens]
        self._damaged: list[LabelledView] = []
        # Rare landmarks, such as a jaw's among crania, must come up about as often as the rest.
        present = np.array([labelled.presence == 1 for labelled in self._whole])
        worth = np.sqrt((present / np.maximum(present.sum(0), 1)).sum(1))
        self._chances = worth / worth.sum()

    def draw(self, rng: np.random.Generator) -> LabelledView:
        damaged = self._damaged
        if rng.random() < _DAMAGED_SHARE * min(1, len(damaged) / 8):
            return damaged[rng.integers(len(damaged))]
        return self._whole[rng.choice(len(self._whole), p=self._chances)]

    def renew_one(self, rng: np.random.Generator) -> None:
        """Add a newly cut and resampled view in place of the oldest, and thin a few anew."""
        for index in rng.choice(len(self._whole), _RETHINNED, p=self._chances):
            whole = self._whole[index]
            self._whole[index] = replace(whole, view=whole.view.rethinned(int(rng.integers(36))))
        index = rng.choice(len(self._whole), p=self._chances)
        specimen, whole = self.specimens[index], self._whole[index]
        solid = rng.random() < 0.5  # as CT gives; a surface scanner sees a shell
        cloud = specimen.cloud if solid else specimen.pyramid.levels[0]
        cloud, depth = random_cut(cloud, specimen.pyramid.levels[2].points, solid, rng)
        if len(cloud) < 100:
            return
        depths = depth(specimen.pose.inverse()(whole.expected))
        presence = np.select([depths < 0, depths < SPACING], [0, np.nan], whole.presence)
        view = replace(whole.view, pyramid=Pyramid(cloud, SPACING))
        labelled = LabelledView(view, whole.truth, whole.expected, presence)
        self._damaged = [*self._damaged[1 - _DAMAGED_KEPT :], labelled]


def _whole_view(specimen: Specimen, shape: ShapeModel, device: torch.device) -> LabelledView:
    view, truth = replace(specimen.view, device=device), specimen.truth
    expected = shape.completed(truth)
    # A missing label over intact bone may only mean that nobody placed it.
    unplaced = np.where(view.gaps(expected) < SPACING, np.nan, 0)
    return LabelledView(view, truth, expected, np.where(np.isfinite(truth[:, 0]), 1, unplaced))
