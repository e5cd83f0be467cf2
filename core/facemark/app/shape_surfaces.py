"""Surfaces that show shape: a collection's mean as it varies, and two cases laid over each other.

Each function reads scans and thins them, so the window runs it in a worker.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facemark.analysis.shape.collection import ShapeAnalysis
from facemark.anatomy.landmarks import LandmarkSet
from facemark.anatomy.protocol import ReferencePlane
from facemark.anatomy.surface import Surface
from facemark.app.collection import shape_of
from facemark.app.parts.specimen import PartSource, grouped, layout_of, read_layout
from facemark.errors import FacemarkError
from facemark.geometry.alignment import (
    Similarity,
    fit_rigidly,
    fit_similarity,
    fixes_a_frame,
    principal_frame,
)
from facemark.geometry.decimation import decimated
from facemark.geometry.orientation import orientation
from facemark.geometry.surface_gaps import surface_gaps
from facemark.progress import Progress, silent, stage
from facemark.reports.scale_bar import round_length
from facemark.study.case import Case

MOST_COMPONENTS = 10  # that can be shown
_TRIANGLES = 80_000  # which software OpenGL still turns smoothly
_TRIED = 3  # cases, in case the scan of the best one is lost
_MARGIN = 0.3  # of the landmarks' extent; a spline means nothing farther out, as on the neck


@dataclass(frozen=True, eq=False)
class CaseScan:
    """What a worker needs of a case."""

    layout: tuple[PartSource, ...]
    landmarks: LandmarkSet
    plane: ReferencePlane

    @classmethod
    def of(cls, case: Case) -> "CaseScan":
        return cls(layout_of(case), shape_of(case).assembled(), case.protocol.plane)

    def read(self, progress: Progress) -> Surface:
        """Of its assembled parts."""
        return read_layout(grouped(self.layout)[0], progress=progress)[0].scan.surface


@dataclass(frozen=True, eq=False)
class MeanShape:
    """Upright, at centroid size 1. Its last `landmarks` points are those, and no vertices."""

    points: np.ndarray  # (V + L, 3)
    steps: np.ndarray  # (K, V + L, 3) for one standard deviation of each component
    triangles: np.ndarray
    landmarks: int
    template: str  # the case that lends its surface; empty if no scan could be read


@dataclass(frozen=True, eq=False)
class Overlay:
    """Upright, in the first case's millimetres, or in its own unit if that is unknown."""

    first: Surface
    second: Surface
    gaps: np.ndarray  # (V,) from each vertex of the first to the second's surface
    unit: str
    shared: int  # landmarks by which the second was laid on the first

    @property
    def scale_end(self) -> float:
        """A round distance for the brightest colour, which parts that only one has go beyond."""
        return round_length(2 * max(float(np.quantile(self.gaps, 0.8)), 1e-3))


def templates(analysis: ShapeAnalysis, cases: Sequence[Case]) -> list[CaseScan]:
    """Of the analysis's cases, in its order, the complete and ordinary ones nearest the mean."""
    is_odd = np.isin(np.arange(len(cases)), [each.row for each in analysis.outliers])
    order = np.lexsort((analysis.distances, analysis.estimated.sum(1), is_odd))
    return [CaseScan.of(cases[row]) for row in order[:_TRIED]]


def component_steps(analysis: ShapeAnalysis) -> np.ndarray:
    """(K, L, 3) for one standard deviation of each of the first components."""
    count = min(MOST_COMPONENTS, len(analysis.components.variances))
    return np.array([analysis.along(each, 1) - analysis.mean for each in range(count)])


def mean_shape(
    scans: Sequence[CaseScan],
    codes: tuple[str, ...],
    mean: np.ndarray,
    steps: np.ndarray,
    progress: Progress = silent,
) -> MeanShape:
    """The first scan that can be read, bent by a thin-plate spline onto the mean (L, 3)."""
    from scipy.interpolate import RBFInterpolator

    points, triangles, template = np.stack([mean, *steps], axis=1), np.empty((0, 3), int), ""
    for scan in scans:
        own = scan.landmarks.observed(codes)
        known = np.isfinite(own[:, 0])
        try:
            surface = _thinned(scan.read(progress), own[known])
            spline = RBFInterpolator(own[known], points[known], kernel="linear", degree=1)
        except (FacemarkError, np.linalg.LinAlgError, ValueError):  # or its points lie in a plane
            continue
        points = np.concatenate([spline(surface.vertices), points])
        triangles, template = surface.triangles, scan.landmarks.specimen
        break
    as_mean = replace(scans[0].landmarks.select(codes), positions=mean)
    turned = _upright(as_mean, scans[0].plane).turn(points.swapaxes(0, 1)).astype(np.float32)
    return MeanShape(turned[0], turned[1:], triangles, len(codes), template)


def overlay(
    first: CaseScan, second: CaseScan, same_size: bool, progress: Progress = silent
) -> Overlay:
    """The second is laid on the first by the landmarks that they share."""
    codes, scales = first.landmarks.codes, [each.landmarks.mm_per_unit for each in (first, second)]
    own, other = (each.landmarks.observed(codes) for each in (first, second))
    shared = np.isfinite(own + other).all(1)
    names = f"{first.landmarks.specimen} and {second.landmarks.specimen}"
    if not fixes_a_frame(own[shared]):
        raise FacemarkError(f"{names} share too few landmarks to be laid over each other.")
    if not same_size and not all(scales):
        raise FacemarkError(f"{names} must both have a unit, or be brought to the same size.")
    first_mm, second_mm = (scale or 1.0 for scale in scales)
    pairs = other[shared], own[shared]
    fit = fit_similarity(*pairs) if same_size else fit_rigidly(*pairs, scale=second_mm / first_mm)
    upright = Similarity.of(_upright(first.landmarks, first.plane).rotation, first_mm)

    one = _thinned(first.read(stage(progress, 0, 0.4)), own[shared])
    two = _thinned(second.read(stage(progress, 0.4, 0.8)), other[shared])
    one = Surface(upright(one.vertices), one.triangles)
    two = Surface(upright(fit(two.vertices)), two.triangles)
    unit = "mm" if scales[0] else "units"
    return Overlay(one, two, surface_gaps(one, two), unit, int(shared.sum()))


def _thinned(surface: Surface, landmarks: np.ndarray) -> Surface:
    if not len(surface.triangles):
        raise FacemarkError("A point cloud has no surface to show.")
    middle = landmarks.mean(0)
    reach = (1 + 2 * _MARGIN) * np.linalg.norm(landmarks - middle, axis=1).max()
    is_near = np.linalg.norm(surface.vertices - middle, axis=1) < reach
    near = Surface(surface.vertices, surface.triangles).part(is_near[surface.triangles[:, 0]])
    if not len(near.triangles):
        raise FacemarkError("The landmarks do not lie on their scan.")
    return decimated(near, _TRIANGLES) if len(near.triangles) > _TRIANGLES else near


def _upright(landmarks: LandmarkSet, plane: ReferencePlane) -> Similarity:
    """Without the plane's points, with the longest axis from front to back."""
    if motion := orientation(landmarks, plane):
        return motion
    frame = principal_frame(landmarks.positions[np.isfinite(landmarks.positions[:, 0])])
    return Similarity.of(frame.rotation[[1, 0, 2]] * [[-1], [1], [1]])
