"""Telling apart the passes and energies that one series may hold over the same region.

They are never interleaved: the head may have moved, and bone is dimmer at a higher energy.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from facemark.formats.scans.dicom.headers import Slice, every_tag
from facemark.formats.scans.dicom.pixels import read_planes
from facemark.formats.scans.faults import UnreadableError

SAME_PLACE_MM = 0.005
_MOST_PASSES = 32  # a tag with more values describes the slice, not its pass
_SHORTEST_SWEEP = 5  # slices; shorter runs come of shuffled numbers
_ZIGZAG = 1.2  # in one pass a slice is more like its neighbour than the next but one: below 1


def by_acquisition(grid: list[Slice]) -> list[list[Slice]]:
    """Numbered acquisitions that repeat a region, in the files' order, which studies rely on."""
    groups = _grouped(grid, (found.image.acquisition for found in grid))
    spans = sum(np.ptp(heights(group)) for group in groups)
    return groups if spans > 1.5 * np.ptp(heights(grid)) else [grid]


def by_pass(grid: list[Slice]) -> list[list[Slice]]:
    """The passes among slices on one grid, the earliest first, each in order along its normal."""
    grid = sorted({found.identity: found for found in grid}.values(), key=lambda each: each.order)
    for groups in _groupings(grid):
        passes = _joined(groups) if len(groups) > 1 else [grid]
        if 1 < len(passes) <= _MOST_PASSES:
            return [each for slices in passes for each in by_pass(slices)]
        if len(passes) == 1 and len(passes[0]) < len(grid):
            return by_pass(passes[0])
    layers = _layers(grid)
    return [
        each
        for layer in layers
        for each in ([layer[::2], layer[1::2]] if _zigzags(layer) else [layer])
    ]


def heights(slices: list[Slice]) -> np.ndarray:
    return np.array([found.origin for found in slices]) @ slices[0].normal


def _groupings(grid: list[Slice]) -> Iterator[list[list[Slice]]]:
    """Each way in which the headers part the slices, the surest first."""
    for values in zip(*(found.settings for found in grid), strict=True):
        if 1 < len(set(values)) <= _MOST_PASSES:
            yield _grouped(grid, values)
    if grid[0].image.modality != "MR":  # an MRI takes odd and even slices in turn by design
        yield _sweeps(grid)
        if len({found.time for found in grid}) <= len(grid) // _SHORTEST_SWEEP:
            yield _grouped(grid, (found.time for found in grid))
    yield _sweeps(sorted(grid, key=lambda found: (found.image.instance, found.frame)))
    if (count := len(_layers(grid))) > 1:  # slices share places, so any tag may tell, a maker's too
        tags = {image: every_tag(image) for image in {found.image for found in grid}}
        for tag in tags[grid[0].image]:
            groups = _grouped(grid, (tags[found.image].get(tag) for found in grid))
            if len(groups) == count and all(len(_layers(group)) == 1 for group in groups):
                yield groups


def _grouped(slices: list[Slice], labels: Iterable[Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for found, label in zip(slices, labels, strict=True):
        groups[label].append(found)
    return list(groups.values())


def _sweeps(slices: list[Slice]) -> list[list[Slice]]:
    """The slices, cut wherever the table turns back."""
    steps = np.diff(heights(slices))
    starts = [0]
    for at in range(1, len(steps)):
        if at > starts[-1] and steps[at] * steps[at - 1] <= 0:
            # A pass that runs back may begin a little beyond the end of the one before.
            is_beyond = abs(steps[at - 1] - steps[at - 2]) > abs(steps[at] + steps[at - 2]) + 0.01
            starts.append(at if is_beyond else at + 1)
    sweeps = [slices[first:last] for first, last in pairwise([*starts, len(slices)])]
    return sweeps if min(map(len, sweeps)) >= _SHORTEST_SWEEP else [slices]


def _joined(groups: list[list[Slice]]) -> list[list[Slice]]:
    """Groups that carry on from one another are one pass, without the slices that overlap."""
    passes: list[list[Slice]] = []
    for group in groups:
        for slices in passes:
            repeated = _within(group, slices)
            if max(repeated.mean(), _within(slices, group).mean()) < 0.5:
                slices += [found for found, again in zip(group, repeated, strict=True) if not again]
                break
        else:
            passes.append(list(group))
    return passes


def _within(slices: list[Slice], others: list[Slice]) -> np.ndarray:
    """Whether each slice lies among the others, and not beyond them or in a gap of theirs."""
    both = heights(slices + others)
    own, theirs = both[: len(slices)], np.unique(both[len(slices) :])
    ends = np.concatenate([[-np.inf], theirs, [np.inf]])
    above = np.searchsorted(ends, own)
    nearest = np.minimum(own - ends[above - 1], ends[above] - own)
    usual = np.median(np.diff(theirs)) if len(theirs) > 1 else 0
    return (nearest <= SAME_PLACE_MM) | (ends[above] - ends[above - 1] < 1.5 * usual)


def _layers(slices: list[Slice]) -> list[list[Slice]]:
    """The first slice of every place, in order along the normal; then the second, and so on."""
    levels = heights(slices)
    order = np.argsort(levels, kind="stable")
    places = np.empty(len(slices), int)
    places[order] = np.cumsum(np.diff(levels[order], prepend=-np.inf) > SAME_PLACE_MM)
    ranked = np.argsort(places, kind="stable")
    stacked = _grouped([slices[index] for index in ranked], places[ranked])
    depth = max(map(len, stacked))
    return [[each[rank] for each in stacked if rank < len(each)] for rank in range(depth)]


def _zigzags(slices: list[Slice]) -> bool:
    """Whether every other slice belongs together, as the pixels show where no tag does."""
    if len(slices) < 2 * _SHORTEST_SWEEP:
        return False
    for start in (len(slices) // 3, len(slices) // 2, 2 * len(slices) // 3 - 1):
        try:
            planes = sorted(read_planes(slices[start : start + 3]), key=lambda plane: plane.place)
        except UnreadableError:  # matters only if this stack is read, which then says so
            return False
        a, b, c = (each.stored[::2, ::2] * float(each.slope) + each.intercept for each in planes)
        if min(np.mean((a - b) ** 2), np.mean((b - c) ** 2)) <= _ZIGZAG * np.mean((a - c) ** 2):
            return False
    return True
