"""What the networks make of some parts that are joined."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.geometry.alignment import Similarity
from facemark.geometry.sampling import Sampler
from facemark.placing.assembly.mandible import is_mandible
from facemark.placing.located import Located
from facemark.placing.model import Model
from facemark.placing.recognition import identify
from facemark.placing.sampled_scan import SampledScan

_SURFACE_POSES = 2


@dataclass(frozen=True, eq=False)
class Group:
    located: Located | None  # None if it is not recognised
    poses: list[Similarity]  # from its millimetres into the model's frame, the likeliest first

    @property
    def is_jaw(self) -> bool:
        return self.located is not None and is_mandible(self.located)

    @property
    def is_sure(self) -> bool:
        return self.located is not None and not self.located.estimate.is_loosely_posed


def identified(surface: Surface, model: Model) -> Group:
    """Even a bone that is not recognised has a best place, which a break can then confirm."""
    sampled = SampledScan(Sampler(surface), model.shape.size_mm)
    if not sampled.plausible:
        return Group(None, [])
    known = identify(sampled, model)
    poses = [known[1].view.pose] if known else []
    if model.mean_surface and (not known or known[1].is_loosely_posed):
        poses += model.mean_surface.likely_poses(sampled.pyramid, _SURFACE_POSES)
    into_sizes = Similarity.of(scale=1 / sampled.size, shift=sampled.from_scan(np.zeros(3)))
    return Group(Located(*known, model) if known else None, [into_sizes.then(p) for p in poses])
