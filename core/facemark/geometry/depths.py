"""Soft-tissue depths on a CT: from a point on the bone, along the bone's normal, to the skin."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.spatial import KDTree

from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.anatomy.volume import Content, Volume
from facemark.errors import FacemarkError
from facemark.geometry.outer import exposure, face_outward
from facemark.geometry.sampling import Cloud, Sampler, unit
from facemark.geometry.thresholds import Thresholds, find_thresholds

_FOOT_RADIUS_MM = 4.0  # the bone's normal is averaged this far around a point
_SPACING_MM = 1.0
_DEEPEST_MM = 50.0
_STEP_MM = 0.1
_OWN_BONE_MM = 3.0  # bone this close along the normal is the point's own, and blurred
_LEAST_SKY = 0.12  # of all directions: flat skin sees a half, a pocket of air none
_DIRECTIONS = unit(np.random.default_rng(0).standard_normal((256, 3)))
_SKY_STEPS_MM = np.arange(2.0, 30.0)[:, None, None]
_ROUNDING = 0.002  # of the step from skin to bone: under 2 HU, and less than any scanner's noise
_LEANEST = 0.35  # of that step, above skin: -220 HU, below which a voxel is partly air
_BLOCK = np.indices((4, 4, 4)).reshape(3, -1).T - 1


class Blank(StrEnum):
    """Why a point has no depth."""

    NO_BONE = "The landmark is missing."
    OFF_BONE = "The landmark is not on the outside of the bone."
    BARE = "No tissue covers the bone here, or too little for this scan to show."
    COVERED = "Other bone, a tooth or metal lies between the landmark and the skin."
    TOO_DEEP = f"There is no skin within {_DEEPEST_MM:.0f} mm."
    ENCLOSED_AIR = "The line to the skin meets air inside the head."
    CUT_OFF = "The scan ends before the skin does."


@dataclass(frozen=True, eq=False)
class Depths:
    """For L points on the bone, in patient millimetres."""

    depths_mm: np.ndarray  # (L,) NaN where blank
    skin: np.ndarray  # (L, 3) each point's partner; NaN where blank
    blanks: tuple[Blank | None, ...]
    # From an edge, such as gonion, the normal runs a long way down the neck before it leaves.
    shortest_mm: np.ndarray  # (L,) the least depth within 60 degrees of the normal, or NaN


class OuterBone:
    """The side of a bone that can be seen from outside."""

    def __init__(self, surface: Surface, mm_per_unit: float = 1.0) -> None:
        sampler, spacing = Sampler(surface), _SPACING_MM / mm_per_unit
        cloud = sampler.sample(spacing)
        cloud = cloud if sampler.is_mesh else face_outward(cloud, spacing)
        views = exposure(cloud, spacing)
        self._radius, self._views = _FOOT_RADIUS_MM / mm_per_unit, views[views > 0]
        self.cloud = Cloud(cloud.points + sampler.origin, cloud.normals)[views > 0]
        self._tree = KDTree(self.cloud.points, balanced_tree=False)

    def normal(self, point: np.ndarray) -> np.ndarray:
        """The mean normal (3,) around a point, without a thin wall's far side; NaN off the bone."""
        if np.isnan(point).any() or self._tree.query(point)[0] > self._radius / 2:
            return np.full(3, np.nan)
        rows = self._tree.query_ball_point(point, self._radius)
        normals = self.cloud.normals[rows] * self._views[rows, None].astype(float)
        nearness = self._radius - np.linalg.norm(self.cloud.points[rows] - point, axis=1)
        return unit(normals[normals @ (nearness**2 @ normals) >= 0].sum(0))


def check_fleshed(scan: Scan) -> tuple[Volume, Thresholds]:
    """The voxels and thresholds of a CT that shows both bone and skin; others are refused."""
    if scan.volume is None or scan.volume.content is not Content.CT:
        raise FacemarkError(f"{scan.name} is not a CT, so it does not show both bone and skin.")
    thresholds = find_thresholds(scan.volume.values)
    if not thresholds.fleshed:
        raise FacemarkError(f"{scan.name} shows dry bone, with no soft tissue to measure.")
    return scan.volume, thresholds


