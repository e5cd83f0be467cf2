"""A skull as the labelling sees it: dense samples, a light mesh, and where its scan ends."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.files import atomic_write
from facemark.geometry.outer import exposure
from facemark.geometry.sampling import Cloud, Sampler
from recipes.skull.cases import SourceSkull
from recipes.skull.meshes import cell_keys, clustered

SPACING_MM = 0.7
MOST_TRIANGLES = 450_000

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Bone:
    """All in the millimetres and frame of the scan."""

    cloud: Cloud  # without the flat faces where the scan ends
    exposed: np.ndarray  # (N,) whether each sample can be seen from outside
    mesh: Surface
    cuts: np.ndarray  # (K, 4) as `Case.cuts`

    @classmethod
    def of(cls, surface: Surface, cuts: np.ndarray | None = None) -> Self:
        cuts = np.empty((0, 4)) if cuts is None else cuts
        sampler = Sampler(surface)
        cloud = sampler.sample(SPACING_MM)
        cloud = Cloud((cloud.points + sampler.origin).astype(np.float32), cloud.normals)
        exposed = exposure(cloud, SPACING_MM) > 0
        real = _clearance(cloud.points, cuts) > 0
        return cls(cloud[real], exposed[real], _lightened(surface, cloud.points[exposed]), cuts)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """How far inside the scan points (N, 3) lie; negative beyond a cut."""
        return _clearance(points, self.cuts)


def load_bone(case: SourceSkull, work: Path) -> Bone:
    return cached(work / "bones" / case.name, lambda: Bone.of(case.surface(), case.cuts()))


def cached(path: Path, compute: Callable[[], T]) -> T:
    """Compute once. Delete the file to compute again."""
    if path.exists():
        return pickle.loads(path.read_bytes())
    value = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write_bytes(pickle.dumps(value))
    return value


def _clearance(points: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return (cuts[:, 3] - points @ cuts[:, :3].T).min(1, initial=np.inf)


def _lightened(surface: Surface, outer: np.ndarray) -> Surface:
    """Merge vertices within 1.1 mm on the outside and 3 mm inside, where detail is never seen."""
    if len(surface.triangles) <= MOST_TRIANGLES:
        return surface
    outside = np.isin(cell_keys(surface.vertices, 1.5), np.unique(cell_keys(outer, 1.5)))
    keys = cell_keys(surface.vertices, np.where(outside, 1.1, 3.0)[:, None])
    return clustered(surface, 2 * keys + outside)
