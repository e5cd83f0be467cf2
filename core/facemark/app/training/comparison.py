"""A new model beside the one that it started from, on the cases kept out of training.

Only labels that a person placed can test both. One that a model placed lies exactly on that
model's point, so it tells only how far the new model departs from what was accepted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facemark.training.scoring import Outcome, score
from facemark.words import counted

_FEW_CASES = 5  # with fewer, one odd case decides the mean


@dataclass(frozen=True)
class MeanError:
    labels: int  # that the model has a landmark for
    not_found: int
    mean_mm: float  # over those that it found; NaN if there is none

    def __str__(self) -> str:
        if np.isnan(self.mean_mm):
            return "not found" * bool(self.not_found)
        return f"{self.mean_mm:.2f} mm" + f" ({self.not_found} not found)" * bool(self.not_found)


@dataclass(frozen=True)
class ComparedRow:
    name: str
    new: MeanError  # these three are on points that a person placed
    old: MeanError
    change_mm: float  # where both models found the point; NaN if nowhere
    accepted: MeanError  # of the new model, on points that a model placed

    @property
    def badness(self) -> tuple[bool, int, float]:
        figure = self.new.mean_mm if np.isnan(self.change_mm) else self.change_mm
        figure = self.accepted.mean_mm if np.isnan(figure) else figure
        missed = self.new.not_found - self.old.not_found + self.accepted.not_found
        return self.new.labels > 0, missed, float(np.nan_to_num(figure))


@dataclass(frozen=True, eq=False)
class Comparison:
    """N specimens by L landmarks. Each outcome is in the order of `codes`."""

    codes: tuple[str, ...]
    from_model: np.ndarray  # (N, L) bool: the label lies just where a model put it
    new: tuple[Outcome, ...]
    old: tuple[Outcome, ...]  # empty after training from scratch
    old_name: str = ""
    cases: int = 0  # where some of the specimens are parts of one case

    def overall(self) -> ComparedRow:
        return self._row("All", np.True_)

    def by_case(self) -> list[ComparedRow]:
        """The worst first, as also by landmark."""
        chosen = np.eye(len(self.new), dtype=bool)[:, :, None]
        return _worst_first(
            [self._row(o.specimen, c) for o, c in zip(self.new, chosen, strict=True)]
        )

    def by_landmark(self) -> list[ComparedRow]:
        chosen = np.eye(len(self.codes), dtype=bool)
        return _worst_first(list(map(self._row, self.codes, chosen)) if self.new else [])

    def headline(self) -> str:
        if not self.new:
            return "The new model is trained, but untested: no case was kept out of training."
        if not (own := self.overall().new).labels:
            return (
                "The new model is trained, but untested: the cases kept out of training have no "
                "point that a person placed."
            )
        points = (
            f"{counted(own.labels, 'point')} that a person placed, in "
            f"{counted(self.cases or len(self.new), 'case')} kept out of training"
        )
        if own.not_found == own.labels:
            return f"The new model finds none of {points}."
        return f"The new model's mean error is {own} on {points}."

    def notes(self) -> list[str]:
        if not self.new:
            return []
        notes, accepted = [], self.overall().accepted
        is_known = np.array([each.labelled for each in self.old]) if self.old else np.False_
        if (known := self._row("", is_known)).new.labels:
            notes.append(
                f"The old model, {self.old_name}, has a landmark for {known.new.labels} of them. "
                f"On those its error is {known.old}, and the new model's is {known.new}."
            )
        if known.new.labels and accepted.labels:
            notes.append("People correct a model where it errs, so these show it at its worst.")
        if accepted.labels:
            notes.append(
                "Points that were accepted as a model placed them are no test of accuracy. The "
                f"new model lies a mean {accepted} from the {accepted.labels} of that kind."
            )
        are_few = (self.cases or len(self.new)) < _FEW_CASES
        return notes + ["So few cases give only a rough idea."] * are_few

    def _row(self, name: str, chosen: np.ndarray | np.bool) -> ComparedRow:
        """`chosen` is broadcast to (N, L)."""
        by_person = chosen & ~self.from_model
        change_mm = np.nan
        if self.old:
            errors_mm = np.array(
                [[each.errors_mm for each in model] for model in (self.new, self.old)]
            )
            both = by_person & np.isfinite(errors_mm).all(axis=0)
            change_mm = _error(self.new, both).mean_mm - _error(self.old, both).mean_mm
        accepted = _error(self.new, chosen & self.from_model)
        return ComparedRow(
            name, _error(self.new, by_person), _error(self.old, by_person), change_mm, accepted
        )


def _error(outcomes: Sequence[Outcome], chosen: np.ndarray) -> MeanError:
    picked = [outcome.only(row) for outcome, row in zip(outcomes, chosen, strict=False)]
    if not (labels := sum(int(outcome.labelled.sum()) for outcome in picked)):
        return MeanError(0, 0, np.nan)
    result = score(picked)
    return MeanError(labels, labels - result.points, result.mean_mm)


def _worst_first(rows: list[ComparedRow]) -> list[ComparedRow]:
    labelled = (row for row in rows if row.new.labels or row.accepted.labels)
    return sorted(labelled, key=lambda row: row.badness, reverse=True)
