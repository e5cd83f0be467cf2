"""Which landmarks a lab places, and what they mean."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from facemark.anatomy.surface import Layer


@dataclass(frozen=True)
class Landmark:
    code: str  # the subject's left and right end in _L and _R
    name: str = ""
    definition: str = ""
    on_surface: bool = True  # False for a constructed point that may lie in the air
    uncertainty_floor_mm: float = 0.0  # above 0 where the surface alone cannot show the point


@dataclass(frozen=True)
class Protocol:
    name: str
    landmarks: tuple[Landmark, ...]
    layer: Layer = Layer.BONE

    @property
    def codes(self) -> tuple[str, ...]:
        return tuple(landmark.code for landmark in self.landmarks)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        landmarks = tuple(Landmark(**landmark) for landmark in fields["landmarks"])
        return cls(fields["name"], landmarks, Layer(fields["layer"]))
