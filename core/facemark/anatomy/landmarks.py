"""The landmarks of one specimen."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

import numpy as np

from facemark.anatomy.contacts import Contacts
from facemark.anatomy.curves import CurvePoints
from facemark.anatomy.flips import LPS_RAS_FLIP, MIRROR_X
from facemark.anatomy.parts import PartFit, loose_parts
from facemark.anatomy.space import Frame, Unit


class Status(StrEnum):
    PREDICTED = "predicted"  # placed by the model
    DOUBTFUL = "doubtful"  # placed by the model, needs a look
    CONFIRMED = "confirmed"  # accepted by a person
    MANUAL = "manual"  # placed or moved by a person
    IMPORTED = "imported"  # from a file that does not say who placed it
    ESTIMATED = "estimated"  # worked out for absent bone; never measured or trained on
    MISSING = "missing"  # not on this scan


UNOBSERVED = frozenset({Status.MISSING, Status.ESTIMATED})


@dataclass(frozen=True, eq=False)
class LandmarkSet:
    """L landmarks in protocol order, in the coordinates of their scan."""

    specimen: str
    codes: tuple[str, ...]
    positions: np.ndarray  # (L, 3) float64; NaN where missing
    statuses: tuple[Status, ...]
    uncertainties_mm: np.ndarray  # (L,) radius that holds the truth 9 times in 10; NaN if unknown
    frame: Frame | None = None
    unit: Unit | None = None
    model: str = ""  # name and checksum of the model that placed the points, if one did
    notes: tuple[str, ...] = ()  # sentences that limit how far the points can be trusted
    descriptions: dict[str, str] = field(default_factory=dict)  # by code, from a Slicer template
    reasons: dict[str, str] = field(default_factory=dict)  # by code: why a point is doubtful
    scale: float | None = None  # millimetres to one unit, set from a known distance; beats `unit`
    unit_guessed: bool = False  # only the specimen's size speaks for `unit`, and not plainly
    contacts: dict[str, Contacts] = field(default_factory=dict)  # by the measurement's code
    curves: dict[str, CurvePoints] = field(default_factory=dict)  # and patches, by name
    parts: dict[str, int] = field(default_factory=dict)  # by code, for points off the first part
    fits: dict[int, PartFit] = field(default_factory=dict)  # by part, where there are several

    @property
    def mm_per_unit(self) -> float | None:
        return self.scale or (self.unit.millimetres if self.unit else None)

    @property
    def observed_codes(self) -> set[str]:
        """Of the points that are neither missing nor only estimated."""
        pairs = zip(self.codes, self.statuses, strict=True)
        return {code for code, status in pairs if status not in UNOBSERVED}

    def observed(self, codes: tuple[str, ...]) -> np.ndarray:
        """Positions (len(codes), 3) by name; NaN where absent, missing or only estimated."""
        known = {
            code: position
            for code, position, status in zip(
                self.codes, self.positions, self.statuses, strict=True
            )
            if status not in UNOBSERVED
        }
        return np.array([known.get(code, np.full(3, np.nan)) for code in codes]).reshape(-1, 3)

    def apart(self) -> list[str]:
        """The points on loose parts, whose coordinates say nothing of where the others lie.

        If one loose part holds more points than the assembled ones do, it is all the rest.
        """
        if not (loose := loose_parts(self.fits)):
            return []
        pairs = zip(self.codes, self.statuses, strict=True)
        parts = {code: self.parts.get(code, 0) for code, each in pairs if each != Status.MISSING}
        groups = {code: part if part in loose else -1 for code, part in parts.items()}
        counts = Counter(groups.values())
        main = max(sorted(counts), key=counts.__getitem__, default=-1)
        return [code for code, group in groups.items() if group != main]

    def assembled(self) -> Self:
        """With the points that lie `apart` missing, for all that takes the set as one shape.

        It knows of no loose part any longer, so an estimate for such a point lies with the rest.
        """
        if not (loose := loose_parts(self.fits)):
            return self
        apart = self.apart()
        parts = {code: part for code, part in self.parts.items() if code not in apart}
        fits = {part: fit for part, fit in self.fits.items() if part not in loose}
        return replace(self.without(apart), parts=parts, fits=fits)

    def on_parts(self, parts: Collection[int]) -> Self:
        """With the points on all other parts missing."""
        return self.without([code for code in self.codes if self.parts.get(code, 0) not in parts])

    def without(self, codes: Collection[str]) -> Self:
        """With these points missing."""
        if not (gone := set(codes)):
            return self
        rest = self.select([code for code in self.codes if code not in gone])
        return replace(rest.select(self.codes), curves=self.curves)

    def select(self, codes: Sequence[str]) -> Self:
        """The landmarks `codes` in that order; those that this set lacks are missing."""
        row_of = {code: row for row, code in enumerate(self.codes)}
        rows = [row_of.get(code, -1) for code in codes]  # -1 is the blank row appended below
        statuses, kept = (*self.statuses, Status.MISSING), set(codes)
        return replace(
            self,
            codes=tuple(codes),
            positions=np.vstack([self.positions, np.full(3, np.nan)])[rows],
            statuses=tuple(statuses[row] for row in rows),
            uncertainties_mm=np.append(self.uncertainties_mm, np.nan)[rows],
            curves={name: run for name, run in self.curves.items() if kept.issuperset(run.codes)},
        )

    def doubting(self, reasons: Mapping[str, str]) -> Self:
        """With these points doubtful, whoever placed them. A gap or an estimate stays as it is."""
        placed, pairs = self.observed_codes, zip(self.codes, self.statuses, strict=True)
        doubts = {code: reason for code, reason in reasons.items() if code in placed}
        statuses = tuple(Status.DOUBTFUL if code in doubts else each for code, each in pairs)
        return replace(self, statuses=statuses, reasons=self.reasons | doubts)

    def without_curves(self) -> Self:
        along = {code for run in self.curves.values() for code in run.codes}
        return self.select([code for code in self.codes if code not in along]) if along else self

    def with_curves(self, curves: dict[str, CurvePoints]) -> Self:
        """With those of `curves` whose points it has, and with their points last, in order."""
        marked = replace(self, curves=curves).select(self.codes) if curves else self
        along = [code for run in marked.curves.values() for code in run.codes]
        codes = list(dict.fromkeys([*marked.without_curves().codes, *along]))
        return marked.select(codes) if along else marked

    def renamed(self, codes: Sequence[str]) -> Self:
        """The same points under other codes, with all that is kept by code."""
        new = dict(zip(self.codes, codes, strict=True))

        def renamed_along(run: CurvePoints) -> CurvePoints:
            start, end, *along = (new.get(c, c) for c in (run.start, run.end, *run.codes))
            return CurvePoints(tuple(along), run.form, start, end)

        return replace(
            self,
            codes=tuple(codes),
            descriptions={new[old]: text for old, text in self.descriptions.items() if old in new},
            parts={new[old]: part for old, part in self.parts.items() if old in new},
            reasons={new[old]: text for old, text in self.reasons.items() if old in new},
            curves={name: renamed_along(run) for name, run in self.curves.items()},
        )

    def mirrored(self) -> Self:
        """With x turned to -x. The points keep their codes."""
        return replace(self, positions=self.positions * MIRROR_X)

    def in_frame(self, frame: Frame) -> Self:
        """The same points in `frame`. Coordinates of unknown frame are taken to be in it."""
        turn = 1 if self.frame in (None, frame) else LPS_RAS_FLIP
        return replace(self, positions=self.positions * turn, frame=frame)

    def in_unit(self, unit: Unit) -> Self:
        """The same points in `unit`. Coordinates of unknown unit are taken to be in it."""
        factor = (self.mm_per_unit or unit.millimetres) / unit.millimetres
        guessed = self.unit_guessed and not self.scale
        return replace(
            self, positions=self.positions * factor, unit=unit, scale=None, unit_guessed=guessed
        )
