"""Reading examples into samples that lie in one common frame."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from facemark.errors import FacemarkError
from facemark.geometry.alignment import (
    Similarity,
    fit_robustly,
    fixes_a_frame,
    match_surfaces,
    rms_radius,
)
from facemark.geometry.pyramid import Pyramid
from facemark.geometry.sampling import Cloud, Sampler
from facemark.placing.sampled_scan import SampledScan
from facemark.placing.view import SPACING, PosedScan
from facemark.training.dataset import Example, Guard

_REACH = 3.0  # surface further than this from the landmarks' centre teaches nothing


@dataclass(frozen=True, eq=False)
class TrainingSpecimen:
    """Arrays are in the scan's own axes, in sizes."""

    name: str
    cloud: Cloud  # hidden parts too, since a cut may lay them open
    pyramid: Pyramid
    labels: np.ndarray  # (L, 3); NaN where missing
    pose: Similarity  # to the model's frame

    @property
    def view(self) -> PosedScan:
        return PosedScan(self.pyramid, self.pose)

    @property
    def truth(self) -> np.ndarray:
        """The labels (L, 3) in the model's frame."""
        return self.pose(self.labels)

    @property
    def outline(self) -> np.ndarray:
        """A few thousand points (N, 3) of the outer surface, in the model's frame."""
        return self.pose(self.pyramid.levels[2].points)

    def moved(self, motion: Similarity) -> "TrainingSpecimen":
        return replace(self, pose=self.pose.then(motion))


def read_specimens(
    examples: Sequence[Example],
    codes: tuple[str, ...],
    size_mm: float | None,
    deadline: float = np.inf,
    guard: Guard = nullcontext,
) -> tuple[list[TrainingSpecimen], float]:
    """Sample the examples, the most complete first, until `time.monotonic()` passes `deadline`.

    Also returns the anatomy's size, which the first one sets unless `size_mm` is given.
    """
    placed = {example: np.isfinite(example.labels.observed(codes)).sum() for example in examples}
    specimens: list[TrainingSpecimen] = []
    for example in sorted(filter(placed.get, examples), key=lambda example: -placed[example]):
        if specimens and time.monotonic() > deadline:
            break
        with guard(example.name):
            specimen, size_mm = _read(example, codes, size_mm)
            specimens += [specimen] if specimen else []
    if not specimens or size_mm is None:
        raise FacemarkError("No specimen is left to train on.")
    return specimens, size_mm


def _read(
    example: Example, codes: tuple[str, ...], size_mm: float | None
) -> tuple[TrainingSpecimen | None, float]:
    """None for a fragment that is too small to learn from, which is no fault of its case."""
    scan, landmarks = example.read()
    sampler, labels = Sampler(scan.surface), landmarks.observed(codes)
    if size_mm is None:
        extent = rms_radius(sampler.sample(np.sqrt(sampler.area / 5000)).points)
        size_mm = max(rms_radius(labels), 0.4 * extent)
    sampled = SampledScan(sampler, size_mm)
    if not sampled.plausible:
        if example.part_of and sampled.area < 1:
            return None, size_mm
        raise FacemarkError(f"{example.name} is far larger or smaller than the other scans.")
    labels, cloud = sampled.from_scan(labels), sampled.cloud
    cloud = cloud[np.linalg.norm(cloud.points - np.nanmean(labels, 0), axis=1) < _REACH]
    if len(cloud) < 100:
        raise FacemarkError(f"{example.name} has no surface near its landmarks.")
    pyramid = Pyramid(cloud, SPACING)
    return TrainingSpecimen(example.name, cloud, pyramid, labels, Similarity.of()), size_mm


def align(specimens: list[TrainingSpecimen]) -> list[TrainingSpecimen]:
    """Generalised Procrustes analysis, at the specimens' median size and about their centre."""
    mean = specimens[0].labels.copy()
    reference = specimens[0].outline
    aligned = []
    for specimen in specimens:
        shared = np.where(np.isfinite(mean), specimen.labels, np.nan)
        if fixes_a_frame(shared):
            pose = fit_robustly(specimen.labels, mean)
        else:
            pose = match_surfaces(specimen.outline, reference)
        aligned.append(replace(specimen, pose=pose))
        mean = np.where(np.isfinite(mean), mean, aligned[-1].truth)
    for _ in range(3):
        mean = mean_shape(aligned)
        aligned = [
            replace(each, pose=fit_robustly(each.labels, mean))
            if fixes_a_frame(each.labels)
            else each
            for each in aligned
        ]
    scale = 1 / float(np.median([specimen.pose.scale for specimen in aligned]))
    centring = Similarity.of(scale=scale, shift=-scale * np.nanmean(mean_shape(aligned), 0))
    return [specimen.moved(centring) for specimen in aligned]


def mean_shape(specimens: Sequence[TrainingSpecimen]) -> np.ndarray:
    """(L, 3) in the model's frame; NaN for a landmark that none of them has."""
    return np.ma.masked_invalid([specimen.truth for specimen in specimens]).mean(0).filled(np.nan)
