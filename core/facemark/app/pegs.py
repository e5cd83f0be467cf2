"""Tissue-depth pegs: measured where the scan has skin, the published means on dry bone."""

from dataclasses import dataclass

import numpy as np

from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import Protocol
from facemark.anatomy.scan import Scan
from facemark.errors import FacemarkError


@dataclass(frozen=True, eq=False)
class Peg:
    code: str
    foot: np.ndarray
    tip: np.ndarray
    depth_mm: float
    measured: bool


def find_pegs(
    scan: Scan, landmarks: LandmarkSet, protocol: Protocol, mm_per_unit: float
) -> list[Peg]:
    """One for each depth site that is placed on the outside of the bone, and has a depth."""
    from facemark.geometry.depths import OuterBone, measure_depths  # the window starts without

    means = {each.code: each.tissue_depth_mm for each in protocol.landmarks if each.tissue_depth_mm}
    feet = landmarks.observed(tuple(means))
    try:
        found = measure_depths(scan, feet)
        tips, depths, measured = found.skin, found.depths_mm, True
    except FacemarkError:  # it has no skin
        bone, depths = OuterBone(scan.surface, mm_per_unit), np.array(list(means.values()))
        normals = np.array([bone.normal(foot) for foot in feet])
        tips, measured = feet + normals * depths[:, None] / mm_per_unit, False
    return [
        Peg(code, foot, tip, float(depth), measured)
        for code, foot, tip, depth in zip(means, feet, tips, depths, strict=True)
        if np.isfinite(tip).all()
    ]
