"""The profile of one cranium against a reference, in figures and in words."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from math import floor, isnan

import numpy as np

from facemark.analysis.profile.discriminant import (
    CALL,
    Accuracy,
    Groups,
    SexFunction,
    cross_validate,
)
from facemark.analysis.profile.eligibility import eligible, standard_measurement
from facemark.analysis.profile.maturity import may_be_immature
from facemark.analysis.profile.reference import Reference
from facemark.anatomy.landmarks import Status
from facemark.anatomy.measured import Measured, MeasurementSet

ATYPICAL = 0.01  # the typicality under which a cranium is not like a group
_LINE_SDS = 1.645  # nine errors in ten are smaller


class Sex(StrEnum):
    MALE = "male"
    FEMALE = "female"
    INDETERMINATE = "indeterminate"


@dataclass(frozen=True)
class Ranked:
    """A measurement that was used, with its percentiles in the reference."""

    code: str
    measured: Measured
    percentile: float
    among_females: float
    among_males: float


@dataclass(frozen=True)
class Likeness:
    """To one sex of one population."""

    population: str
    male: bool
    count: int
    distance: float  # Mahalanobis', not squared
    typicality: float  # the share of the group that lies further from its mean

    @property
    def group(self) -> str:
        return f"{self.population}, {'males' if self.male else 'females'}"


@dataclass(frozen=True)
class CranialProfile:
    specimen: str
    reference: Reference
    left_out: dict[str, str]  # by code, a few words
    probability_male: float = 0.5
    used: tuple[Ranked, ...] = ()
    likenesses: tuple[Likeness, ...] = field(default=(), repr=False)  # the nearest first
    accuracy: Accuracy | None = None
    may_be_immature: bool = False  # then its measurements say nothing of its sex

    @property
    def sex(self) -> Sex:
        if self.probability_male >= CALL:
            return Sex.MALE
        return Sex.FEMALE if 1 - self.probability_male >= CALL else Sex.INDETERMINATE

    @property
    def like_none(self) -> bool:
        return bool(self.used) and all(each.typicality < ATYPICAL for each in self.likenesses)

    @property
    def unreviewed(self) -> list[str]:
        return [each.code for each in self.used if each.measured.status is Status.PREDICTED]

    @property
    def reconstructed(self) -> list[str]:
        return [each.code for each in self.used if each.measured.reconstructed]

    @property
    def shown_probability(self) -> float:
        """Of being male, to three decimals. It never rounds up to a call, nor to certainty."""
        likelier = max(self.probability_male, 1 - self.probability_male)
        shown = min(floor(1000 * likelier), 999)
        return (shown if self.probability_male >= 0.5 else 1000 - shown) / 1000

    def verdict(self) -> str:
        if not self.used:
            return "Sex: indeterminate. No measurement can be used."
        if self.may_be_immature:
            return (
                "Sex: indeterminate. The face is so small that the skull may be immature. If it "
                "is an adult's, state its age."
            )
        male = self.shown_probability
        return f"Sex: {self.sex}. The probability is {male:.3f} male, {1 - male:.3f} female."

    def on_accuracy(self) -> str:
        if (accuracy := self.accuracy) is None:
            return ""
        these = f"these {len(self.used)} measurements" if self.used[1:] else "this one measurement"
        left = "populations" if accuracy.by_population else "crania, not whole populations,"
        text = (
            f"A sex is given only at a probability of {CALL} or more. With {these}, on {left} "
            f"left out of the reference in turn, {accuracy.called:.0%} of crania reach that"
        )
        if accuracy.called:
            text += f", and {accuracy.called_right:.0%} of those are sexed rightly"
        text += f". The likelier sex is right for {accuracy.right:.0%} of all."
        simulated = (
            " These shares were counted on crania simulated from the reference's means and "
            "covariance; on the real ones they are up to two points lower."
        )
        return text + simulated * self.reference.simulated

    def on_likeness(self) -> str:
        if self.like_none:
            return (
                f"The cranium is like none of these samples: every typicality is under {ATYPICAL}. "
                "Check its measurements, and do not rely on the sex."
            )
        if not self.used:
            return ""
        nearest = self.likenesses[0]
        typical = sum(each.typicality >= ATYPICAL for each in self.likenesses)
        return (
            f"It is not unusual for {typical} of the {len(self.likenesses)} groups. The nearest is "
            f"{nearest.group}, with a typicality of {nearest.typicality:.2f}. Likeness to a sample "
            "does not show descent from it."
        )

    def remarks(self) -> list[str]:
        """On the measurements that were not used, or that were used with a reservation."""
        lists = {"Used, but not reviewed": self.unreviewed}
        lists["Used, but reconstructed across a join"] = self.reconstructed
        for code, cause in self.left_out.items():
            lists.setdefault(f"Left out as {cause}", []).append(code)
        return [f"{title}: {', '.join(codes)}." for title, codes in lists.items() if codes]


def profile_of(cranium: MeasurementSet, reference: Reference) -> CranialProfile:
    """Raises ImmatureError."""
    is_doubted = may_be_immature(cranium)
    chosen, left_out = eligible(cranium, reference)
    if not chosen:
        return CranialProfile(cranium.specimen, reference, left_out)
    groups, function, accuracy = _fitted(reference, tuple(chosen))
    measured = [cranium.values[code] for code in chosen.values()]
    values = np.array([each.value for each in measured])
    noise = np.array(list(map(_added_variance, chosen, measured)))

    amongs = (np.ones_like(groups.males), ~groups.males, groups.males)
    percentiles = np.transpose([groups.percentiles(values, each) for each in amongs]).tolist()
    used = zip(chosen.values(), measured, percentiles, strict=True)
    squares, typicalities = groups.distances(values, noise)
    likenesses = (
        Likeness(
            reference.population_names[groups.populations[row]],
            bool(groups.males[row]),
            int(groups.counts[row]),
            float(np.sqrt(squares[row])),
            float(typicalities[row]),
        )
        for row in np.argsort(squares)
    )
    return CranialProfile(
        cranium.specimen,
        reference,
        left_out,
        0.5 if is_doubted else float(function.probability_male(values[None], noise)[0]),
        used=tuple(Ranked(code, each, *shares) for code, each, shares in used),
        likenesses=tuple(likenesses),
        accuracy=accuracy,
        may_be_immature=is_doubted,
    )


def _added_variance(code: str, measured: Measured) -> float:
    """By which it is less sure than calipers are, whose error the reference already holds."""
    if isnan(measured.uncertainty):
        return 0.0
    standard = standard_measurement(code)
    calipers = (standard.observer_error if standard else None) or 0
    return max((measured.uncertainty / _LINE_SDS) ** 2 - calipers**2, 0.0)


@lru_cache(256)
def _fitted(reference: Reference, codes: tuple[str, ...]) -> tuple[Groups, SexFunction, Accuracy]:
    crania = reference.crania(codes)
    groups = Groups.of(*crania)
    return groups, SexFunction.of(groups), cross_validate(*crania)
