"""What is wrong with a dataset's labels, found by setting each specimen against the others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from facemark.anatomy.names import partner
from facemark.anatomy.protocol import FRANKFORT
from facemark.geometry.alignment import (
    Similarity,
    fit_robustly,
    fit_similarity,
    fixes_a_frame,
    rms_radius,
)
from facemark.geometry.orientation import sides_swapped
from facemark.geometry.symmetry import MIRROR
from facemark.training.dataset import Dataset, Labels, S, landmark_set
from facemark.training.problems import Problem, Remedy, cleaned

ENOUGH_CASES = 8
_FEWEST_TO_COMPARE = 3  # of two that differ, nothing tells which is wrong
_FAR, _ABSURD = 0.15, 0.5  # of the shape's size: 10 and 35 mm on a skull
_USUAL_SPREADS = 4  # a landmark that varies much, as on an open jaw, may stray that much further
_MIRROR_GAIN = 3  # how many times better a specimen must fit when mirrored
_MOST_CODES_NAMED = 12
_TRIALS = 40  # with a third of the points wrong, all but surely one triple is sound


def check_labels(
    dataset: Dataset[S],
    off_surface: Mapping[str, Sequence[str]],
    found: Sequence[Problem] = (),
    known_mm: Labels | None = None,
) -> tuple[Dataset[S], list[Problem]]:
    """The problems already `found`, and those of the rest. The dataset's units must be settled.

    `off_surface` has each specimen's codes that miss its scan. A landmark that misses most scans
    is meant to, and the dataset's protocol comes back saying so. `known_mm` is the mean shape of
    a model, which shows exchanged sides even if every specimen has them.
    """
    in_air = _in_air(dataset, off_surface)
    if protocol := dataset.protocol:
        landmarks = tuple(
            replace(each, on_surface=False) if each.code in in_air else each
            for each in protocol.landmarks
        )
        dataset = replace(dataset, protocol=replace(protocol, landmarks=landmarks))
    problems = [*found, *_repeats(dataset)]
    problems += [
        Problem("It lies off the surface.", name, (code,), Remedy.LEAVE_OUT)
        for name, codes in off_surface.items()
        for code in codes
        if code not in in_air
    ]
    problems += _listed("Off the surface in most cases, so learned as points in the air", in_air)
    problems += _odd_shapes(cleaned(dataset, problems), known_mm or {})
    return dataset, sorted(problems, key=lambda problem: problem.specimen)


def scarcity(dataset: Dataset) -> list[Problem]:
    """What there is too little of to train on."""
    count, problems = dataset.specimen_count, []
    if count < ENOUGH_CASES:
        text = f"Few cases: {count} can be used, and {ENOUGH_CASES} or more are advised."
        problems.append(Problem(text))
    placings = Counter(code for each in dataset.examples for code in each.placed)
    codes, few = dataset.codes, min(count, _FEWEST_TO_COMPARE)
    problems += _listed("No case has a label for", [c for c in codes if not placings[c]])
    return problems + _listed("Few cases have", [c for c in codes if 0 < placings[c] < few])


def _in_air(dataset: Dataset, off_surface: Mapping[str, Sequence[str]]) -> list[str]:
    """One label alone does not overrule a protocol."""
    defined = dataset.protocol.codes if dataset.protocol else ()
    misses = Counter(code for codes in off_surface.values() for code in codes)
    placings = Counter(code for each in dataset.examples for code in each.placed)
    return [c for c, count in misses.items() if count > max(c in defined, placings[c] / 2)]


def _repeats(dataset: Dataset) -> Iterator[Problem]:
    """Two observers may have labelled one scan. The split keeps them on one side."""
    firsts: dict[str, str] = {}
    for each in dataset.examples:
        first = firsts.setdefault(each.source.checksum or each.name, each.specimen)
        if first != each.specimen:
            yield Problem(f"It is the same scan as {first}.", each.name, remedy=Remedy.KEEP)


def _odd_shapes(dataset: Dataset, known_mm: Labels) -> Iterator[Problem]:
    codes, swapped = dataset.codes, "Left and right are swapped, or the scan is mirrored."
    plane, shapes = dataset.protocol.plane if dataset.protocol else FRANKFORT, {}
    known = landmark_set("", known_mm).observed(codes)
    for each in dataset.examples:
        shape = (labels := each.labels).observed(codes)
        if sides_swapped(labels, plane) or _is_mirrored(shape, known):
            yield Problem(swapped, each.name, remedy=Remedy.LEAVE_OUT)
        elif fixes_a_frame(shape):
            shapes[each.name] = shape
    if len(shapes) < _FEWEST_TO_COMPARE:
        return
    typical = _typical(list(shapes.values()))
    fits = {n: _fit(s, typical) for n, s in shapes.items() if fixes_a_frame(s + typical)}
    if len(fits) < _FEWEST_TO_COMPARE:
        return
    size = rms_radius(typical)
    spreads = _median([_gaps(fit(shapes[name]), typical) for name, fit in fits.items()])
    limits = np.fmax(_FAR * size, _USUAL_SPREADS * spreads)
    for name, fit in fits.items():
        if _is_mirrored(shapes[name], typical, fit):
            yield Problem(swapped, name, remedy=Remedy.LEAVE_OUT)
        else:
            own_mm = (each / fit.scale for each in (fit(shapes[name]), typical, limits))
            yield from _odd_points(name, codes, *own_mm)


def _is_mirrored(shape: np.ndarray, typical: np.ndarray, fit: Similarity | None = None) -> bool:
    """Whether a shape (L, 3) fits the typical one badly, and its mirror image well."""
    if not fixes_a_frame(shape + 0 * typical):
        return False
    gap, mirror = np.nanmean(_gaps((fit or _fit(shape, typical))(shape), typical)), shape * MIRROR
    return gap > _FAR * rms_radius(typical) and gap > _MIRROR_GAIN * np.nanmean(
        _gaps(_fit(mirror, typical)(mirror), typical)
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
                yield Problem(text, name, (codes[row], codes[other]), Remedy.LEAVE_OUT)
        elif gaps[row] > limits[row]:
            text = f"An outlier: {gaps[row]:.3g} mm from where the other cases have it."
            text = "It is on the wrong side." if is_pair else text
            is_wrong = is_pair or gaps[row] > _ABSURD * size
            yield Problem(text, name, (codes[row],), Remedy.LEAVE_OUT if is_wrong else Remedy.KEEP)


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
