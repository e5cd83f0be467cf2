"""Sorting slices into the stacks that can become a volume, best first."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from facemark.formats.scans.dicom.headers import Slice
from facemark.formats.scans.faults import UnreadableError

SAME_PLACE_MM = 0.005
_SAME_GRID_MM = 0.1  # how far the far corners of two slices' grids may differ
_WHOLE_HEAD_MM = 190.0
_WIDEST_HEAD_FIELD_MM = 340.0


@dataclass(frozen=True)
class Series:
    """One choice for `read_scan(series=...)`."""

    uid: str
    label: str  # such as "series 3 (CT, axial, 245 slices 1.0 mm apart, 0.49 mm pixels)"


@dataclass(frozen=True, eq=False)
class Stack:
    """Parallel slices on one grid, in order along their normal, no two in one place."""

    uid: str  # the series' UID; a second stack of one series adds "/2"
    slices: list[Slice]

    @property
    def modality(self) -> str:
        return self.slices[0].image.modality

    @property
    def series(self) -> Series:
        first = self.slices[0]
        plane = ("sagittal", "coronal", "axial")[abs(_normal(first)).argmax()]
        kind = {"CT": "CT", "MR": "MRI"}.get(self.modality, "images")
        return Series(
            self.uid,
            f"series {first.image.number or 'without a number'} ({kind}, {plane}, "
            f"{len(self.slices)} slices {self._gap():.2g} mm apart, "
            f"{np.linalg.norm(first.steps[0]):.2g} mm pixels)",
        )

    def merit(self) -> tuple[bool, float]:
        """CT first; then a head, covered widely, in small voxels."""
        first = self.slices[0]
        pixel = np.linalg.norm(first.steps, axis=1)
        sides = np.array([np.ptp(_heights(self.slices)), *(pixel * first.image.shape)])
        covered = np.prod((sides / _WHOLE_HEAD_MM).clip(max=1))
        blur = np.linalg.norm([max(self._gap(), first.thickness), *pixel, 1.0])
        weight = {1: 1.5, 0: 1.0, -1: 0.02}[first.image.region]
        if sides[1:].min() > _WIDEST_HEAD_FIELD_MM and first.image.region == 0:
            weight *= 0.3
        if first.image.derived:
            weight *= 0.7
        return self.modality == "CT", float(weight * covered**2 / blur)

    def _gap(self) -> float:
        return float(np.median(np.diff(_heights(self.slices))))


def find_stacks(slices: list[Slice]) -> list[Stack]:
    """Every stack of two slices or more, best first."""
    stacks = [
        Stack(run[0].image.series, run)
        for grid in _by_grid(slices)
        for run in _by_pass(grid)
        if len(run) > 1
    ]
    stacks.sort(key=Stack.merit, reverse=True)
    seen: Counter[str] = Counter()
    for place, stack in enumerate(stacks):
        seen[stack.uid] += 1
        if seen[stack.uid] > 1:
            stacks[place] = replace(stack, uid=f"{stack.uid}/{seen[stack.uid]}")
    return stacks


def choose(stacks: list[Stack], wanted: str | None) -> Stack:
    """The stack with the UID or series number `wanted`, or else the best."""
    matches = stacks
    if wanted is not None:
        wanted = wanted.strip()
        matches = [stack for stack in stacks if stack.uid == wanted]
        matches = matches or [stack for stack in stacks if stack.slices[0].image.number == wanted]
    if not matches:
        labels = ", ".join(stack.series.label for stack in stacks[:10])
        raise UnreadableError(f"has no series {wanted}; it has {labels}")
    if (people := len({stack.slices[0].image.person for stack in matches})) > 1:
        raise UnreadableError(f"holds scans of {people} people; open one's folder or series")
    return matches[0]


def _by_grid(slices: list[Slice]) -> list[list[Slice]]:
    groups: dict[object, list[list[Slice]]] = defaultdict(list)
    for found in slices:
        image = found.image
        grids = groups[image.series, image.person, image.shape]
        tolerance = _SAME_GRID_MM / max(image.shape)
        for grid in grids[-20:]:  # a turning view has a grid for every slice
            if abs(grid[0].steps - found.steps).max() < tolerance:
                grid.append(found)
                break
        else:
            grids.append([found])
    return [grid for grids in groups.values() for grid in grids]


def _by_pass(grid: list[Slice]) -> list[list[Slice]]:
    """Two passes over one region are never interleaved: the head may have moved between them."""
    acquisitions = defaultdict(list)
    for found in grid:
        acquisitions[found.image.acquisition].append(found)
    whole = _in_order(grid)
    spans = sum(np.ptp(_heights(slices)) for slices in acquisitions.values())
    if spans > 1.5 * np.ptp(_heights(whole)):
        return [_in_order(slices) for slices in acquisitions.values()]
    return [whole]


def _in_order(slices: list[Slice]) -> list[Slice]:
    """Of slices in one place, the one that was numbered first."""
    heights = _heights(slices)
    order = np.lexsort((np.array([found.image.instance for found in slices]), heights))
    is_new = np.diff(heights[order], prepend=-np.inf) > SAME_PLACE_MM
    return [slices[index] for index in order[is_new]]


def _heights(slices: list[Slice]) -> np.ndarray:
    return np.array([found.origin for found in slices]) @ _normal(slices[0])


def _normal(found: Slice) -> np.ndarray:
    normal = np.cross(found.steps[1], found.steps[0])
    return normal / (np.linalg.norm(normal) or 1)
