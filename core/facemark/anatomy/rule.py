"""A landmark's geometric definition, as data."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self


class Search(StrEnum):
    EXTREME = "extreme"  # the surface that reaches farthest along `direction`
    FARTHEST = "farthest"  # the surface farthest from the one landmark in `points`
    LOWEST_ON_RIM = "lowest_on_rim"  # the lowest place on an edge that juts along `direction`
    HALFWAY = "halfway"  # the profile halfway between the two `points`, seen from `direction`


@dataclass(frozen=True)
class Rule:
    """Directions and heights are in the Frankfort frame: +x left, +y back, +z up."""

    code: str
    search: Search
    direction: tuple[float, ...]  # the way that the surface faces there
    points: tuple[str, ...] = ()
    reach_mm: float = 10.0  # from the networks' estimate
    midline: bool = False  # stay in the estimate's sagittal plane
    above_mm: float | None = None
    below_mm: float | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "search": Search(fields["search"]),
            "direction": tuple(fields["direction"]),
            "points": tuple(fields.get("points", ())),
        }
        return cls(**fields | typed)
