"""What is wrong with a dataset, found by setting each specimen against the others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from facemark.geometry.alignment import (
    Similarity,
    fit_robustly,
    fit_similarity,
    fixes_a_frame,
    rms_radius,
)
from facemark.geometry.orientation import sides_swapped
from facemark.geometry.symmetry import MIRROR
from facemark.study.mirror import partner
from facemark.study.trainer.dataset import Dataset
from facemark.study.trainer.problems import Problem, cleaned

ENOUGH_CASES = 8
_FEWEST_TO_COMPARE = 3  # of two that differ, nothing tells which is wrong
_WRONG_SCALE = 3.0
_FAR, _ABSURD = 0.15, 0.5  # of the shape's size: 10 and 35 mm on a skull
_USUAL_SPREADS = 4
_MOST_CODES_NAMED = 12
_TRIALS = 40


def check(
    dataset: Dataset, off_surface: Mapping[str, Sequence[str]]
) -> tuple[Dataset, list[Problem]]:
    """`off_surface` has each specimen's codes that miss its scan.

    A landmark that misses most scans is meant to, and the dataset comes back saying so.
    """
    misses = Counter(code for codes in off_surface.values() for code in codes)
    placings = Counter(code for each in dataset.specimens for code in each.points)
    in_air = [code for code, count in misses.items() if count > max(1, placings[code] / 2)]
    landmarks = tuple(
        replace(each, on_surface=False) if each.code in in_air else each
        for each in dataset.protocol.landmarks
    )
    dataset = replace(dataset, protocol=replace(dataset.protocol, landmarks=landmarks))
    problems = [
        Problem("It lies off the surface.", name, (code,), True)
        for name, codes in off_surface.items()
        for code in codes
        if code not in in_air
    ]
    problems += _listed("Off the surface in most cases, so learned as points in the air", in_air)
    problems += _repeats(dataset)
    problems += _odd_shapes(cleaned(dataset, problems))
    return dataset, [*_scarcity(cleaned(dataset, problems)), *problems]


def _scarcity(dataset: Dataset) -> Iterator[Problem]:
    count = len(dataset.specimens)
    if count < ENOUGH_CASES:
        yield Problem(
            f"Too few cases: {count} can be used, and {ENOUGH_CASES} or more are advised."
            + " None can be kept out to judge the model on." * (count < _FEWEST_TO_COMPARE)
        )
    if count:
        placings = Counter(code for each in dataset.specimens for code in each.points)
        codes, few = dataset.protocol.codes, min(count, _FEWEST_TO_COMPARE)
        yield from _listed("No case has a label for", [c for c in codes if not placings[c]])
        yield from _listed("Too few cases have", [c for c in codes if 0 < placings[c] < few])


def _repeats(dataset: Dataset) -> Iterator[Problem]:
    """A scan that is both trained and judged on would flatter the model."""
    firsts: dict[tuple, str] = {}
    for each in dataset.specimens:
        first = firsts.setdefault((each.source.checksum, each.source.series), each.name)
        if each.source.checksum and first != each.name:
            yield Problem(f"It is the same scan as {first}.", each.name, leave_out=True)


def _odd_shapes(dataset: Dataset) -> Iterator[Problem]:
    codes, swapped = dataset.protocol.codes, "Left and right are swapped, or the scan is mirrored."
    shapes = {}
    for each in dataset.specimens:
        if sides_swapped(each.landmarks_mm(codes), dataset.protocol.plane):
            yield Problem(swapped, each.name, leave_out=True)
        elif fixes_a_frame(shape := each.positions_mm(codes)):
            shapes[each.name] = shape
    if len(shapes) < _FEWEST_TO_COMPARE:
        return
    typical = _typical(list(shapes.values()))
    fits = {n: _fit(s, typical) for n, s in shapes.items() if fixes_a_frame(s + typical)}
    if len(fits) < _FEWEST_TO_COMPARE:
        return
    size, usual_scale = rms_radius(typical), np.median([fit.scale for fit in fits.values()])
    spreads = _median([_gaps(fit(shapes[name]), typical) for name, fit in fits.items()])
    for name, fit in fits.items():
        aligned, mirror = fit(shapes[name]), shapes[name] * MIRROR
        gap = np.nanmean(_gaps(aligned, typical))
        mirror_gap = np.nanmean(_gaps(_fit(mirror, typical)(mirror), typical))
        if not 1 / _WRONG_SCALE < (ratio := usual_scale / fit.scale) < _WRONG_SCALE:
            text = f"It is {ratio:.3g} times the size of the others, so its unit is wrong."
            yield Problem(text, name, leave_out=True)
        elif gap > _FAR * size and mirror_gap < gap / 3:
            yield Problem(swapped, name, leave_out=True)
        else:
            limits = np.fmax(_FAR * size, _USUAL_SPREADS * spreads)
            yield from _odd_points(
                name, codes, aligned / fit.scale, typical / fit.scale, limits / fit.scale
            )


def _odd_points(
    name: str, codes: tuple[str, ...], shape: np.ndarray, typical: np.ndarray, limits: np.ndarray
) -> Iterator[Problem]:
    """Both shapes (L, 3) are in one frame, in the specimen's millimetres."""
    gaps, size = _gaps(shape, typical), rms_radius(typical)
    far = np.flatnonzero(gaps > limits / 2).tolist()
    nearest = {row: int(np.nanargmin(_gaps(shape[row], typical))) for row in far}
    for row, other in nearest.items():
        is_pair = partner(codes[row]) == codes[other]
        if other != row and nearest.get(other) == row and (is_pair or gaps[row] > limits[row]):
            if row < other:
                text = "Left and right are swapped." if is_pair else "These two are swapped."
                yield Problem(text, name, (codes[row], codes[other]), True)
        elif gaps[row] > limits[row]:
            text = f"An outlier: {gaps[row]:.3g} mm from where the other cases have it."
            text = "It is on the wrong side." if is_pair else text
            yield Problem(text, name, (codes[row],), is_pair or bool(gaps[row] > _ABSURD * size))


def _typical(shapes: list[np.ndarray]) -> np.ndarray:
    """The median (L, 3) of the aligned shapes, which a few wrong ones do not move."""
    typical = max(shapes, key=lambda shape: np.isfinite(shape).sum())
    for _ in range(4):
        aligned = [_fit(s, typical)(s) for s in shapes if fixes_a_frame(s + typical)]
        typical = _median(aligned or [typical])
    return typical


def _fit(shape: np.ndarray, target: np.ndarray) -> Similarity:
    """From the best of many triples, since one swapped pair can turn a plain fit right over."""
    known = np.isfinite(shape + target).all(1)
    shape, target = shape[known], target[known]
    triples = np.random.default_rng(0).random((_TRIALS, len(shape))).argsort()[:, :3]
    gaps = _gaps(fit_similarity(shape[triples], target[triples])(shape), target)
    best = gaps[np.minimum(gaps, 2 * _FAR * rms_radius(target)).mean(1).argmin()]
    return fit_robustly(shape, target, 1 / (1 + (best / (_FAR * rms_radius(target))) ** 4))


def _median(arrays: list[np.ndarray]) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(arrays), 0).filled(np.nan)


def _gaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.linalg.norm(a - b, axis=-1)


def _listed(title: str, codes: Sequence[str]) -> list[Problem]:
    more = len(codes) - _MOST_CODES_NAMED
    names = ", ".join(codes[:_MOST_CODES_NAMED]) + (f" and {more} more" if more > 0 else "")
    return [Problem(f"{title}: {names}.")] if codes else []
