"""A reference sample: crania of known sex, by default a likeness of Howells'."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import msgspec
import numpy as np

from facemark.anatomy.measured import MeasurementSet
from facemark.errors import FacemarkError
from facemark_resources import HOWELLS

FEWEST_OF_A_SEX = 10
_IS_MALE = {"m": True, "male": True, "f": False, "female": False}
_SEX_UNKNOWN = {"", "?", "u", "unknown", "indeterminate", "na", "n/a", "m?", "f?", "i", "-"}
_GROUP_FIELDS = ("population", "group", "sample", "pop")


@dataclass(frozen=True, eq=False)
class Reference:
    """N crania, and P measurements of each."""

    name: str
    description: str  # sentences, with its credit and its limits
    codes: tuple[str, ...]
    values: np.ndarray  # (N, P); NaN where one was not taken
    males: np.ndarray  # (N,) bool
    populations: np.ndarray  # (N,) rows of `population_names`
    population_names: tuple[str, ...]
    points: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by code, where known
    simulated: bool = False  # the crania only share the real ones' means and covariance

    def crania(self, codes: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values (M, len(codes)), sexes and populations of those that have all of these."""
        values = self.values[:, [self.codes.index(code) for code in codes]]
        whole = np.isfinite(values).all(1)
        return values[whole], self.males[whole], self.populations[whole]


class GroupMeans(msgspec.Struct):
    population: str
    male: bool
    count: int
    means: list[float]


class Summary(msgspec.Struct):
    """All that ships of a reference."""

    name: str
    description: str
    codes: tuple[str, ...]
    points: dict[str, tuple[str, ...]]
    groups: list[GroupMeans]
    covariance: list[list[float]]  # pooled within the groups


@cache
def howells() -> Reference:
    return simulate(msgspec.json.decode(HOWELLS.read_bytes(), type=Summary))


def simulate(summary: Summary) -> Reference:
    """Crania with exactly the summary's group means and pooled covariance.

    A discriminant function rests on those alone, so it comes out as from the real crania. Only
    its measured accuracy depends on the draw.
    """
    groups = summary.groups
    owners = np.repeat(np.arange(len(groups)), [each.count for each in groups])
    # This generator's numbers are the same in every version of NumPy.
    draws = np.random.RandomState(0).standard_normal((len(owners), len(summary.codes)))
    draws -= np.array([draws[owners == row].mean(0) for row in range(len(groups))])[owners]
    drawn = np.linalg.cholesky(draws.T @ draws / (len(owners) - len(groups)))
    deviations = draws @ np.linalg.solve(drawn.T, np.linalg.cholesky(summary.covariance).T)
    names = tuple(dict.fromkeys(each.population for each in groups))
    return Reference(
        summary.name,
        summary.description,
        summary.codes,
        values=np.array([each.means for each in groups])[owners] + deviations,
        males=np.array([each.male for each in groups])[owners],
        populations=np.array([names.index(each.population) for each in groups])[owners],
        population_names=names,
        points=summary.points,
        simulated=True,
    )


def reference_of(name: str, sets: Sequence[MeasurementSet]) -> Reference:
    """From crania with the field `sex`, and perhaps `population` or `group`.

    A doubtful or estimated value counts as not taken.
    """
    for each in sets:
        if (sex := each.field_named("sex")).casefold() not in {*_IS_MALE, *_SEX_UNKNOWN}:
            raise FacemarkError(f"{name} gives {each.specimen} the sex {sex}; write M or F.")
    sets = [each for each in sets if each.field_named("sex").casefold() in _IS_MALE]
    males = np.array([_IS_MALE[each.field_named("sex").casefold()] for each in sets], bool)
    if min(males.sum(), (~males).sum()) < FEWEST_OF_A_SEX:
        raise FacemarkError(
            f"{name} has {males.sum()} males and {(~males).sum()} females in a column headed sex, "
            f"and a reference needs {FEWEST_OF_A_SEX} of each."
        )
    codes = tuple(dict.fromkeys(code for each in sets for code in each.values))
    values = np.array([[each.sound_value(code) for code in codes] for each in sets])
    labels = [" ".join(each.field_named(*_GROUP_FIELDS).split()) or "Unnamed" for each in sets]
    names = {label.casefold(): label for label in reversed(labels)}  # as each was first written
    keys = sorted(names)
    populations = np.array([keys.index(label.casefold()) for label in labels])
    points = {code: v.points for each in sets for code, v in each.values.items() if v.points}
    description = (
        f"The reference is the laboratory's own table of {males.sum():,} males and "
        f"{(~males).sum():,} females."
    )
    named = tuple(names[key] for key in keys)
    return Reference(name, description, codes, values, males, populations, named, points)
