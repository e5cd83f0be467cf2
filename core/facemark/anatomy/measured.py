"""The measurements of one specimen, whether Facemark took them or a person with calipers."""

from dataclasses import dataclass, field
from math import nan

from facemark.anatomy.landmarks import Status


@dataclass(frozen=True)
class Measured:
    value: float  # millimetres, or degrees; NaN if there is none
    status: Status = Status.IMPORTED
    uncertainty: float = nan  # the truth is this close 9 times in 10
    points: tuple[str, ...] = ()  # its landmarks, if they are known
    definition: str = ""
    reconstructed: bool = False  # taken across a join between two parts


@dataclass(frozen=True)
class MeasurementSet:
    specimen: str
    values: dict[str, Measured]  # by code
    fields: dict[str, str] = field(default_factory=dict)  # such as its age

    def sound_value(self, code: str) -> float:
        """NaN unless it was taken on bone that is there, and is in no doubt."""
        each = self.values.get(code)
        unsound = (Status.DOUBTFUL, Status.ESTIMATED, Status.MISSING)
        return nan if each is None or each.status in unsound else each.value

    def field_named(self, *names: str) -> str:
        """The first of these fields that it has, whatever their letter case."""
        known = {name.casefold(): text for name, text in self.fields.items() if text}
        return next((known[name] for name in names if name in known), "")
