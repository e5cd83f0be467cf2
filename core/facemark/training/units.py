"""Settling the unit of each specimen. Files may state none, or a wrong one.

Slicer writes "mm" whatever the mesh is in, and most meshes state nothing. So each specimen has a
few possible units, at a cost each, and the size that explains them all most cheaply is taken.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic

import numpy as np
from scipy.spatial.distance import pdist

from facemark.anatomy.space import Unit
from facemark.geometry.alignment import rms_radius
from facemark.training.dataset import Example, Labels, S
from facemark.training.problems import Problem, Remedy

_PLAUSIBLE_MM = (0.3, 1500)  # root-mean-square radii, from a mouse's tooth to more than a body
# How many times larger or smaller than the usual size a specimen may be: in a unit that its
# files suggest (an infant), and in any other (or an arbitrary scale would pass for centimetres).
_TOLERANCES = (3.0, 1.5)
_ROUGH_TOLERANCES = (8.0, 3.0)  # where only the scan's size is known, which may be a fragment's
_FEWEST_TO_SIZE = 3  # landmarks

_UNSTATED_COST, _CONTRADICTED_COST = 0.5, 1.0
_RARITY = {Unit.MM: 0.0, Unit.M: 0.01, Unit.CM: 0.02}  # decides only between equals
_UNLIKE_THE_MODEL_COST = 1.5  # dearer than any conversion, cheaper than losing the specimen
_LEFT_OUT_COST = 2.0
_DELIBERATE_WEIGHT = 50  # no program writes a unit other than mm unless it was told to


@dataclass(frozen=True)
class UnitEvidence(Generic[S]):
    """What a specimen's files say. Units are given as millimetres to a unit of the scan."""

    example: Example[S]
    scan_radius: float  # root-mean-square, in the scan's own unit
    stated: tuple[float, ...] = ()  # by the scan, by the labels, or by both
    labels_in_mm: float = 1.0  # the unit if the labels' own numbers were millimetres
    certain: bool = False  # a CT's own geometry, or a person's word

    @property
    def costs(self) -> dict[float, float]:
        suggested = dict.fromkeys(self.stated or (1.0, self.labels_in_mm), 0.0)
        other = _CONTRADICTED_COST if self.stated else _UNSTATED_COST
        others = {unit.millimetres: other + rarity for unit, rarity in _RARITY.items()}
        return suggested if self.certain else others | suggested

    @property
    def weight(self) -> float:
        is_deliberate = self.certain or any(unit != self.labels_in_mm for unit in self.stated)
        return _DELIBERATE_WEIGHT if is_deliberate else 1


@dataclass(frozen=True)
class _Sized:
    evidence: UnitEvidence
    size: float  # of the whole anatomy, in the scan's own unit
    tolerances: tuple[float, float]

    def cheapest(self, usual_mm: float) -> tuple[float, float | None]:
        """The cost and the unit, among specimens of that size. None if no unit suits."""
        misfits = {unit: abs(np.log(unit * self.size / usual_mm)) for unit in self.evidence.costs}
        fitting = [
            (cost, misfits[unit], unit)
            for unit, cost in self.evidence.costs.items()
            if misfits[unit] < np.log(self.tolerances[cost > 0])
        ]
        cost, _, unit = min(fitting) if fitting else (_LEFT_OUT_COST, 0, None)
        return cost * self.evidence.weight, unit


def settle_units(
    evidence: Sequence[UnitEvidence[S]], known_mm: Labels | None = None
) -> tuple[list[Example[S]], list[Problem]]:
    """The examples with their units, and what had to be changed or left out.

    `known_mm` is the mean shape of a model that has these landmarks.
    """
    # A fragment's own size says nothing of its unit, so it goes by its case's fullest part.
    given = [each.example for each in evidence]
    fullest = {each.specimen: each for each in sorted(given, key=lambda each: len(each.placed))}
    sizable = [
        each
        for each in evidence
        if len(each.example.placed) >= _FEWEST_TO_SIZE
        or fullest[each.example.specimen] is each.example
    ]
    found, problems = _settled(sizable, known_mm or {}) if evidence else ([], [])
    by_name = {each.name: each for each in found}

    def following(fragment: Example[S]) -> Example[S]:
        lead = fullest[fragment.specimen]
        ratio = (fragment.mm_per_unit or 1) / (lead.mm_per_unit or 1)
        return replace(fragment, mm_per_unit=ratio * (by_name[lead.name].mm_per_unit or 1))

    return [by_name.get(each.name) or following(each) for each in given], problems