def measure_depths(scan: Scan, feet: np.ndarray) -> Depths:
    """`scan` is a CT's bone, and `feet` (L, 3) are points on it; NaN where missing."""
    volume, thresholds = check_fleshed(scan)
    bone = OuterBone(scan.surface)
    flesh = _Flesh(volume, thresholds, bone.cloud[:: 1 + len(bone.cloud) // 200])
    normals = np.array([bone.normal(foot) for foot in feet]).reshape(-1, 3)
    results = [flesh.depth(foot, normal) for foot, normal in zip(feet, normals, strict=True)]
    depths = np.array([np.nan if isinstance(each, Blank) else each for each in results])
    blanks = tuple(each if isinstance(each, Blank) else None for each in results)
    shortest = np.array(list(map(flesh.shortest, feet, normals)))
    shortest[[blank in (Blank.CUT_OFF, Blank.BARE) for blank in blanks]] = np.nan
    return Depths(depths, feet + depths[:, None] * normals, blanks, shortest)


class _Flesh:
    def __init__(self, volume: Volume, thresholds: Thresholds, probes: Cloud) -> None:
        """`probes` are spread over the bone, to learn what this scan's skin usually looks like."""
        self._volume, self._thresholds = volume, thresholds
        signs = [
            self._padding_signs(foot + depth * normal, normal)
            for foot, normal in zip(probes.points, probes.normals, strict=True)
            if not isinstance(depth := self._to_air(foot, normal), Blank)
        ]
        # Where all the air was blanked or clipped, a sign that is everywhere tells nothing.
        self._telling = np.sum(signs, 0) <= len(signs) / 2

    def depth(self, foot: np.ndarray, normal: np.ndarray) -> float | Blank:
        if np.isnan(normal).any():
            return Blank.NO_BONE if np.isnan(foot).any() else Blank.OFF_BONE
        depth = self._to_air(foot, normal)
        if isinstance(depth, Blank):
            return depth
        skin = foot + depth * normal
        around = self._volume.sample(skin + normal + _SKY_STEPS_MM * _DIRECTIONS, -np.inf)
        if (around < self._thresholds.skin).all(0).mean() < _LEAST_SKY:
            return Blank.ENCLOSED_AIR
        if (self._padding_signs(skin, normal) & self._telling).any():
            return Blank.CUT_OFF
        return depth if depth > 1.5 * self._volume.spacing.min() else Blank.BARE

    def shortest(self, foot: np.ndarray, normal: np.ndarray) -> float:
        if np.isnan(normal).any():
            return np.nan
        aims = np.vstack([normal, _DIRECTIONS[_DIRECTIONS @ normal > 0.5]])
        exits = [self._to_air(foot, aim) for aim in aims]
        for row in np.argsort([np.inf if isinstance(each, Blank) else each for each in exits]):
            if not isinstance(depth := self.depth(foot, aims[row]), Blank):
                return depth
            if depth is not Blank.ENCLOSED_AIR:
                break
        return np.nan

    def _to_air(self, foot: np.ndarray, normal: np.ndarray) -> float | Blank:
        steps, skin = np.arange(0, _DEEPEST_MM, _STEP_MM), self._thresholds.skin
        values = self._volume.sample(foot + steps[:, None] * normal, outside=np.nan)
        end = int(np.append(values >= skin, False).argmin())
        if (values[:end][steps[:end] > _OWN_BONE_MM] > self._thresholds.dense).any():
            return Blank.COVERED
        if end in (0, len(steps)):
            return Blank.TOO_DEEP if end else Blank.BARE
        if np.isnan(values[end]):
            return Blank.CUT_OFF
        return float(np.interp(skin, values[[end, end - 1]], steps[[end, end - 1]]))

    def _padding_signs(self, skin: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """Scanners fill what lies outside their field with one value, and a head may reach into it.

        The two signs (2,) of that are an edge with no blur, and air with no noise beyond it.
        """
        volume = self._volume
        voxels = np.floor(volume.to_index(skin)).astype(int) + _BLOCK
        block = volume.values[tuple(voxels.clip(0, np.array(volume.values.shape) - 1).T)]
        steps = np.linspace(1.5, 3, 6)[:, None] * volume.spacing[1:].max()
        beyond = volume.sample(skin + steps * normal, outside=np.nan)
        contrast = self._thresholds.bone - self._thresholds.skin
        airy = block[block <= max(self._thresholds.skin + _LEANEST * contrast, block.min())]
        return np.array([np.ptp(airy), np.ptp(beyond)]) < _ROUNDING * contrast
