"""Tissue-depth pegs, standing on the bone along its normal."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.volume import Volume
from facemark.geometry.sampling import unit
from facemark.progress import Progress
from facemark_gui.viewer.camera import Camera
from facemark_gui.viewer.mesh import Mesh
from facemark_gui.viewer.sight import Sight

_FOOT_RADIUS_MM = 4.0
_DEEPEST_MM = 50.0


@dataclass(frozen=True, eq=False)
class Peg:
    code: str
    foot: np.ndarray
    tip: np.ndarray
    depth_mm: float
    measured: bool  # to the skin of this scan; otherwise the published mean


def find_pegs(
    bone: Mesh,
    landmarks: LandmarkSet,
    protocol: Protocol,
    mm_per_unit: float,
    flesh: tuple[Mesh, Volume] | None,
    progress: Progress,
) -> list[Peg]:
    """One for each depth site that is placed. A site with no skin over it gets the mean."""
    sites = {each.code: each.tissue_depth_mm for each in protocol.landmarks if each.tissue_depth_mm}
    pegs = []
    for done, (code, foot) in enumerate(zip(sites, landmarks.observed(tuple(sites)), strict=True)):
        progress(done / len(sites), "Standing pegs")
        if np.isfinite(foot).all():
            direction = _normal(bone, foot, _FOOT_RADIUS_MM / mm_per_unit)
            measured = _depth_to_skin(foot, direction, *flesh) if flesh else None
            depth = measured or sites[code]
            tip = foot + direction * depth / mm_per_unit
            pegs.append(Peg(code, foot, tip, depth, measured is not None))
    return pegs


def _normal(bone: Mesh, point: np.ndarray, radius: float) -> np.ndarray:
    """The mean normal around a point, without the far side of a thin wall."""
    outward = Sight(bone, Camera()).open_direction(point)
    normals = bone.normals[bone.rows_near(point, radius)]
    facing = normals[normals @ outward > 0]
    return unit(facing.sum(axis=0, dtype=float)) if len(facing) else outward


def _depth_to_skin(
    foot: np.ndarray, direction: np.ndarray, skin: Mesh, volume: Volume
) -> float | None:
    """None on dry bone, and where the scan ends before the skin does."""
    depth = float(skin.rays.distances(foot, direction, far=_DEEPEST_MM)[0])
    if not 1.5 * volume.spacing.min() < depth < np.inf:
        return None
    beyond = foot + (depth + volume.spacing.max()) * direction
    return None if np.isnan(volume.sample(beyond, outside=np.nan)) else depth