def _settled(
    evidence: Sequence[UnitEvidence[S]], known_mm: Labels
) -> tuple[list[Example[S]], list[Problem]]:
    sized, known_size = _sized(evidence, known_mm)
    usual_mm = _usual_size(sized, known_size)
    examples, problems = [], []
    for each in sized:
        example, costs = each.evidence.example, each.evidence.costs
        suggested = min(costs, key=costs.__getitem__)
        unit = each.cheapest(usual_mm)[1]
        examples.append(replace(example, mm_per_unit=unit or suggested))
        if unit is None:
            text = (
                f"It is {suggested * each.size / usual_mm:.3g} times the usual size, and no "
                "unit explains that: its scale is wrong."
            )
            problems.append(Problem(text, example.name, remedy=Remedy.LEAVE_OUT))
        elif costs[unit] or len(set(each.evidence.stated)) > 1:
            said = "Its files state another unit" if each.evidence.stated else "It states no unit"
            text = f"{said}, but its size shows that the scan is in {_name(unit)}."
            problems.append(Problem(text, example.name))
    if known_size and usual_mm != known_size:
        text = (
            f"The size is {usual_mm / known_size:.2g} times what the model knows, and no unit "
            "explains that. Unless this is another species, the scale is wrong."
        )
        problems += [Problem(text, example.name) for example in examples]
    if not (known_size or problems or any(each.stated for each in evidence)):
        span = max(np.nanmax(pdist(each.labels.positions), initial=0) for each in examples)
        sizes = f", in which the landmarks span {span:.3g} mm" if span else ""
        problems.append(Problem(f"No file states a unit. Millimetres are assumed{sizes}."))
    return examples, problems


def _sized(evidence: Sequence[UnitEvidence], known_mm: Labels) -> tuple[list[_Sized], float | None]:
    """Each one's size, measured against the known shape or else against the most complete one."""
    fullest = max(evidence, key=lambda each: len(each.example.placed))
    template, size, known_size = fullest.example.points, fullest.scan_radius, None
    if any(code in known_mm for code in fullest.example.placed):
        template = known_mm
        size = rms_radius(np.array(list(known_mm.values())))
        known_size = size or None  # a single landmark has no size
    sized = []
    for each in evidence:
        ratio = _size_ratio(each.example.points, template)
        if ratio and size:
            sized.append(_Sized(each, ratio * size, _TOLERANCES))
        else:
            sized.append(_Sized(each, each.scan_radius, _ROUGH_TOLERANCES))
    return sized, known_size


def _size_ratio(points: Labels, template: Labels) -> float | None:
    """By the median over pairs of landmarks, which needs no alignment and ignores a few slips."""
    shared = [code for code in points if points[code] and template.get(code)]
    if len(shared) < _FEWEST_TO_SIZE:
        return None
    own, usual = (pdist(np.array([each[code] for code in shared])) for each in (points, template))
    apart = (own > 0) & (usual > 0)
    return float(np.median(own[apart] / usual[apart])) if apart.any() else None


def _usual_size(sized: Sequence[_Sized], known_mm: float | None) -> float:
    least, most = _PLAUSIBLE_MM
    possible = {
        float(f"{size:.2g}")  # so that a large folder has few candidates
        for each in sized
        for size in (unit * each.size for unit in each.evidence.costs)
        if each.evidence.certain or least < size < most
    }
    unlike = _UNLIKE_THE_MODEL_COST * sum(each.evidence.weight for each in sized)

    def cost(size: float) -> tuple[float, float]:
        total = sum(each.cheapest(size)[0] for each in sized)
        # Of equals the larger wins: no usual unit is smaller than the millimetre.
        return total + (unlike if known_mm and size != known_mm else 0), -size

    best = min([*possible, *filter(None, [known_mm])], key=cost, default=sized[0].size)
    sizes = [unit * each.size for each in sized if (unit := each.cheapest(best)[1])]
    return best if best == known_mm or not sizes else float(np.median(sizes))


def _name(mm_per_unit: float) -> str:
    names = {1.0: "millimetres", 10.0: "centimetres", 1000.0: "metres"}
    return names.get(mm_per_unit, f"units of {mm_per_unit:.3g} mm")
